//! What `ab` and `bisect` share: flags, incidents, progress and reports.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use serde::Serialize;

use super::output::{Output, note};
use super::progress::headline;
use super::shared::{self, OutArg, StoreArg, SuiteArgs};
use super::{Exit, history, identity};
use crate::model::{self, IncidentKind, RunInfo, fact};
use crate::report::figures::count;
use crate::report::judged::loss_pct;
use crate::report::{Document, site};
use crate::runner::experiment::Event;
use crate::runner::subject::default_testbed;
use crate::stats::{Incident, JudgedConfig, JudgedRun};
use crate::store::Store;
use crate::suite::{Durations, Plan};

/// A loss of this many times a config's noise is as clear as it needs to be.
const CLEAR: f64 = 10.0;
/// How many of an incident's configs a bisection checks before it settles on one.
const SHORTLIST: usize = 3;

#[derive(clap::Args)]
pub struct Experiment {
    #[command(flatten)]
    suite: SuiteArgs,
    /// The engine's git repository, which is only read [default: the suite's checkout, or .]
    #[arg(long, value_name = "DIR")]
    pub source: Option<PathBuf>,
    /// Take the configs, and any revision not given, from this incident in the store
    #[arg(long, value_name = "ID")]
    incident: Option<String>,
    /// The same, for the incident that has this GitHub issue
    #[arg(long, value_name = "N", conflicts_with = "incident")]
    issue: Option<u64>,
    #[command(flatten)]
    store: StoreArg,
    #[command(flatten)]
    pub out: OutArg,
    #[command(flatten)]
    output: Output,
}

/// An incident, and how long its configs take to measure.
pub struct Lead {
    incident: Incident,
    durations: Durations,
}

impl Experiment {
    /// The plan has only the incident's configs, where one is named.
    pub fn plan(&self) -> Result<(Plan, Option<Lead>)> {
        shared::clear_reports(&self.out.out)?;
        let mut plan = self.suite.plan()?;
        if self.incident.is_none() && self.issue.is_none() {
            return Ok((plan, None));
        }
        let store = Store::open(&self.store.path)?;
        let (runs, ledger) = (store.runs()?, store.ledger()?);
        let of_issue = ledger.iter().rev().find_map(|entry| match &entry.event {
            model::Event::Issue(record) if Some(record.number) == self.issue => {
                Some(&record.incident)
            }
            _ => None,
        });
        let id = self.incident.as_ref().or(of_issue).with_context(|| {
            format!("no incident in the store has issue {}", self.issue.unwrap_or_default())
        })?;
        let incident =
            history::find_incident(&history::judge(&runs, &ledger).incidents(), id)?.clone();
        ensure!(
            incident.kind == IncidentKind::Regression,
            "incident `{id}` is about configs with no result; try them with `perfhound run --no-record`"
        );
        plan.retain(|config| incident.configs.iter().any(|listed| listed.judged.config == *config));
        ensure!(
            !plan.variants.is_empty(),
            "no config of incident `{id}` is among those of {}",
            plan.file
        );
        let own = runs.iter().filter(|run| run.info.testbed == incident.first_bad.testbed);
        let durations = Durations::learn(&plan, own);
        Ok((plan, Some(Lead { incident, durations })))
    }

    pub fn deliver(
        &self,
        exit: Exit,
        json: &impl Serialize,
        document: Document,
        run: &JudgedRun,
    ) -> Result<Exit> {
        let title = run.info.suite.as_deref().unwrap_or("perfhound");
        let page = site::page(title, &document, run, &[]);
        let printed = self.output.print(json, || document.clone());
        exit.unless(printed.and(shared::write_reports(&self.out.out, json, &document, page)))
    }
}

impl Lead {
    /// Fills in the last good and first bad commit, or their images where only those differ.
    pub fn revisions(&self, given: [Option<String>; 2]) -> Result<[String; 2]> {
        let Incident { id, last_good, first_bad, differences, .. } = &self.incident;
        let last_good = last_good.as_ref().map(|run| run.commit.clone());
        if given == [None, None] && last_good.as_ref() == Some(&first_bad.commit) {
            let image = differences.iter().find(|difference| difference.name == fact::IMAGE);
            let images = image.and_then(|image| image.before.clone().zip(image.after.clone()));
            return images.map(Into::into).with_context(|| {
                let changed = differences.iter().map(|difference| &difference.name).join(", ");
                let changed =
                    if changed.is_empty() { "nothing that is recorded" } else { &changed };
                format!(
                    "incident `{id}` began with no new commit or image; what changed: {changed}"
                )
            });
        }
        let [good, bad] = given;
        let good = good
            .or(last_good)
            .with_context(|| format!("incident `{id}` has no good run; name a good revision"))?;
        Ok([good, bad.unwrap_or_else(|| first_bad.commit.clone())])
    }

    /// Keeps the few configs of one variant that promise most evidence for their time.
    pub fn shortlist(&self, plan: &mut Plan) {
        let time = |judged: &JudgedConfig| {
            let noise = judged.telling().and_then(|(_, figures)| figures.noise_pct);
            let clarity = loss_pct(judged).zip(noise).map_or(1.0, |(loss, noise)| loss / noise);
            self.durations.weight(&judged.config) / clarity.clamp(0.1, CLEAR).powi(2)
        };
        let listed = self.incident.configs.iter().map(|listed| &listed.judged);
        let planned = listed.filter(|judged| plan.configs().contains(&judged.config));
        let ranked = planned
            .sorted_by(|a, b| time(a).total_cmp(&time(b)))
            .map(|it| &it.config)
            .collect_vec();
        let kept = ranked
            .iter()
            .filter(|config| config.sweep() == ranked[0].sweep())
            .take(SHORTLIST)
            .collect_vec();
        plan.retain(|config| kept.contains(&&config));
    }
}

pub fn new_run(plan: &Plan) -> RunInfo {
    let testbed = plan.testbed.clone().unwrap_or_else(default_testbed);
    RunInfo { origin: model::Origin::Manual, ..identity::new_run(None, Some(plan), &testbed) }
}

pub fn show(event: Event) {
    note(match event {
        Event::Resuming(outcomes) => {
            format!("Resuming with {}", count(outcomes, "earlier measurement"))
        }
        Event::Round(round) => format!("Round {round}"),
        Event::Searching(_, 1) => "Confirming the culprit".into(),
        Event::Searching(config, left) => format!("Searching {left} revisions on {config}"),
        Event::Building(revision) => format!("  Building {revision}"),
        Event::Measured(arm, config, Ok(taken)) => {
            format!("  {}: {config}: {}", arm.name, headline(taken))
        }
        Event::Measured(arm, config, Err(failure)) => {
            format!("  {}: {config}: failed: {failure}", arm.name)
        }
        Event::Profiling(arm, config) => format!("Profiling {config} on the {}", arm.name),
        Event::NoProfile(failure) => format!("No profile: {failure}"),
        Event::OutOfTime => "The budget has no room for another measurement".into(),
    });
}
