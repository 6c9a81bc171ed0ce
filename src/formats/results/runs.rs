//! Which batches were measured in one run.

use std::collections::{HashMap, HashSet};

use chrono::TimeDelta;

use super::Batch;

/// A nightly takes hours, and is over before the next.
pub const USUAL_RUN: TimeDelta = TimeDelta::hours(12);
pub const LONGEST_RUN: TimeDelta = TimeDelta::hours(24);

/// What it means when a loose result's config comes round again within hours.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Again {
    NextRun,
    Repeat,
}

/// By time, then by where each commit first appears. Those with no time come last.
pub fn in_order(batches: &mut [Batch]) {
    let mut places = HashMap::new();
    let key = |batch: &Batch| (batch.timestamp, batch.commit.clone());
    for (place, batch) in batches.iter().enumerate() {
        places.entry(key(batch)).or_insert(place);
    }
    batches.sort_by_cached_key(|it| (it.timestamp.is_none(), it.timestamp, places[&key(it)]));
}

/// Batches, in order, share a run until the commit changes, a config comes round again at a later
/// time, or too long has passed.
pub fn group(batches: Vec<Batch>, again: Again) -> Vec<Batch> {
    let mut runs: Vec<Batch> = Vec::new();
    // Filled only when it is asked, as most runs of a history are one batch.
    let (mut measured, mut counted) = (HashSet::new(), 0);
    for batch in batches {
        let last = runs.last_mut().filter(|run| run.commit == batch.commit);
        let continued = last.filter(|run| {
            let times = batch.timestamp.zip(run.timestamp);
            let since = times.map_or(TimeDelta::zero(), |(now, start)| now - start);
            measured.extend(run.results[counted..].iter().map(|result| result.config.clone()));
            counted = run.results.len();
            let is_repeat = batch.results.iter().any(|result| measured.contains(&result.config));
            let limit = match (again == Again::Repeat && !batch.is_history, is_repeat) {
                (true, false) => LONGEST_RUN,
                (true, true) | (false, false) => USUAL_RUN,
                (false, true) => TimeDelta::zero(),
            };
            since.is_zero() || (since < limit && run.url == batch.url)
        });
        match continued {
            Some(run) => run.absorb(batch),
            None => {
                (measured, counted) = (HashSet::new(), 0);
                runs.push(batch);
            }
        }
    }
    runs
}
