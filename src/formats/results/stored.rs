//! Which results a store has already, so that a file or folder can be read again after it has grown.

use std::collections::{HashMap, HashSet};

use chrono::{DateTime, SubsecRound, TimeDelta, Utc};
use itertools::Itertools;

use super::repeats::has_failure;
use super::runs::{LONGEST_RUN, USUAL_RUN};
use super::{Batch, Remarks};
use crate::model::{Config, ConfigResult, Outcome, Run, RunInfo, is_same_commit};

/// The runs of one testbed, oldest first.
pub struct Stored<'a> {
    runs: Vec<&'a Run>,
    /// Each config's outcomes, with the places of their runs.
    pasts: HashMap<&'a Config, Vec<(usize, &'a Outcome)>>,
    pub configs: Vec<&'a Config>,
}

pub struct Sifted<'a> {
    pub fresh: Vec<Batch>,
    /// The others, each with the run that has it.
    pub held: Vec<(Batch, &'a Run)>,
}

impl<'a> Stored<'a> {
    pub fn new(runs: impl IntoIterator<Item = &'a Run>, testbed: &str) -> Self {
        let runs = runs.into_iter().filter(|run| run.info.testbed == testbed).collect_vec();
        let (mut pasts, mut configs) = (HashMap::<_, Vec<_>>::new(), Vec::new());
        for (place, run) in runs.iter().enumerate() {
            for ConfigResult { config, outcome, .. } in &run.results {
                let past = pasts.entry(config).or_default();
                configs.extend(past.is_empty().then_some(config));
                past.push((place, outcome));
            }
        }
        Self { runs, pasts, configs }
    }

    pub fn has(&self, config: &Config) -> bool {
        self.pasts.contains_key(config)
    }

