//! `perfhound run`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use itertools::Itertools;

use super::output::{Output, note};
use super::plan_file::{self, PlanFile, UNNAMED_TESTBED};
use super::progress::Progress;
use super::shared::{self, OutArg, StoreArg, SuiteArgs};
use super::verdicts::{Standing, Verdicts};
use super::{Exit, history, identity};
use crate::engine;
use crate::model::{Config, Failure, Run, RunInfo};
use crate::runner::subject::default_testbed;
use crate::runner::sweep::Sweep;
use crate::store::{Journal, Store};
use crate::suite::{Durations, Machines, Plan};

/// Launch the engine, sweep it, judge the results, confirm suspects, record and report
#[derive(clap::Args)]
#[command(after_help = "Examples:
  perfhound run suites/quickstart.yaml
  perfhound run suite.yaml --only 'MTP3,concurrency=4|8' --no-record")]
pub struct Args {
    #[command(flatten)]
    suite: SuiteArgs,
    /// The commit to file the results under [default: the checkout's]
    #[arg(long, value_name = "SHA", conflicts_with = "plan")]
    commit: Option<String>,
    /// The pool of like machines that this is one of [default: the suite's, or made from the hardware]
    #[arg(long, value_name = "NAME", conflicts_with = "plan")]
    testbed: Option<String>,
    /// Judge against the store, but leave it as it is
    #[arg(long)]
    no_record: bool,
    /// Continue an interrupted run of the same configs, commit and engine settings, if there is one
    #[arg(long)]
    resume: bool,
    /// Measure one shard of this plan file, and write only to --out
    #[arg(long, value_name = "FILE", requires = "shard", conflicts_with = "only")]
    plan: Option<PathBuf>,
    /// Which shard, counted from 0
    #[arg(long, value_name = "I", requires = "plan")]
    shard: Option<usize>,
    #[command(flatten)]
    store: StoreArg,
    #[command(flatten)]
    out: OutArg,
    #[command(flatten)]
    output: Output,
}

pub async fn run(args: Args) -> Result<Exit> {
    let (plan, mut info) = args.plan_and_identity()?;
    plan.check_builds()?;
    identity::check_checkout(&plan, &info.commit)?;
    let (store, out) = (Store::at(&args.store.path), &args.out.out);
    let ledger = store.ledger()?;
    let mut past = store.runs()?;
    info.testbed = history::testbed_in(&past, &info.testbed);
    shared::clear_reports(out)?;

    let mut journal = args.journal(&store, &plan, info)?;
    let info = journal.run().info.clone();
    past.retain(|run| run.info.timestamp < info.timestamp);
    let mut progress = Progress::new(
        &due(&plan, &journal),
        Durations::learn(&plan, past.iter().filter(|run| run.info.testbed == info.testbed)),
    );
    let failed_again = Sweep::new(&plan, out, &mut journal, &mut move |step| progress.show(step))
        .run(&history::judge(&past, &ledger), &past)
        .await?;

    let measured = vec![journal.run().clone()];
    let standing = if args.records() {
        store.seal(journal).map(|()| Standing::Recorded)?
    } else {
        Standing::Unrecorded
    };
    // The store is read afresh, as another run may have ended meanwhile.
    let stored = if args.records() { store.runs()? } else { past };
    let (runs, at) = history::including(stored, measured);
    let verdicts = Verdicts::of(&store, &runs, at.expect("it was measured"), standing)?;
    let exit = verdicts.deliver(args.output, Some(out))?;
    note(format_args!("The report and logs are in {}", out.display()));
    exit.unless(failed_again.first().map_or(Ok(()), |(config, failure)| {
        Err(failure.clone())
            .context(Failure::new(format!("`{config}` could not be measured again")))
    }))
}

impl Args {
    fn records(&self) -> bool {
        !self.no_record && self.plan.is_none()
    }

    fn plan_and_identity(&self) -> Result<(Plan, RunInfo)> {
        let mut plan = self.suite.plan_for(if self.plan.is_some() {
            Machines::Runners
        } else {
            Machines::This
        })?;
        let mut info = match self.plan.as_ref().zip(self.shard) {
            Some((path, shard)) => {
                let file = PlanFile::read(path)?;
                file.narrow(&mut plan, shard)?;
                RunInfo { whole_suite: false, ..file.run }
            }
            None => {
                let testbed =
                    self.testbed.as_deref().or(plan.testbed.as_deref()).unwrap_or(UNNAMED_TESTBED);
                identity::new_run(self.commit.as_deref(), Some(&plan), testbed)
            }
        };
        if info.testbed == UNNAMED_TESTBED {
            info.testbed = default_testbed();
        }
        Ok((plan, info))
    }

    /// Continues the newest interrupted run if asked to, and seals the store's other ones.
    fn journal(&self, store: &Store, plan: &Plan, info: RunInfo) -> Result<Journal> {
        let planned = Run { info, results: plan.undelivered() };
        let own = match self.shard {
            Some(shard) => plan_file::shard_journal(&self.out.out, shard),
            None => self.out.out.join("unrecorded.jsonl"),
        };
        let mut interrupted = match self.records() {
            true => store.interrupted()?,
            false if self.resume => Journal::take_over(&own)?.into_iter().collect(),
            false => Vec::new(),
        };
        let resumed = interrupted.pop_if(|journal| {
            self.resume && self.continues(journal.run(), &planned) && has_settings(journal, plan)
        });
        for journal in interrupted.into_iter().filter(|_| self.records()) {
            note(format_args!(
                "Keeping what the interrupted run {} had finished",
                journal.run().info.id
            ));
            store.seal(journal)?;
        }
        match resumed {
            Some(journal) => {
                note(format_args!("Resuming run {}", journal.run().info.id));
                Ok(journal)
            }
            None if self.records() => store.begin(planned),
            None => Journal::create(&own, planned),
        }
    }

    fn continues(&self, earlier: &Run, planned: &Run) -> bool {
        let work = |run: &Run| {
            let points = run
                .results
                .iter()
                .map(|result| (result.config.clone(), result.setup.method.clone()));
            (run.info.commit.clone(), run.info.testbed.clone(), points.collect_vec())
        };
        work(earlier) == work(planned)
            && (self.plan.is_none() || earlier.info.id == planned.info.id)
    }
}

/// Whether all that `journal` has measured ran with the plan's image, arguments and variables.
fn has_settings(journal: &Journal, plan: &Plan) -> bool {
    plan.variants.iter().all(|variant| {
        let settings = engine::settings(variant);
        let results = variant.points.iter().filter_map(|point| journal.result(&point.config));
        results.filter(|result| !result.outcome.measurements().is_empty()).all(|result| {
            settings
                .iter()
                .all(|(name, value)| result.setup.environment.get(*name) == value.as_ref())
        })
    })
}

/// Each config as often as it is still to be measured.
fn due<'a>(plan: &'a Plan, journal: &Journal) -> Vec<&'a Config> {
    let done =
        |config| journal.result(config).map_or(0, |result| result.outcome.measurements().len());
    plan.configs()
        .flat_map(|config| (done(config)..plan.repeats as usize).map(move |_| config))
        .collect()
}
