//! Groups configs that went wrong together, and follows each group until it is over.

mod episode;
mod kinship;
mod names;
mod share;

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use itertools::Itertools;

use self::episode::Episode;
use self::kinship::{relapses, straggles};
use self::names::Names;
use self::share::share;
use super::record::Sighting;
use super::{Incident, IncidentState, JudgedConfig, Overlap};
use crate::model::{Config, Decision, Entry, Event, IncidentKind, Metric, Role, RunInfo};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Fall(Metric),
    Gate,
    NoResult,
}

/// One thing that is wrong with a config, since the run `onset`.
#[derive(Clone, Debug)]
pub struct Trouble {
    pub cause: Cause,
    pub onset: usize,
    /// In the newest run.
    pub loss: f64,
    pub shrunk: bool,
    /// The newest result looks like a further fall, which is not settled.
    pub in_doubt: bool,
    pub last_good: Option<Sighting>,
    pub first_bad: Option<Sighting>,
}

/// A config of the run at hand that is in trouble, or was.
pub struct Patient {
    pub judged: JudgedConfig,
    pub troubles: Vec<Trouble>,
    /// Whether a trouble that is gone went with its baseline, not by recovering.
    pub rebased: bool,
}

/// What an acceptance covers of a config.
pub enum Accepted {
    /// Also what is not listed yet.
    EveryLoss,
    /// The troubles with these causes and onsets.
    Only(Vec<(Cause, usize)>),
}

/// Of one testbed.
#[derive(Clone, Debug, Default)]
pub struct Incidents {
    episodes: Vec<Episode>,
    /// The troubles of each config that are part of an incident.
    filed: HashMap<Config, Vec<Filed>>,
    names: Names,
}

#[derive(Clone, Copy, Debug)]
struct Filed {
    cause: Cause,
    onset: usize,
    episode: usize,
}

/// A patient, and its trouble that no incident has yet.
type Newcomer<'a> = (&'a Patient, &'a Trouble);

impl Cause {
    fn kind(self) -> IncidentKind {
        if self == Self::NoResult { IncidentKind::Failure } else { IncidentKind::Regression }
    }
}

impl Filed {
    fn is(&self, trouble: &Trouble) -> bool {
        (self.cause, self.onset) == (trouble.cause, trouble.onset)
    }
}

impl Incidents {
    pub fn new(entries: &[&Entry]) -> Self {
        Self { names: Names::of(entries), ..Self::default() }
    }

    pub fn has(&self, config: &Config) -> bool {
        self.filed.contains_key(config)
    }

    /// Takes in the newest of `runs`, and names each patient's incident.
    pub fn observe(&mut self, runs: &[Arc<RunInfo>], patients: &mut [Patient]) {
        let now = runs.len() - 1;
        for patient in patients.iter() {
            self.file_with_own(patient);
            let state =
                if patient.rebased { IncidentState::Retired } else { IncidentState::Recovered };
            let is_over = |filed: &Filed| !patient.troubles.iter().any(|trouble| filed.is(trouble));
            self.release(now, &patient.judged.config, state, is_over);
        }
        let newcomers = patients
            .iter()
            .filter(|patient| patient.judged.muted_until.is_none())
            .filter_map(|patient| Some((patient, self.unfiled(patient).next()?)))
            .collect_vec();
        let groups = newcomers
            .into_iter()
            .filter(|newcomer| !self.take_back(now, *newcomer))
            .into_group_map_by(|(_, trouble)| (trouble.cause.kind(), trouble.onset));
        // The largest group first: the others may be its stragglers.
        let groups = groups.into_iter().sorted_by_key(|(key, group)| (Reverse(group.len()), *key));
        for ((kind, onset), group) in groups {
            self.place(runs, kind, onset, group);
        }
        for patient in patients {
            self.file_with_own(patient);
            self.update(now, patient);
        }
    }

