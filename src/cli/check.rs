//! `perfhound check`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;

use super::import::GivenArgs;
use super::output::{Output, note};
use super::plan_file::{self, PlanFile, UNNAMED_TESTBED};
use super::shared::{self, StoreArg};
use super::verdicts::{Standing, Verdicts};
use super::{Exit, history, identity};
use crate::formats::results::{self, Given};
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
    let delivers = !args.results.is_empty() || args.plan.is_some();
    ensure!(
        delivers || (!args.no_record && args.given.to_given() == Given::default()),
        "no results were given to check; name their files, or give --plan"
    );
    let store = Store::open(&args.store.path)?;
    args.out.as_deref().map(shared::clear_reports).transpose()?;
    let stored = store.runs()?;
    let ((runs, judged), standing) = if delivers {
        let delivered = args.gather(&stored)?;
        if !args.no_record {
            delivered.iter().try_for_each(|run| store.amend(run).map(drop))?;
        }
        let standing = if args.no_record { Standing::Unrecorded } else { Standing::Recorded };
        (history::including(stored, delivered), standing)
    } else {
        let testbed = args.testbed.as_ref().map(|name| history::testbed_in(&stored, name));
        let wanted = |run: &Run| testbed.as_ref().is_none_or(|name| *name == run.info.testbed);
        let newest = stored.iter().rposition(wanted);
        ((stored, newest), Standing::Stored)
    };
    let judged = judged.with_context(|| history::empty(&store))?;
    let verdicts = Verdicts::of(&store, &runs, judged, standing)?;
    let exit = verdicts.deliver(args.output, args.out.as_deref())?;
    exit.unless(results::check_repeats(&runs[judged].results))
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
        // A shard that died early leaves no folder, or one without results.
        let (present, absent): (Vec<_>, Vec<_>) =
            others.into_iter().partition(|path| path.exists() || path.as_os_str() == "-");
        let mut reading = results::read_any(&present, &self.given.to_given())?;
        let is_empty = |path: &&PathBuf| {
            path.is_dir()
                && !reading.batches.iter().any(|it| Path::new(&it.source).starts_with(path))
        };
        for path in present.iter().filter(is_empty).chain(&absent) {
            note(format_args!("No results in `{}`", path.display()));
        }
        results.extend(reading.to_deliver(&run, stored)?);
        reading.remarks.lines().iter().for_each(note);
        run.merge(as_planned(results, &run.results));
        Ok(vec![run])
    }

    /// Other tools' results, less what `stored` has already. The last run is the one to judge.
    fn foreign(&self, paths: &[PathBuf], stored: &[Run]) -> Result<Vec<Run>> {
        let given = self.given.to_given();
        let mut reading = results::read(paths, &given)?;
        let testbed = history::testbed_in(stored, self.testbed.as_deref().unwrap_or("default"));
        let here = identity::new_run(given.commit.as_deref().or(reading.commit()), None, &testbed);
        let runs = reading.to_check(&here, stored);
        reading.remarks.lines().iter().for_each(note);
        runs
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
        Ok(history::testbed_in(stored, testbed))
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
