//! `perfhound check`.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;

use super::import::GivenArgs;
use super::output::{Output, note};
use super::plan_file::{self, PlanFile, UNNAMED_TESTBED};
use super::shared::{self, StoreArg};
use super::verdicts::{Standing, Verdicts};
use super::{Exit, history, identity};
use crate::formats::results::{self, Batch};
use crate::model::{ConfigResult, Run, Setup};
use crate::store::{Journal, Store};

/// Merge shards or other tools' results into one run, judge it and record it
///
/// With neither results nor a plan, shows the newest stored run and its age.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  perfhound check --plan plan.json shards/
  perfhound check results/ --engine atom --commit \"$(git rev-parse HEAD)\"
  perfhound check")]
pub struct Args {
    /// Shards' output folders, or files and folders that `import` reads
    results: Vec<PathBuf>,
    /// The run's plan file. What it has and the results lack is `missing`
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    #[command(flatten)]
    given: GivenArgs,
    /// The pool of like machines that the results are from [default: theirs, or `default`]
    #[arg(long, value_name = "NAME")]
    testbed: Option<String>,
    /// Judge against the store, but leave it as it is
    #[arg(long)]
    no_record: bool,
    #[command(flatten)]
    store: StoreArg,
    /// Also write the report into this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args) -> Result<Exit> {
    let store = Store::open(&args.store.path)?;
    args.out.as_deref().map(shared::clear_reports).transpose()?;
    let stored = store.runs()?;
    let verdicts = if args.results.is_empty() && args.plan.is_none() {
        let wanted = |run: &Run| args.testbed.as_ref().is_none_or(|name| *name == run.info.testbed);
        let newest = stored.iter().rposition(wanted).with_context(|| history::empty(&store))?;
        Verdicts::of(&store, &stored, newest, Standing::Stored)?
    } else {
        let delivered = args.gather(&stored)?;
        let standing = if args.no_record { Standing::Unrecorded } else { Standing::Recorded };
        if standing == Standing::Recorded {
            delivered.iter().try_for_each(|run| store.amend(run).map(drop))?;
        }
        Verdicts::of_last(&store, stored, delivered, standing)?
    };
    verdicts.deliver(args.output, args.out.as_deref())
}

impl Args {
    /// One run, or several where a file holds history.
    fn gather(&self, stored: &[Run]) -> Result<Vec<Run>> {
        let plan = self.plan.as_deref().map(PlanFile::read).transpose()?;
        let (mut shards, mut others) = (Vec::new(), Vec::new());
        for path in &self.results {
            let journals = plan_file::shard_journals(path);
            for journal in &journals {
                let shard = Journal::read_abandoned(journal)?;
                shards.push(
                    shard.with_context(|| {
                        format!("`{}` is still being written", journal.display())
                    })?,
                );
            }
            if journals.is_empty() {
                others.push(path.clone());
            }
        }
        let Some(plan) = plan else {
            ensure!(
                shards.is_empty(),
                "shards are merged by their plan; name its file with --plan"
            );
            return self.foreign(&others, stored);
        };

        let mut run = Run { info: plan.run, results: plan.planned };
        let (own, stale): (Vec<_>, Vec<_>) =
            shards.into_iter().partition(|shard| shard.info.id == run.info.id);
        for shard in stale {
            note(format_args!(
                "Skipped a shard of run {}, as the plan is of {}",
                shard.info.id, run.info.id
            ));
        }
        run.info.testbed = self.testbed_of(&run, &own, stored)?;
        let mut results = own.into_iter().flat_map(|shard| shard.results).collect_vec();
        for path in others {
            // A shard that died early leaves no folder, or one without results.
            match self.foreign(std::slice::from_ref(&path), &[]) {
                Ok(mut runs) => results.extend(runs.pop().into_iter().flat_map(|run| run.results)),
                Err(error) if path.is_file() => return Err(error),
                Err(error) => note(format_args!("No results in `{}`: {error:#}", path.display())),
            }
        }
        run.merge(as_planned(results, &run.results));
        Ok(vec![run])
    }