    /// Of `batches` in order. What a file holds above a stored result of the same config is older
    /// still, and is dropped unless it has a time of its own and the caller `backfills`.
    pub fn sift(&self, batches: Vec<Batch>, backfills: bool) -> Sifted<'a> {
        let mut found = Vec::new();
        let (mut seen, mut settled) = (HashSet::new(), HashSet::new());
        for batch in batches.into_iter().rev() {
            let file = (!batch.has_own_time).then_some(&batch.source);
            let places = batch.results.iter().map(|it| (file.cloned(), it.config.clone()));
            let places = places.collect_vec();
            let is_followed = places.iter().all(|place| seen.contains(place));
            let may_be_older = !batch.has_own_time || !backfills;
            let is_older = may_be_older && places.iter().all(|place| settled.contains(place));
            let holder = self.holder(&batch, is_followed);
            if holder.is_some() && may_be_older {
                settled.extend(places.iter().cloned());
            }
            seen.extend(places);
            if holder.is_some() || !is_older {
                found.push((batch, holder, is_followed));
            }
        }
        let first_fresh = found.iter().rfind(|(_, holder, _)| holder.is_none());
        let first_fresh = first_fresh.map(|(batch, ..)| batch.timestamp);
        let mut sifted = Sifted { fresh: Vec::new(), held: Vec::new() };
        for (batch, holder, is_followed) in found.into_iter().rev() {
            // Failures look alike, so a config's last one counts as new beside new results.
            let failed_again = |run: &&Run| {
                let is_beside = |fresh: Option<DateTime<Utc>>| match batch.timestamp.zip(fresh) {
                    Some((time, fresh)) if batch.has_own_time => {
                        (time - fresh).abs() < time - run.info.timestamp
                    }
                    _ => true,
                };
                !is_followed && has_no_figures(&batch) && first_fresh.is_some_and(is_beside)
            };
            match holder.filter(|run| !failed_again(run)) {
                Some(run) => sifted.held.push((batch, run)),
                None => sifted.fresh.push(batch),
            }
        }
        sifted
    }

    /// The run that `batch` went into. It `is_followed` if its file has its configs again.
    fn holder(&self, batch: &Batch, is_followed: bool) -> Option<&'a Run> {
        let past = self.pasts.get(&batch.results.first()?.config)?;
        let is_telling = is_telling(batch);
        let has_no_figures = has_no_figures(batch);
        let is_of_commit = |place: usize| {
            let stored = &self.runs[place].info.commit;
            batch.commit.as_ref().is_some_and(|it| is_same_commit(it, stored))
        };
        let places = || past.iter().map(|(place, _)| *place);
        let last_of_commit = places().rfind(|place| !batch.has_own_time && is_of_commit(*place));
        let could_hold = |place: usize| {
            let Run { info, results } = self.runs[place];
            let since = batch.timestamp.map(|time| time - info.timestamp.trunc_subsecs(0));
            let is_near = since.is_none_or(|since| -USUAL_RUN < since && since < LONGEST_RUN);
            let is_of_commit = is_of_commit(place);
            if batch.has_own_commit && !is_of_commit {
                return false;
            }
            match since.filter(|_| batch.has_own_time) {
                Some(since) if since.is_zero() => true,
                // A plan's run has the plan's time, whatever its results say.
                Some(since) if info.suite.is_some() => {
                    is_near || (is_telling && since < LONGEST_RUN)
                }
                Some(_) => {
                    let is_part = !batch.is_history || batch.results.len() < results.len();
                    is_near && is_part && (is_of_commit || is_followed || is_telling)
                }
                None if has_no_figures => {
                    place == past[past.len() - 1].0 && (is_followed || (is_of_commit && is_near))
                }
                None => is_telling || is_followed || (last_of_commit == Some(place) && is_near),
            }
        };
        let holds = |place: usize| {
            batch.results.iter().all(|new| {
                self.outcome(place, &new.config).is_some_and(|old| includes(old, &new.outcome))
            })
        };
        let time = batch.timestamp.unwrap_or_else(Utc::now);
        let places = places().filter(|it| could_hold(*it) && holds(*it));
        places.map(|place| self.runs[place]).min_by_key(|run| (time - run.info.timestamp).abs())
    }

    fn outcome(&self, place: usize, config: &Config) -> Option<&'a Outcome> {
        let past = self.pasts.get(config)?;
        Some(past[past.binary_search_by_key(&place, |(place, _)| *place).ok()?].1)
    }

    /// Makes `run` an addition to the stored one with its id, or else puts it after those of its
    /// second, `earlier` ones included. False if the store has other figures, which then stand.
    pub fn place(&self, run: &mut Run, earlier: &[Run], remarks: &mut Remarks) -> bool {
        let second = run.info.timestamp.trunc_subsecs(0);
        let is_tied = |info: &RunInfo| info.timestamp.trunc_subsecs(0) == second;
        let start = self.runs.partition_point(|old| old.info.timestamp < second);
        let tied = (start..self.runs.len()).take_while(|place| is_tied(&self.runs[*place].info));
        let Some(place) = tied.clone().find(|place| self.runs[*place].info.id == run.info.id)
        else {
            let before = earlier.iter().rev().map(|run| &run.info).take_while(|it| is_tied(it));
            let last =
                tied.map(|place| &self.runs[place].info).chain(before).map(|it| it.timestamp);
            let after = last.max().map(|time| time + TimeDelta::milliseconds(1));
            run.info.timestamp = run.info.timestamp.max(after.unwrap_or(second));
            return true;
        };
        run.info = self.runs[place].info.clone();
        let mut agrees = true;
        run.results.retain(|ConfigResult { config, outcome: new, .. }| {
            let Some(old) = self.outcome(place, config) else { return true };
            let (is_copy, is_more) = (includes(old, new), includes(new, old));
            if !is_copy && !is_more {
                let name = format!("{config} at {}", second.format("%FT%TZ"));
                remarks.skip("results that the store has with other figures, which stand", name);
                agrees = false;
            }
            is_more && !is_copy
        });
        agrees
    }
}

fn includes(whole: &Outcome, part: &Outcome) -> bool {
    match part {
        Outcome::Measured(measurements) => measurements.iter().all(|one| {
            let mut all = whole.measurements().iter();
            all.any(|it| it.metrics == one.metrics && it.spread == one.spread)
        }),
        Outcome::Failed(_) | Outcome::Missing => has_failure(whole),
    }
}

fn has_no_figures(batch: &Batch) -> bool {
    batch.results.iter().all(|result| result.outcome.measurements().is_empty())
}

/// Whether its figures are too many (a dozen) or too exact to come about twice by chance.
fn is_telling(batch: &Batch) -> bool {
    let measurements = batch.results.iter().flat_map(|result| result.outcome.measurements());
    let figures = measurements.flat_map(|measurement| measurement.metrics.values());
    figures.enumerate().any(|(before, value)| before >= 11 || (value * 1e4).round() / 1e4 != *value)
}
