//! What several commands ask of a store's judged history.

use anyhow::{Context, Result, ensure};
use chrono::Utc;
use itertools::Itertools;

use crate::model::{Config, Decision, Entry, Event, Filter, Run, RunInfo};
use crate::report::incident::FIXED_GATE;
pub use crate::runner::tables::profiles;
use crate::stats::{Incident, Judge};
use crate::store::Store;

/// A judge that has learned from `runs`.
pub fn judge(runs: &[Run], ledger: &[Entry]) -> Judge {
    let mut judge = Judge::new(ledger);
    for run in runs {
        judge.learn(run);
    }
    judge
}

/// All runs in order, and the place among them of the last that is `delivered`.
pub fn including(mut stored: Vec<Run>, delivered: Vec<Run>) -> (Vec<Run>, Option<usize>) {
    let id = delivered.last().map(|run| run.info.id.clone());
    stored.extend(delivered);
    let runs = Run::in_order(stored);
    let at = runs.iter().rposition(|run| Some(&run.info.id) == id.as_ref());
    (runs, at)
}

/// The store's spelling of a testbed's name.
pub fn testbed_in(stored: &[Run], name: &str) -> String {
    let names = stored.iter().map(|run| run.info.testbed.as_str());
    let alike = names.filter(|known| known.eq_ignore_ascii_case(name));
    alike.max_by_key(|known| *known == name).unwrap_or(name).to_owned()
}

/// Gives the incidents of the store's `runs`, once the ledger has their ids.
pub fn record_incidents(store: &Store, runs: &[Run]) -> Result<Vec<Incident>> {
    let judge = judge(runs, &store.ledger()?);
    store.append(&judge.unrecorded(Utc::now()))?;
    Ok(judge.incidents())
}

pub fn find_incident<'a>(incidents: &'a [Incident], id: &str) -> Result<&'a Incident> {
    incidents.iter().find(|incident| incident.id == id).with_context(|| {
        let open = incidents
            .iter()
            .filter(|incident| incident.state.is_open())
            .map(|incident| &incident.id)
            .join(", ");
        format!(
            "there is no incident `{id}`; open now: {}",
            if open.is_empty() { "none" } else { &open }
        )
    })
}

pub fn decision(by: &str, reason: &str) -> Result<Decision> {
    ensure!(!reason.trim().is_empty(), "give a reason, for whoever reads the ledger later");
    Ok(Decision {
        id: format!("d-{:08x}", fastrand::u32(..)),
        by: by.to_owned(),
        reason: reason.trim().to_owned(),
    })
}

/// Accepts what is still open of an incident, or the part of that which `only` selects.
pub fn accept(
    store: &Store,
    incident: &Incident,
    only: Option<&Filter>,
    by: &str,
    reason: &str,
) -> Result<Entry> {
    let (id, decision) = (&incident.id, decision(by, reason)?);
    ensure!(incident.state.is_open(), "incident `{id}` is {} already", incident.state);
    let losses = incident.acceptable().cloned().collect_vec();
    ensure!(!losses.is_empty(), "incident `{id}` cannot be accepted. {FIXED_GATE}");
    let configs = select(losses, only)?;
    let RunInfo { id: through_run, timestamp: through, testbed, .. } = incident.latest.clone();
    let event =
        Event::Accept { incident: Some(id.to_owned()), configs, through_run, through, decision };
    let entry = Entry { at: Utc::now(), testbed, event };
    store.append(std::slice::from_ref(&entry))?;
    Ok(entry)
}

pub fn select(mut configs: Vec<Config>, only: Option<&Filter>) -> Result<Vec<Config>> {
    if let Some(filter) = only {
        filter.check(&configs)?;
        configs.retain(|config| filter.matches(config));
    }
    Ok(configs)
}

pub fn empty(store: &Store) -> String {
    format!(
        "the store at `{}` has no run yet; add one with `perfhound run` or `perfhound import`",
        store.path().display()
    )
}
