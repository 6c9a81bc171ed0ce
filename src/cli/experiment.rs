//! What `ab` and `bisect` share: flags, incidents, progress and reports.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use serde::Serialize;

use super::output::{Output, note};
use super::progress::headline;
use super::shared::{self, OutArg, StoreArg, SuiteArgs};
use super::{Exit, history, identity};
use crate::model::{self, Config, IncidentKind, Run, RunInfo, fact};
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
    /// Those of its last good and first bad run, unless --image takes their place.
    images: Option<[String; 2]>,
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
        let images = images(&incident, &runs, &plan).filter(|_| self.suite.image.is_none());
        ensure!(
            images.is_none() || plan.variants.iter().map(|it| &it.engine.image).all_equal(),
            "the configs of incident `{id}` run in different images; choose those of one with --only"
        );
        Ok((plan, Some(Lead { incident, durations, images })))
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
    /// Fills in the last good and first bad commit, or their images where those are all that ran.
    pub fn revisions(&self, given: [Option<String>; 2], plan: &Plan) -> Result<[String; 2]> {
        let Incident { id, last_good, first_bad, differences, .. } = &self.incident;
        let (is_given, [good, bad]) = (given != [None, None], given);
        let good = good
            .or(last_good.as_ref().map(|run| run.commit.clone()))
            .with_context(|| format!("incident `{id}` has no good run; name a good revision"))?;
        let bad = bad.unwrap_or_else(|| first_bad.commit.clone());
        let engine = &plan.variants[0].engine;
        match self.images.clone().filter(|[before, after]| before != after) {
            _ if is_given || good != bad => Ok([good, bad]),
            Some(images) if engine.image.is_none() || engine.checkout.is_none() => Ok(images),
            Some(_) => Ok([good, bad]),
            None => {
                let changed = differences.iter().map(|difference| &difference.name).join(", ");
                let changed =
                    if changed.is_empty() { "nothing that is recorded" } else { &changed };
                bail!("incident `{id}` began with no new commit or image; what changed: {changed}")
            }
        }
    }

    /// The images to run the good and the bad commit in. A suite that uses no container gets none.
    pub fn images(&self, plan: &Plan) -> [Option<String>; 2] {
        match &self.images {
            Some(images) if plan.variants[0].engine.image.is_some() => images.clone().map(Some),
            Some([before, after]) if before != after => {
                note(format_args!(
                    "The image went from {before} to {after}, but the suite names none"
                ));
                [None, None]
            }
            _ => [None, None],
        }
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

/// The last good and first bad image of the worst config that has both.
fn images(incident: &Incident, runs: &[Run], plan: &Plan) -> Option<[String; 2]> {
    let facts = |info: &RunInfo, config: &Config| {
        let run = runs.iter().find(|run| run.info.id == info.id)?;
        let facts = &run.results.iter().find(|it| it.config == *config)?.setup.environment;
        Some((facts.get(fact::IMAGE)?, facts.get(fact::IMAGE_DIGEST)))
    };
    let listed = incident.configs.iter().map(|listed| &listed.judged.config);
    let sides = listed.filter(|config| plan.configs().contains(config)).find_map(|config| {
        facts(incident.last_good.as_ref()?, config).zip(facts(&incident.first_bad, config))
    });
    Some(match sides? {
        // A tag such as `latest` has moved.
        ((good, Some(before)), (bad, Some(after))) if good == bad && before != after => {
            [before, after].map(|digest| format!("{good}@{digest}"))
        }
        ((good, _), (bad, _)) => [good.clone(), bad.clone()],
    })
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
