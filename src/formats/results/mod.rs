//! Other tools' results, one module for each format. The format is told from the content.
//!
//! [`read`] turns files into [`Batch`]es. `import` and `check` make runs of them, and `compare`
//! makes two sides.

mod atom_issue;
mod backend_ops;
mod batch;
mod before_after;
mod benchmark_action;
mod delimited;
mod fields;
mod given;
mod history_csv;
mod identity;
mod judged_run;
mod llama_bench;
mod number;
mod outcome;
mod pasted;
mod reading;
mod remarks;
mod repeats;
mod runs;
mod serving;
mod sides;
mod source;
mod stored;
mod time;

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;

use crate::model::{Config, ConfigResult, Value};
pub use batch::Batch;
pub use given::Given;
pub use reading::Reading;
pub use remarks::Remarks;
pub use repeats::check_repeats;
pub use sides::Sides;
use source::Source;
pub use time::parse_time;

const FORMATS: &str = "perfhound reads history as CSV or data.js, benchmark_serving results as JSON \
    or text, llama-bench and test-backend-ops output, llama.cpp's before-and-after tables and \
    ATOM's issue table. A table needs its header row";

/// What a format's reader is handed.
struct Input<'a> {
    /// The file's name without its folder. ATOM's CI keeps facts there.
    file_name: &'a str,
    text: &'a str,
    given: &'a Given,
}

/// Gives no batch for text of another format, and an error for damaged text of its own.
type Reader = fn(&Input, &mut Remarks) -> Result<Vec<Batch>>;

const READERS: &[Reader] = &[
    benchmark_action::read,
    serving::read,
    llama_bench::records::read,
    before_after::read,
    llama_bench::markdown::read,
    atom_issue::read,
    backend_ops::read,
    serving::text::read,
    history_csv::read,
];

/// Reads files, folders and `-`, which is standard input. Refuses those that hold no result.
pub fn read(paths: &[PathBuf], given: &Given) -> Result<Reading> {
    not_empty(read_any(paths, given)?, paths)
}

/// As [`read`], where folders may hold nothing.
pub fn read_any(paths: &[PathBuf], given: &Given) -> Result<Reading> {
    read_with(READERS, paths, given)
}

/// As [`read`], and also perfhound's own reports, which a store would take for further runs.
pub fn read_to_compare(paths: &[PathBuf]) -> Result<Reading> {
    let readers = [&[judged_run::read as Reader], READERS].concat();
    not_empty(read_with(&readers, paths, &Given::default())?, paths)
}

fn read_with(readers: &[Reader], paths: &[PathBuf], given: &Given) -> Result<Reading> {
    let mut reading = Reading::default();
    for source in Source::list(paths)? {
        let name = source.to_string();
        reading.remarks.source.clone_from(&name);
        let batches = read_source(readers, &source, given, &mut reading.remarks)
            .with_context(|| format!("cannot read {name}"))?;
        reading
            .batches
            .extend(batches.into_iter().map(|batch| Batch { source: name.clone(), ..batch }));
    }
    given.rename(&mut reading.batches)?;
    serving::lengths::check_given(&reading.batches)?;
    Ok(reading)
}

fn not_empty(reading: Reading, paths: &[PathBuf]) -> Result<Reading> {
    ensure!(
        !reading.batches.is_empty(),
        "no results in {}. {}",
        paths.iter().map(|path| path.display()).join(", "),
        reading.remarks.lines().iter().map(String::as_str).chain([FORMATS]).join(". ")
    );
    Ok(reading)
}

/// The results in what `llama-bench -o jsonl` printed.
pub fn llama_bench(text: &str) -> Result<Vec<ConfigResult>> {
    read_as(llama_bench::records::read, text)
}

/// The results in what `test-backend-ops perf` printed.
pub fn backend_ops(text: &str) -> Result<Vec<ConfigResult>> {
    read_as(backend_ops::read, text)
}

fn read_as(reader: Reader, text: &str) -> Result<Vec<ConfigResult>> {
    let input = Input { file_name: "", text: &source::plain(text), given: &Given::default() };
    let batches = reader(&input, &mut Remarks::default())?;
    Ok(batches.into_iter().flat_map(|batch| batch.results).collect())
}

fn read_source(
    readers: &[Reader],
    source: &Source,
    given: &Given,
    remarks: &mut Remarks,
) -> Result<Vec<Batch>> {
    if source.in_folder && source.is_too_large() {
        remarks.skip("files over the size limit", source);
        return Ok(Vec::new());
    }
    let text = source.text()?;
    let input = Input { file_name: &source.file_name(), text: &text, given };
    let batches = read_text(readers, &input, remarks)?;
    if batches.is_empty() {
        // A pattern such as `*.json` also catches the summaries that lie among results.
        let is_json = || serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok();
        if !source.in_folder && !is_json() {
            ensure!(!text.trim().is_empty(), "it is empty");
            let skipped = remarks.lines().into_iter().map(|line| line + ". ").join("");
            bail!("it holds no results in a known format. {skipped}{FORMATS}");
        }
        remarks.skip("files that hold no results", source);
    }
    Ok(batches)
}

fn read_text(readers: &[Reader], input: &Input, remarks: &mut Remarks) -> Result<Vec<Batch>> {
    for reader in readers {
        let mut batches = reader(input, remarks)?;
        batches.retain(|batch| !batch.results.is_empty());
        if !batches.is_empty() {
            return Ok(batches);
        }
    }
    Ok(Vec::new())
}

fn with(config: &Config, name: &str, value: Value) -> Config {
    Config::new(
        config.dimensions().map(|(name, value)| (name, value.clone())).chain([(name, value)]),
    )
}

/// A regular expression that is compiled once.
macro_rules! pattern {
    ($pattern:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($pattern).expect("a valid pattern"));
        &*PATTERN
    }};
}
use pattern;
