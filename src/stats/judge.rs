//! Judges runs in order, each from its past alone.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use itertools::Itertools;

use super::testbed::{Detail, Testbed};
use super::{Baseline, Incident, JudgedRun, Replay};
use crate::model::{Entry, Run};

/// What has been learned from the runs so far. Testbeds are kept apart.
#[derive(Clone)]
pub struct Judge {
    testbeds: BTreeMap<String, Testbed>,
}

impl Judge {
    pub fn new(ledger: &[Entry]) -> Self {
        let by_testbed = ledger.iter().into_group_map_by(|entry| entry.testbed.clone());
        let testbeds = by_testbed.into_iter().map(|(name, entries)| (name, Testbed::new(&entries)));
        Self { testbeds: testbeds.collect() }
    }

    /// Judges a run that is newer than all before it, and learns from it.
    pub fn observe(&mut self, run: &Run) -> JudgedRun {
        self.testbed(run).observe(run, Detail::Every)
    }

    /// Like [`Self::observe`], but quicker, for a run whose verdicts nobody will read.
    pub fn learn(&mut self, run: &Run) {
        self.testbed(run).observe(run, Detail::OnlyTroubled);
    }

    /// Judges a run, or part of one, without learning from it.
    pub fn preview(&self, run: &Run) -> JudgedRun {
        let testbed = self.testbeds.get(&run.info.testbed);
        testbed.cloned().unwrap_or_default().observe(run, Detail::Every)
    }

    fn testbed(&mut self, run: &Run) -> &mut Testbed {
        self.testbeds.entry(run.info.testbed.clone()).or_default()
    }

    /// Every incident so far, oldest first.
    pub fn incidents(&self) -> Vec<Incident> {
        let incidents = self.testbeds.values().flat_map(Testbed::incidents);
        incidents.sorted_by_key(|incident| incident.first_bad.timestamp).collect()
    }

    /// Of every config that is not retired.
    pub fn baselines(&self) -> Vec<Baseline> {
        self.testbeds.values().flat_map(Testbed::baselines).collect()
    }

    /// The entries that the ledger lacks for today's incidents to keep their ids.
    pub fn unrecorded(&self, now: DateTime<Utc>) -> Vec<Entry> {
        self.testbeds.values().flat_map(|testbed| testbed.unrecorded(now)).collect()
    }
}

impl Replay {
    /// `runs` are oldest first.
    pub fn of(runs: &[Run], ledger: &[Entry]) -> Self {
        Self::trimmed(runs, ledger, |_| {})
    }

    /// `trim` may drop from each run what is not worth its memory.
    pub fn trimmed(runs: &[Run], ledger: &[Entry], trim: impl FnMut(&mut JudgedRun)) -> Self {
        let mut judge = Judge::new(ledger);
        let runs = runs.iter().map(|run| judge.observe(run)).update(trim).collect();
        Self { runs, incidents: judge.incidents(), baselines: judge.baselines() }
    }
}
