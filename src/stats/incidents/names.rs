//! Gives incidents their ids: the ledger's where it knows the incident, else a new one.

use std::collections::HashSet;

use chrono::{DateTime, NaiveDateTime, TimeDelta, Utc};

use crate::model::{Config, Entry, Event, IncidentKind, RunInfo, digest};

/// How far another detector or sensitivity may place the same incident's first bad run.
const NEAR: TimeDelta = TimeDelta::days(7);

#[derive(Clone, Debug, Default)]
pub struct Names {
    recorded: Vec<Recorded>,
    taken: HashSet<String>,
}

#[derive(Clone, Debug)]
struct Recorded {
    id: String,
    kind: IncidentKind,
    first_bad_run: String,
    began: DateTime<Utc>,
    configs: HashSet<Config>,
}

impl Names {
    pub fn of(entries: &[&Entry]) -> Self {
        let mut recorded = Vec::<Recorded>::new();
        for entry in entries {
            let Event::Incident { id, kind, first_bad_run, configs } = &entry.event else {
                continue;
            };
            match recorded.iter_mut().rfind(|known| known.id == *id) {
                Some(known) => known.configs.extend(configs.iter().cloned()),
                None => recorded.push(Recorded {
                    id: id.clone(),
                    kind: *kind,
                    first_bad_run: first_bad_run.clone(),
                    began: time_of(first_bad_run).unwrap_or(entry.at),
                    configs: configs.iter().cloned().collect(),
                }),
            }
        }
        Self { recorded, taken: HashSet::new() }
    }

    pub fn name(&mut self, kind: IncidentKind, first_bad: &RunInfo, configs: &[&Config]) -> String {
        let id =
            self.recall(kind, first_bad, configs).unwrap_or_else(|| self.coin(kind, first_bad));
        self.taken.insert(id.clone());
        id
    }

    fn recall(
        &self,
        kind: IncidentKind,
        first_bad: &RunInfo,
        configs: &[&Config],
    ) -> Option<String> {
        let free =
            self.recorded.iter().filter(|one| one.kind == kind && !self.taken.contains(&one.id));
        let candidates = free.filter_map(|one| {
            let (same_run, apart) =
                (one.first_bad_run == first_bad.id, (one.began - first_bad.timestamp).abs());
            if !same_run && apart > NEAR {
                return None;
            }
            let shared = configs.iter().filter(|config| one.configs.contains(config)).count();
            // A small incident nearby must not take the id of a large one.
            let alike = if same_run { shared > 0 } else { 3 * shared >= one.configs.len().max(1) };
            alike.then_some((!same_run, apart, &one.id))
        });
        candidates.min().map(|(_, _, id)| id.clone())
    }

    /// The day it began, and four digits that tell it from others of that day.
    fn coin(&self, kind: IncidentKind, first_bad: &RunInfo) -> String {
        let day = first_bad.timestamp.format("%Y%m%d");
        let mut ids = (0..).map(|attempt: u32| {
            let identity = format!("{} {} {kind} {attempt}", first_bad.testbed, first_bad.id);
            format!("{day}-{}", digest(identity, 2))
        });
        let is_free =
            |id: &String| !self.taken.contains(id) && self.recorded.iter().all(|one| one.id != *id);
        ids.find(is_free).expect("the attempts do not end")
    }

    pub fn kind_of(&self, id: &str) -> Option<IncidentKind> {
        self.recorded.iter().find(|one| one.id == id).map(|one| one.kind)
    }

    /// Whether the ledger has the incident with all of `configs`.
    pub fn knows<'a>(&self, id: &str, mut configs: impl Iterator<Item = &'a Config>) -> bool {
        let recorded = self.recorded.iter().find(|one| one.id == id);
        recorded.is_some_and(|one| configs.all(|config| one.configs.contains(config)))
    }
}

/// The time that [`RunInfo::new`] begins an id with.
fn time_of(run_id: &str) -> Option<DateTime<Utc>> {
    Some(NaiveDateTime::parse_and_remainder(run_id, "%Y%m%dT%H%M%SZ").ok()?.0.and_utc())
}