    fn unfiled<'a>(&self, patient: &'a Patient) -> impl Iterator<Item = &'a Trouble> + use<'a> {
        let filed = self.filed.get(&patient.judged.config).cloned().unwrap_or_default();
        patient.troubles.iter().filter(move |trouble| !filed.iter().any(|one| one.is(trouble)))
    }

    /// Adds a config's new troubles to the incident that it is in. Only a fall of speed on top of
    /// an older trouble is an event of its own.
    fn file_with_own(&mut self, patient: &Patient) {
        let new = self.unfiled(patient).collect_vec();
        let Some(filed) = self.filed.get_mut(&patient.judged.config) else { return };
        let speed_fell = new.first().filter(|first| {
            first.cause == patient.troubles[0].cause
                && matches!(first.cause, Cause::Fall(metric) if metric.role() == Role::Lead)
        });
        for trouble in &new {
            let own = filed.iter().rfind(|one| one.cause.kind() == trouble.cause.kind());
            if let Some(&Filed { episode, .. }) = own
                && speed_fell.is_none_or(|fall| fall.onset <= self.episodes[episode].grew)
            {
                filed.push(Filed { cause: trouble.cause, onset: trouble.onset, episode });
            }
        }
    }

    /// A loss that dates from the very run in which the config seemed to recover shows that it had not.
    fn take_back(&mut self, now: usize, newcomer: Newcomer) -> bool {
        let (patient, trouble) = newcomer;
        let left_then = |one: &Episode| {
            one.kind == trouble.cause.kind()
                && one.recovery_of(&patient.judged.config) == Some(trouble.onset)
        };
        let episode = self.episodes.iter().rposition(left_then);
        episode.inspect(|&episode| self.admit(now, episode, &[newcomer])).is_some()
    }

    fn place(
        &mut self,
        runs: &[Arc<RunInfo>],
        kind: IncidentKind,
        onset: usize,
        group: Vec<Newcomer>,
    ) {
        let now = runs.len() - 1;
        let open = |episode: &Episode| episode.kind == kind && episode.ended.is_none();
        if let Some(same_run) =
            self.episodes.iter().rposition(|one| open(one) && one.first_bad == onset)
        {
            return self.admit(now, same_run, &group);
        }
        let by_sweep =
            group.into_iter().into_group_map_by(|(patient, _)| patient.judged.config.sweep());
        let mut founders = Vec::new();
        for (sweep, part) in by_sweep.into_iter().sorted_by(|(a, _), (b, _)| a.cmp(b)) {
            let fits = |one: &Episode| open(one) && straggles(one, &sweep, &part, now);
            match self.episodes.iter().rposition(fits) {
                Some(episode) => self.admit(now, episode, &part),
                None => founders.extend(part),
            }
        }
        if founders.is_empty() {
            return;
        }
        let relapsed = self
            .episodes
            .iter()
            .rposition(|one| one.kind == kind && relapses(one, &founders, runs, onset));
        let episode = relapsed.unwrap_or_else(|| {
            let configs = founders.iter().map(|(patient, _)| &patient.judged.config).collect_vec();
            let id = self.names.name(kind, &runs[onset], &configs);
            let troubles =
                founders.iter().map(|(patient, trouble)| (*trouble, &patient.judged.setup));
            self.episodes.push(Episode::new(id, kind, onset, &troubles.collect_vec()));
            self.episodes.len() - 1
        });
        self.admit(now, episode, &founders);
    }

    fn admit(&mut self, now: usize, episode: usize, newcomers: &[Newcomer]) {
        for (patient, trouble) in newcomers {
            self.episodes[episode].take_in(now, &patient.judged, trouble);
            let filed = Filed { cause: trouble.cause, onset: trouble.onset, episode };
            self.filed.entry(patient.judged.config.clone()).or_default().push(filed);
        }
    }

    fn update(&mut self, now: usize, patient: &mut Patient) {
        let Some(filed) = self.filed.get(&patient.judged.config) else { return };
        let with_episode =
            |trouble| Some((filed.iter().find(|one| one.is(trouble))?.episode, trouble));
        let troubles =
            patient.troubles.iter().filter_map(with_episode).unique_by(|(episode, _)| *episode);
        let troubles = troubles.collect_vec();
        for &(episode, trouble) in &troubles {
            let (incidents, others): (Vec<_>, Vec<_>) = (troubles.iter())
                .filter(|(other, it)| *other != episode && it.cause.kind() == trouble.cause.kind())
                .map(|&(other, trouble)| (self.episodes[other].id.clone(), trouble))
                .unzip();
            let whole = patient.judged.clone();
            let (own, overlap) = match others.is_empty() {
                true => (whole, None),
                false => {
                    (share(patient, trouble, &others), Some(Overlap { incidents, in_all: whole }))
                }
            };
            self.episodes[episode].update(now, own, overlap, trouble);
        }
        let newest =
            troubles.iter().max_by_key(|(_, trouble)| (trouble.cause.kind(), trouble.onset));
        patient.judged.incident = newest.map(|(episode, _)| self.episodes[*episode].id.clone());
    }

    /// Takes a config out of the incidents in which all its troubles are over, and gives those.
    fn release(
        &mut self,
        now: usize,
        config: &Config,
        state: IncidentState,
        is_over: impl Fn(&Filed) -> bool,
    ) -> Vec<usize> {
        let Some(filed) = self.filed.get_mut(config) else { return Vec::new() };
        let mut left =
            filed.extract_if(.., |one| is_over(one)).map(|one| one.episode).collect_vec();
        left.retain(|episode| filed.iter().all(|one| one.episode != *episode));
        if filed.is_empty() {
            self.filed.remove(config);
        }
        for &episode in &left {
            self.episodes[episode].release(now, config, state);
        }
        left
    }

    /// Takes a config out of the incident `id`, or out of all of its kind if the history has
    /// changed so that there is no such incident.
    pub fn accept(
        &mut self,
        now: usize,
        id: Option<&str>,
        config: &Config,
        decision: &Decision,
    ) -> Accepted {
        let episode = self.episodes.iter().position(|episode| Some(&*episode.id) == id);
        let kind = episode.map(|at| self.episodes[at].kind).or_else(|| self.names.kind_of(id?));
        let kind = kind.unwrap_or(IncidentKind::Regression);
        let is_alike = |one: &Filed| one.cause.kind() == kind;
        let is_own = |one: &Filed| episode.map_or(is_alike(one), |own| one.episode == own);
        let filed = self.filed.get(config).into_iter().flatten();
        let (own, others): (Vec<Filed>, Vec<Filed>) = filed.partition(|one| is_own(one));
        for episode in self.release(now, config, IncidentState::Accepted, is_own) {
            let decisions = &mut self.episodes[episode].decisions;
            if !decisions.contains(decision) {
                decisions.push(decision.clone());
            }
        }
        if kind == IncidentKind::Failure || others.iter().any(is_alike) {
            Accepted::Only(own.iter().map(|one| (one.cause, one.onset)).collect())
        } else {
            Accepted::EveryLoss
        }
    }

    pub fn retire(&mut self, now: usize, config: &Config) {
        self.release(now, config, IncidentState::Retired, |_| true);
    }

    pub fn all(&self, runs: &[Arc<RunInfo>]) -> impl Iterator<Item = Incident> {
        self.episodes.iter().map(|episode| episode.incident(runs))
    }

    pub fn unrecorded(
        &self,
        runs: &[Arc<RunInfo>],
        at: DateTime<Utc>,
    ) -> impl Iterator<Item = Entry> {
        let unknown =
            self.episodes.iter().filter(|one| !self.names.knows(&one.id, one.members.keys()));
        unknown.map(move |episode| Entry {
            at,
            testbed: runs[episode.first_bad].testbed.clone(),
            event: Event::Incident {
                id: episode.id.clone(),
                kind: episode.kind,
                first_bad_run: runs[episode.first_bad].id.clone(),
                configs: episode.members.keys().cloned().collect(),
            },
        })
    }
}
