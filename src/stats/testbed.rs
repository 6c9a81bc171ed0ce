//! The history of one pool of like machines.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use chrono::{DateTime, Utc};
use itertools::Itertools;
use rayon::prelude::*;

use super::decisions::{Acceptance, Decisions};
use super::incidents::{Accepted, Incidents, Patient};
use super::sweep::{Sweep, Visit};
use super::verdict::{Case, Company};
use super::{Baseline, Incident, JudgedConfig, JudgedRun, Verdict};
use crate::model::{Config, Entry, Run, RunInfo};

#[derive(Clone, Debug, Default)]
pub struct Testbed {
    runs: Vec<Arc<RunInfo>>,
    sweeps: Vec<Sweep>,
    /// The number of each sweep, and each config's sweep and place in it.
    sweep_numbers: HashMap<Config, usize>,
    places: HashMap<Config, (usize, usize)>,
    decisions: Decisions,
    incidents: Incidents,
}

/// Which configs a judged run is to have.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    Every,
    OnlyTroubled,
}

impl Testbed {
    pub fn new(entries: &[&Entry]) -> Self {
        Self {
            decisions: Decisions::of(entries),
            incidents: Incidents::new(entries),
            ..Self::default()
        }
    }

    pub fn observe(&mut self, run: &Run, detail: Detail) -> JudgedRun {
        let overdue = self.decisions.due_before(&run.info);
        self.accept(overdue);
        let now = self.runs.len();
        self.runs.push(Arc::new(run.info.clone()));

        let mut visits = self.visits(run);
        // Nearly all of the work, and no sweep bears on another.
        let sweeps = self.sweeps.iter_mut().enumerate();
        let visited = sweeps.filter(|(number, _)| visits.contains_key(number)).collect_vec();
        let work = visited.into_iter().zip(visits.values_mut()).collect_vec();
        work.into_par_iter().for_each(|((_, sweep), visits)| sweep.observe(now, visits));

        let mut configs: Vec<(usize, JudgedConfig)> = Vec::new();
        let (mut patients, mut patient_indexes) = (Vec::new(), Vec::new());
        for (&number, visits) in &visits {
            let sweep = &mut self.sweeps[number];
            let mut company = BTreeMap::new();
            for visit in visits {
                let (config, troubles) = (&visit.result.config, sweep.troubles(visit.place));
                let troubled = !troubles.is_empty() || self.incidents.has(config);
                if troubled || detail == Detail::Every {
                    let mut judged = Case { sweep, run: now, visit }.judge(|metric| {
                        *company.entry(metric).or_insert_with(|| Company::of(sweep, now, metric))
                    });
                    mute(&mut judged, &self.decisions, run.info.timestamp);
                    if troubled {
                        patients.push(Patient {
                            judged,
                            troubles,
                            rebased: !visit.method_changes.is_empty(),
                        });
                        patient_indexes.push(visit.index);
                    } else {
                        configs.push((visit.index, judged));
                    }
                }
                sweep.remember(now, visit);
            }
        }
        self.incidents.observe(&self.runs, &mut patients);
        configs.extend(patient_indexes.into_iter().zip(patients.into_iter().map(|one| one.judged)));
        configs.sort_by_cached_key(|(index, _)| *index);

        let retired =
            if run.info.whole_suite { self.retire(&run.info, &visits) } else { Vec::new() };
        let due = self.decisions.due_after(&run.info);
        self.accept(due);
        let configs = configs.into_iter().map(|(_, judged)| judged).collect();
        JudgedRun { info: run.info.clone(), configs, retired }
    }

    /// The run's results by the number of their sweep.
    fn visits<'a>(&mut self, run: &'a Run) -> BTreeMap<usize, Vec<Visit<'a>>> {
        let mut visits = BTreeMap::<usize, Vec<Visit>>::new();
        for (index, result) in run.results.iter().enumerate() {
            let known = self.places.get(&result.config).copied();
            let (number, place) = known.unwrap_or_else(|| self.add(&result.config));
            let record = &mut self.sweeps[number].records[place];
            record.retired = false;
            if run.info.suite.is_some() {
                record.suite.clone_from(&run.info.suite);
            }
            visits.entry(number).or_default().push(Visit {
                place,
                index,
                result,
                method_changes: Vec::new(),
            });
        }
        visits
    }

    fn add(&mut self, config: &Config) -> (usize, usize) {
        let number = *self.sweep_numbers.entry(config.sweep()).or_insert_with(|| {
            self.sweeps.push(Sweep::default());
            self.sweeps.len() - 1
        });
        let place = (number, self.sweeps[number].add(config));
        self.places.insert(config.clone(), place);
        place
    }

    /// Retires the configs that this suite had, and has no more.
    fn retire(&mut self, run: &RunInfo, visits: &BTreeMap<usize, Vec<Visit>>) -> Vec<Config> {
        let mut retired = Vec::new();
        for (number, sweep) in self.sweeps.iter_mut().enumerate() {
            let mut planned = vec![false; sweep.records.len()];
            visits.get(&number).into_iter().flatten().for_each(|visit| planned[visit.place] = true);
            for (record, planned) in sweep.records.iter_mut().zip(planned) {
                if !planned && !record.retired && record.suite == run.suite {
                    (record.retired, record.failing_since) = (true, None);
                    self.incidents.retire(self.runs.len() - 1, &record.config);
                    retired.push(record.config.clone());
                }
            }
        }
        retired
    }

    fn accept(&mut self, acceptances: Vec<Acceptance>) {
        for Acceptance { incident, configs, decision, .. } in acceptances {
            for config in &configs {
                let Some(&(number, place)) = self.places.get(config) else { continue };
                let (sweep, now) = (&mut self.sweeps[number], self.runs.len() - 1);
                match self.incidents.accept(now, incident.as_deref(), config, &decision) {
                    Accepted::EveryLoss => sweep.accept(place),
                    Accepted::Only(troubles) => {
                        for (cause, onset) in troubles {
                            sweep.accept_one(place, cause, onset);
                        }
                    }
                }
            }
        }
    }

    pub fn incidents(&self) -> impl Iterator<Item = Incident> {
        self.incidents.all(&self.runs)
    }

    pub fn unrecorded(&self, now: DateTime<Utc>) -> impl Iterator<Item = Entry> {
        self.incidents.unrecorded(&self.runs, now)
    }

    pub fn baselines(&self) -> impl Iterator<Item = Baseline> {
        self.places.iter().sorted().filter_map(|(config, &(number, place))| {
            let sweep = &self.sweeps[number];
            let (_, headline) =
                sweep.tracks(place).next().filter(|_| !sweep.records[place].retired)?;
            let ((runs, first), newest) = (headline.support(), self.runs.last()?);
            Some(Baseline {
                config: config.clone(),
                testbed: newest.testbed.clone(),
                runs,
                since: self.runs[first].timestamp,
                metrics: sweep.expectations(place),
                muted_until: self.decisions.muted_next(config, newest.timestamp),
            })
        })
    }
}

/// A muted loss is not listed, and is not passed off as fine either.
fn mute(judged: &mut JudgedConfig, decisions: &Decisions, time: DateTime<Utc>) {
    judged.muted_until = decisions.muted_until(&judged.config, time);
    if let Some(until) = judged.muted_until {
        judged.notes.push(format!("muted until {until}"));
        if judged.verdict == Verdict::Regressed {
            judged.verdict = Verdict::Suspect;
        }
    }
}
