//! `perfhound import`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use chrono::{DateTime, Utc};
use clap::builder::NonEmptyStringValueParser;
use clap::value_parser;
use itertools::Itertools;
use serde::Serialize;

use super::output::Output;
use super::shared::StoreArg;
use super::{Exit, history, identity};
use crate::formats::results::{self, Given, Remarks};
use crate::model::{Config, Origin, Outcome, Run, RunInfo};
use crate::report::figures::count;
use crate::report::{Document, Line};
use crate::store::Store;

/// Bring other tools' results or history into the store
///
/// Reads history as CSV or as github-action-benchmark's data.js, the results of benchmark_serving
/// (ATOM, vLLM and SGLang), llama-bench and test-backend-ops. The format is told from the content.
/// What the store has already is left as it is, so a file that has grown can be imported again.
#[derive(clap::Args)]
#[command(after_help = "Example:
  perfhound import history.csv --testbed mi355x-8gpu
  perfhound import results/ --commit 50d2e5ec --isl 1024 --osl 1024")]
pub struct Args {
    /// Files or folders; `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    store: StoreArg,
    /// The pool of like machines that measured them
    #[arg(long, value_name = "NAME", default_value = "default", value_parser = NonEmptyStringValueParser::new())]
    testbed: String,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    given: GivenArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "What a file does not say")]
pub struct GivenArgs {
    /// The engine that was measured, such as atom, vllm or sglang
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    engine: Option<String>,
    /// The model with its variant, as the suite names it
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    model: Option<String>,
    /// The input length, for results that state none
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    isl: Option<u32>,
    /// The output length, for results that state none
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    osl: Option<u32>,
    /// The concurrency, for results that state none
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    concurrency: Option<u32>,
    /// The range ratio of the lengths, for results that state none
    #[arg(long, value_name = "RATIO", value_parser = ratio)]
    range_ratio: Option<f64>,
    /// The commit that was measured
    #[arg(long, value_name = "SHA", value_parser = NonEmptyStringValueParser::new())]
    commit: Option<String>,
    /// When it was measured, such as 2026-05-06T01:23:37Z
    #[arg(long, value_name = "TIME", value_parser = results::parse_time)]
    timestamp: Option<DateTime<Utc>>,
    /// What started the run: nightly or manual
    #[arg(long, value_name = "ORIGIN")]
    origin: Option<Origin>,
}

impl GivenArgs {
    pub fn to_given(&self) -> Given {
        Given {
            engine: self.engine.clone(),
            model: self.model.clone(),
            isl: self.isl,
            osl: self.osl,
            concurrency: self.concurrency,
            range_ratio: self.range_ratio,
            commit: self.commit.as_deref().map(|it| identity::lasting_name(Path::new("."), it)),
            timestamp: self.timestamp,
            origin: self.origin,
        }
    }
}

fn ratio(text: &str) -> Result<f64> {
    let ratio = text.parse()?;
    ensure!((0.0..=1.0).contains(&ratio), "it must be between 0 and 1");
    Ok(ratio)
}

pub fn run(args: Args) -> Result<Exit> {
    let mut reading = results::read(&args.files, &args.given.to_given())?;
    let read = reading.batches.iter().map(|batch| batch.results.len()).sum();
    let stored = Store::at(&args.store.path).runs()?;
    let testbed = history::testbed_in(&stored, &args.testbed);
    let runs = reading.to_import(&testbed, &stored)?;

    let store = Store::open_or_create(&args.store.path)?;
    runs.iter().try_for_each(|run| store.amend(run).map(drop))?;
    let summary = Summary::new(&testbed, read, &runs, &reading.remarks);
    if !runs.is_empty() {
        history::record_incidents(&store, &history::including(stored, runs).0)?;
    }
    args.output.print(&summary, || summary.document())?;
    Ok(Exit::Fine)
}

#[derive(Serialize)]
struct Summary<'a> {
    testbed: &'a str,
    /// Results in the files, and those of them that the store lacked.
    read: usize,
    imported: usize,
    failed: usize,
    runs: Vec<RunInfo>,
    #[serde(skip)]
    sweeps: BTreeSet<Config>,
    #[serde(flatten)]
    remarks: &'a Remarks,
}

impl<'a> Summary<'a> {
    fn new(testbed: &'a str, read: usize, runs: &[Run], remarks: &'a Remarks) -> Self {
        let results = || runs.iter().flat_map(|run| &run.results);
        Self {
            testbed,
            read,
            imported: results().map(|result| result.outcome.measurements().len().max(1)).sum(),
            failed: results().filter(|result| matches!(result.outcome, Outcome::Failed(_))).count(),
            runs: runs.iter().map(|run| run.info.clone()).collect(),
            sweeps: results().map(|result| &result.config).unique().map(Config::sweep).collect(),
            remarks,
        }
    }

    fn document(&self) -> Document {
        let mut document = Document::default();
        let mut details = Vec::new();
        if self.runs.is_empty() {
            document.paragraph("Nothing new to import.");
        } else {
            let ends = [&self.runs[0], &self.runs[self.runs.len() - 1]];
            let days = ends.iter().map(|run| run.timestamp.date_naive()).dedup().join(" to ");
            let (results, runs) = (count(self.imported, "result"), count(self.runs.len(), "run"));
            let line = Line::from(format!("Imported {results} in {runs} ({days}) into testbed "));
            document.paragraph(line.code(self.testbed).text("."));
            details.push(self.names());
        }
        if self.failed > 0 {
            details.push(format!("{} came in as failed", count(self.failed, "result")).into());
        }
        if self.read > self.imported {
            let known = count(self.read - self.imported, "result");
            details.push(format!("Left out {known} as stored already, or as repeated").into());
        }
        details.extend(self.remarks.lines().into_iter().map(Line::from));
        document.list(details);
        document
    }

    /// History carries over to `run` only under the suite's names, so they are shown.
    fn names(&self) -> Line {
        const SHOWN: usize = 8;
        let mut line = Line::from("Named ");
        for (at, sweep) in self.sweeps.iter().take(SHOWN).enumerate() {
            let name = sweep.dimensions().map(|(_, value)| value).join(": ");
            line = line.text(if at == 0 { "" } else { ", " }).code(name);
        }
        match self.sweeps.len().saturating_sub(SHOWN) {
            0 => line,
            more => line.text(format!(" and {more} more")),
        }
    }
}
