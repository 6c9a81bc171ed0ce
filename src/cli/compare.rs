//! `perfhound compare`.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use chrono::{SubsecRound, Utc};
use serde::Serialize;

use super::Exit;
use super::output::Output;
use crate::formats::results::{self, Batch, Reading, Remarks, Sides};
use crate::model::{Failure, Origin, Policy, RunInfo, Sensitivity};
use crate::report::{comparison, site};
use crate::stats::compare::{Comparison, Side};
use crate::store::write_whole;

/// Compare two results, or the sides of one file, with no suite and no store
///
/// Reads llama-bench and test-backend-ops output, benchmark_serving results as JSON or text,
/// llama.cpp's before-and-after tables, ATOM's issue table, perfhound's own result.json and all that
/// `import` reads. The format is told from the content, and a table may be pasted from a browser
/// with log lines around it.
#[derive(clap::Args)]
#[command(after_help = "Example:
  perfhound compare before.md after.md
  perfhound compare pasted.txt --by backend")]
pub struct Args {
    /// The earlier result, or one that holds both sides: a file, a folder, or `-` for standard input
    base: PathBuf,
    /// The later result
    head: Option<PathBuf>,
    /// Set the values of a dimension against each other, such as backend, model or fa
    #[arg(long, value_name = "DIMENSION")]
    by: Option<String>,
    /// Match rows although they differ in this dimension; may be repeated
    #[arg(long, value_name = "DIMENSION", value_delimiter = ',')]
    ignore: Vec<String>,
    /// How much evidence it takes to list a row
    #[arg(long, value_enum, default_value_t)]
    sensitivity: Sensitivity,
    /// The smallest change worth listing, in percent
    #[arg(long, value_name = "PCT", default_value_t = Policy::default().min_effect_pct, value_parser = percentage)]
    min_effect: f64,
    /// Also write the report as one self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
}

#[derive(Serialize)]
struct Json<'a> {
    #[serde(flatten)]
    comparison: &'a Comparison,
    #[serde(flatten)]
    remarks: &'a Remarks,
}

pub fn run(args: Args) -> Result<Exit> {
    let Sides { sides, by, remarks } = args.sides()?;
    let info = info(&sides[sides.len() - 1]);
    let side =
        |it: Batch| Side { name: it.source, results: it.results, is_selection: it.is_selection };
    let sides: Vec<Side> = sides.into_iter().map(side).collect();
    let policy = Policy { sensitivity: args.sensitivity, min_effect_pct: args.min_effect };
    let comparison = match &by {
        Some(by) => Comparison::across(info, by, &sides)?,
        None => Comparison::of_change(info, &sides[0], &sides[1], policy)?,
    };

    let document = || comparison::document(&comparison, &remarks.lines());
    args.output.print(&Json { comparison: &comparison, remarks: &remarks }, document)?;
    let written = args.html.as_ref().map_or(Ok(()), |path| {
        let page = site::page("Comparison", &document(), &comparison.run, &[]);
        write_whole(path, &page)
    });
    let mut figures = comparison.run.configs.iter().flat_map(|judged| judged.metrics.values());
    let compared = match figures.any(|it| it.baseline.is_some()) {
        true => results::check_repeats(sides.iter().flat_map(|side| &side.results)),
        false => Err(Failure::new("no row was measured on more than one side").into()),
    };
    Exit::of_run(&comparison.run).unless(written)?.unless(compared)
}

impl Args {
    fn sides(&self) -> Result<Sides> {
        let inputs: Vec<PathBuf> = [&self.base].into_iter().chain(&self.head).cloned().collect();
        let is_stdin = |path: &&PathBuf| *path == Path::new("-");
        ensure!(inputs.iter().filter(is_stdin).count() < 2, "only one side can be standard input");
        if let Some(page) = self.html.as_ref().and_then(|path| path.canonicalize().ok()) {
            let is_page = |path: &PathBuf| path.canonicalize().is_ok_and(|path| path == page);
            ensure!(!inputs.iter().any(is_page), "--html would overwrite {}", page.display());
        }
        let read = results::read_to_compare;
        let named = |path: &PathBuf| -> Result<(String, Reading)> {
            Ok((path.display().to_string(), read(std::slice::from_ref(path))?))
        };
        let mut sides = match (&self.by, &self.head) {
            (Some(by), _) => Sides::by(read(&inputs)?, by)?,
            (None, Some(head)) => Sides::of_two([named(&self.base)?, named(head)?])?,
            (None, None) => Sides::within(read(&inputs)?)?,
        };
        self.ignore.iter().try_for_each(|name| sides.ignore(name))?;
        sides.drop_one_sided_dimensions();
        Ok(sides)
    }
}

/// The head's commit and time, or else its name and the present.
fn info(head: &Batch) -> RunInfo {
    let timestamp = head.timestamp.unwrap_or_else(Utc::now).trunc_subsecs(0);
    let commit = head.commit.as_ref().unwrap_or(&head.source);
    RunInfo::new(timestamp, "compare", commit, Origin::Manual, "default")
}

fn percentage(text: &str) -> Result<f64> {
    let pct = text.trim_end_matches('%').parse()?;
    ensure!((0.0..100.0).contains(&pct), "it must be at least 0 and under 100");
    Ok(pct)
}
