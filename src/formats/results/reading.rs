//! What a set of files held, and the runs that it makes.

use std::collections::HashSet;

use anyhow::{Result, ensure};
use chrono::TimeDelta;
use itertools::Itertools;

use super::{Batch, Remarks};
use crate::model::{Config, Run};

/// Loose results further apart than this are of different runs: a nightly takes hours, not a day.
pub(super) const LONGEST_RUN: TimeDelta = TimeDelta::hours(12);

#[derive(Debug, Default)]
pub struct Reading {
    pub batches: Vec<Batch>,
    pub remarks: Remarks,
}

impl Reading {
    /// The runs of any history, oldest first, and then all loose results as one.
    pub fn merged(&mut self) -> Result<Vec<Batch>> {
        let (mut runs, loose) = self.take(false)?;
        let commits = loose.iter().filter_map(|batch| batch.commit.as_ref()).unique().collect_vec();
        ensure!(
            commits.len() < 2,
            "one run cannot hold results of several commits ({}); use `perfhound import`",
            commits.iter().join(", ")
        );
        runs.extend(loose.into_iter().reduce(|mut run, batch| {
            run.absorb(batch);
            run
        }));
        Ok(runs)
    }

    /// Oldest first. Loose results share a run until the commit changes, a config comes round
    /// again at a later time, or half a day has passed.
    pub fn runs(&mut self, testbed: &str) -> Result<Vec<Run>> {
        let (mut runs, loose) = self.take(true)?;
        let mut sweeps: Vec<Batch> = Vec::new();
        let mut measured: HashSet<Config> = HashSet::new();
        for batch in loose {
            let configs = batch.results.iter().map(|result| result.config.clone()).collect_vec();
            let is_repeat = configs.iter().any(|config| measured.contains(config));
            match sweeps.last_mut() {
                Some(sweep) if continues(sweep, &batch, is_repeat) => sweep.absorb(batch),
                _ => {
                    measured.clear();
                    sweeps.push(batch);
                }
            }
            measured.extend(configs);
        }
        runs.extend(sweeps);
        runs.sort_by_key(|batch| batch.timestamp);
        runs.into_iter().map(|batch| batch.into_run(testbed)).collect()
    }

    /// The runs of histories, and loose results, each oldest first.
    fn take(&mut self, with_commit_and_time: bool) -> Result<(Vec<Batch>, Vec<Batch>)> {
        self.batches.iter().try_for_each(|batch| batch.require(with_commit_and_time))?;
        self.batches.sort_by(|a, b| (a.timestamp, &a.commit).cmp(&(b.timestamp, &b.commit)));
        let (history, loose): (Vec<_>, _) = self.batches.drain(..).partition(|it| it.is_history);
        let mut runs: Vec<Batch> = Vec::new();
        for batch in history {
            match runs.last_mut() {
                Some(run) if (run.timestamp, &run.commit) == (batch.timestamp, &batch.commit) => {
                    run.absorb(batch)
                }
                _ => runs.push(batch),
            }
        }
        Ok((runs, loose))
    }
}

fn continues(sweep: &Batch, batch: &Batch, is_repeat: bool) -> bool {
    let since = batch.timestamp.unwrap_or_default() - sweep.timestamp.unwrap_or_default();
    sweep.commit == batch.commit && (since.is_zero() || (!is_repeat && since < LONGEST_RUN))
}
