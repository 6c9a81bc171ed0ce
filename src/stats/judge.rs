//! Judges runs in order, each from its past alone.

use chrono::{DateTime, Utc};

use super::{Baseline, Incident, JudgedRun, Replay};
use crate::model::{Entry, Run};

/// What has been learned from the runs so far. Testbeds are kept apart.
#[derive(Clone)]
pub struct Judge {}

impl Judge {
    pub fn new(_ledger: &[Entry]) -> Self {
        todo!()
    }

    /// Judges a run that is newer than all before it, and learns from it.
    pub fn observe(&mut self, _run: &Run) -> JudgedRun {
        todo!()
    }

    /// Judges a run, or part of one, without learning from it.
    pub fn preview(&self, run: &Run) -> JudgedRun {
        self.clone().observe(run)
    }

    /// Every incident so far, oldest first.
    pub fn incidents(&self) -> Vec<Incident> {
        todo!()
    }

    /// Of every config that is not retired.
    pub fn baselines(&self) -> Vec<Baseline> {
        todo!()
    }

    /// The entries that the ledger lacks for today's incidents to keep their ids.
    pub fn unrecorded(&self, _now: DateTime<Utc>) -> Vec<Entry> {
        todo!()
    }
}

impl Replay {
    /// `runs` are oldest first.
    pub fn of(runs: &[Run], ledger: &[Entry]) -> Self {
        let mut judge = Judge::new(ledger);
        let runs = runs.iter().map(|run| judge.observe(run)).collect();
        Self { runs, incidents: judge.incidents(), baselines: judge.baselines() }
    }
}
