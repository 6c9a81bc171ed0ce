//! One run judged against the store, and its report: the end of both `run` and `check`.

use std::collections::HashMap;
use std::path::Path;
use std::slice;

use anyhow::Result;
use chrono::Utc;
use serde::Serialize;

use super::output::Output;
use super::{Exit, history, shared};
use crate::model::Run;
use crate::report::{self, Block, Document, figures, kernels, listings, site};
use crate::stats::{Incident, IncidentConfig, JudgedRun, clear_accepted};
use crate::store::Store;

/// How many earlier runs a report's sparklines and plots go back.
const RUNS_SHOWN: usize = 30;

#[derive(Serialize)]
pub struct Verdicts {
    #[serde(flatten)]
    run: JudgedRun,
    /// Those that the run has a part in, or ended.
    incidents: Vec<Incident>,
    /// How old the run is, where it was only looked up.
    #[serde(skip_serializing_if = "Option::is_none")]
    age_seconds: Option<u64>,
    #[serde(skip)]
    past: Vec<JudgedRun>,
    #[serde(skip)]
    document: Document,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    /// Just recorded, so the incidents it opens go into the ledger.
    Recorded,
    Stored,
    Unrecorded,
}

impl Verdicts {
    /// Of `runs[at]`, from its past alone.
    pub fn of(store: &Store, runs: &[Run], at: usize, standing: Standing) -> Result<Self> {
        let (unseen, shown) = runs[..at].split_at(at.saturating_sub(RUNS_SHOWN));
        let mut judge = history::judge(unseen, &store.ledger()?);
        let past: Vec<_> = shown.iter().map(|run| judge.observe(run)).collect();
        let mut run = judge.observe(&runs[at]);
        let (incidents, elsewhere): (Vec<_>, Vec<_>) =
            judge.incidents().into_iter().partition(has_part_in(&run));
        clear_accepted(slice::from_mut(&mut run), &incidents);
        if standing == Standing::Recorded {
            runs[at + 1..].iter().for_each(|later| judge.learn(later));
            store.append(&judge.unrecorded(Utc::now()))?;
        }

        let named_store = store.path().to_str().filter(|path| *path != shared::USUAL_STORE);
        let describe = if standing == Standing::Unrecorded {
            report::run::unrecorded
        } else {
            report::run::document
        };
        let mut document = describe(&run, &past, &incidents, named_store);
        for incident in incidents.iter().filter(|incident| incident.state.is_open()) {
            if let Some((good, bad)) = history::profiles(&runs[..=at], incident) {
                document.append(kernels::summary(&good, &bad, run.info.url.as_deref()));
            }
        }
        document.append(listings::open_elsewhere(&elsewhere, &run.info.testbed));
        let age = (Utc::now() - run.info.timestamp).to_std().unwrap_or_default();
        let age_seconds = (standing == Standing::Stored).then(|| {
            let line = format!("The newest stored run is {} old.", figures::duration(age));
            document.blocks.insert(0, Block::Paragraph(line.into()));
            age.as_secs()
        });
        Ok(Self { run, incidents, age_seconds, past, document })
    }

    /// Prints first, so that the verdicts are seen even if `out` cannot be written.
    pub fn deliver(&self, output: Output, out: Option<&Path>) -> Result<Exit> {
        let exit = Exit::of_run(&self.run);
        let delivered = output.print(self, || self.document.clone()).and_then(|()| {
            let Some(out) = out else { return Ok(()) };
            let title = self.run.info.suite.as_deref().unwrap_or("perfhound");
            shared::write_reports(
                out,
                self,
                &self.document,
                site::page(title, &self.document, &self.run, &self.past),
            )
        });
        exit.unless(delivered)
    }
}

/// Whether the run ended an incident, or has a config that is in it.
fn has_part_in(run: &JudgedRun) -> impl Fn(&Incident) -> bool {
    let filed = run.configs.iter().filter_map(|it| Some((&it.config, it.incident.as_ref()?)));
    let filed = HashMap::<_, _>::from_iter(filed);
    move |incident| {
        // A config names only the newest of its incidents.
        let is_here = |listed: &IncidentConfig| {
            let newest = filed.get(&listed.judged.config);
            newest.is_some_and(|id| listed.state.is_open() || **id == incident.id)
        };
        incident.ended.as_ref().is_some_and(|ended| ended.id == run.info.id)
            || incident.first_bad.testbed == run.info.testbed
                && incident.configs.iter().any(is_here)
    }
}