    /// Other tools' results, less what `stored` has already. The last run is the one to judge.
    fn foreign(&self, paths: &[PathBuf], stored: &[Run]) -> Result<Vec<Run>> {
        let mut reading = results::read(paths, &self.given.to_given())?;
        let testbed = self.testbed.as_deref().unwrap_or("default");
        let runs: Vec<Run> = reading
            .merged()?
            .into_iter()
            .map(|batch| dated(batch, testbed, stored))
            .try_collect()?;
        let last = runs.last().cloned().context("there is no result to judge")?;
        let mut fresh = results::unrecorded(runs, stored, &mut reading.remarks);
        reading.remarks.lines().iter().for_each(note);
        if fresh.last().is_none_or(|run| run.info.id != last.info.id) {
            let holder = stored.iter().rfind(|run| holds(run, &last));
            let holder = holder.context(
                "the store has other results for that commit and time; give another --timestamp",
            )?;
            fresh.push(Run { info: holder.info.clone(), results: Vec::new() });
        }
        Ok(fresh)
    }

    /// Where nobody named one: the shards' hardware, or with no shard that of the suite's last run.
    fn testbed_of(&self, planned: &Run, shards: &[Run], stored: &[Run]) -> Result<String> {
        let named = Some(&planned.info.testbed).filter(|name| *name != UNNAMED_TESTBED);
        let measured = shards.iter().map(|shard| &shard.info.testbed).unique().collect_vec();
        let usual = stored.iter().rev().find(|run| run.info.suite == planned.info.suite);
        let testbed = match (self.testbed.as_ref().or(named), measured.as_slice()) {
            (Some(name), _) | (None, &[name]) => name,
            (None, []) => usual.map_or("default", |run| run.info.testbed.as_str()),
            (None, several) => bail!(
                "the shards ran on unlike machines ({}); name their pool with `testbed` in the suite, or --testbed",
                several.iter().join(", ")
            ),
        };
        Ok(testbed.to_owned())
    }
}

/// The plan, not a result, says by what policy and gates a config is judged.
fn as_planned(mut results: Vec<ConfigResult>, planned: &[ConfigResult]) -> Vec<ConfigResult> {
    let setups: HashMap<_, _> =
        planned.iter().map(|result| (&result.config, &result.setup)).collect();
    for result in &mut results {
        if let Some(planned) = setups.get(&result.config) {
            let Setup { method, environment, .. } = Setup::clone(&result.setup);
            result.setup = Arc::new(Setup { method, environment, ..Setup::clone(planned) });
        }
    }
    results
}

/// Results that do not say of what commit are of the current folder's. Those that do not say when
/// are of now, unless the store has those very figures for that commit.
fn dated(mut batch: Batch, testbed: &str, stored: &[Run]) -> Result<Run> {
    if batch.is_history {
        return batch.into_run(testbed);
    }
    let here = identity::new_run(batch.commit.as_deref(), None, testbed);
    let undated = batch.timestamp.is_none();
    batch.commit.get_or_insert_with(|| here.commit.clone());
    batch.timestamp.get_or_insert(here.timestamp);
    let mut run = batch.into_run(testbed)?;
    if undated {
        let known =
            stored.iter().rfind(|stored| holds(stored, &run)).map_or(&here, |known| &known.info);
        (run.info.id, run.info.timestamp) = (known.id.clone(), known.timestamp);
    }
    (run.info.subject, run.info.url) = (here.subject, here.url);
    Ok(run)
}

fn holds(stored: &Run, run: &Run) -> bool {
    let has = |result: &ConfigResult| {
        let taken = result.outcome.measurements().last();
        stored
            .results
            .iter()
            .any(|old| old.config == result.config && old.outcome.measurements().last() == taken)
    };
    stored.info.testbed == run.info.testbed
        && stored.info.commit == run.info.commit
        && run.results.iter().all(has)
}
