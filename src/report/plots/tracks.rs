//! Judged runs, rearranged as the results of each config over time.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::RangeInclusive;

use chrono::{DateTime, TimeDelta, Utc};

use crate::model::{Config, Metric, RunInfo};
use crate::stats::{JudgedConfig, JudgedRun};

/// A result this much older than a run says nothing about that run. A weekly job is never that late.
pub const STALE_AFTER: TimeDelta = TimeDelta::days(8);

pub type Period = RangeInclusive<DateTime<Utc>>;

/// The configs of one model, or one operation, on one testbed.
pub struct Sweep<'a> {
    pub testbed: &'a str,
    pub config: Config,
    pub tracks: Vec<Track<'a>>,
    /// All that it has ever measured, the headline metric first.
    pub metrics: BTreeSet<Metric>,
}

pub struct Track<'a> {
    pub config: &'a Config,
    /// Oldest first, and never empty.
    pub results: Vec<Judged<'a>>,
    pub is_retired: bool,
}

#[derive(Clone, Copy)]
pub struct Judged<'a> {
    pub run: &'a RunInfo,
    pub judged: &'a JudgedConfig,
}

/// In order of testbed and name. `runs` are oldest first.
pub fn sweeps<'a>(runs: impl IntoIterator<Item = &'a JudgedRun>) -> Vec<Sweep<'a>> {
    let mut results: HashMap<(&str, &Config), Vec<Judged>> = HashMap::new();
    let mut retired_by = HashSet::new();
    for run in runs {
        let testbed = run.info.testbed.as_str();
        for judged in &run.configs {
            let result = Judged { run: &run.info, judged };
            results.entry((testbed, &judged.config)).or_default().push(result);
        }
        for config in &run.retired {
            let count = results.get(&(testbed, config)).map_or(0, Vec::len);
            retired_by.insert((testbed, config, count));
        }
    }
    let mut sweeps: BTreeMap<_, Vec<Track>> = BTreeMap::new();
    for ((testbed, config), results) in BTreeMap::from_iter(results) {
        // One that has been measured since it was retired is back.
        let is_retired = retired_by.contains(&(testbed, config, results.len()));
        let track = Track { config, results, is_retired };
        sweeps.entry((testbed, config.sweep())).or_default().push(track);
    }
    let sweep = |((testbed, config), tracks): (_, Vec<Track<'a>>)| {
        let mut metrics = BTreeSet::new();
        metrics.extend(
            tracks.iter().flat_map(|it| &it.results).flat_map(|it| it.judged.metrics.keys()),
        );
        Sweep { testbed, config, tracks, metrics }
    };
    sweeps.into_iter().map(sweep).collect()
}

/// The index of the sweep that a config belongs to, and its track there.
pub fn find<'s, 'a>(
    sweeps: &'s [Sweep<'a>],
    testbed: &str,
    config: &Config,
) -> Option<(usize, &'s Track<'a>)> {
    let key = (testbed, &config.sweep());
    let index = sweeps.binary_search_by(|sweep| (sweep.testbed, &sweep.config).cmp(&key)).ok()?;
    Some((index, sweeps[index].track(config)?))
}

impl<'a> Sweep<'a> {
    pub fn track(&self, config: &Config) -> Option<&Track<'a>> {
        self.tracks.get(self.tracks.binary_search_by_key(&config, |track| track.config).ok()?)
    }

    /// The newest result of each config that is not retired.
    pub fn current(&self) -> impl Iterator<Item = Judged<'a>> {
        self.tracks.iter().filter(|track| !track.is_retired).map(Track::newest)
    }

    /// What was known of each config at `time`, unless that was stale.
    pub fn as_of(&self, time: DateTime<Utc>) -> impl Iterator<Item = &'a JudgedConfig> {
        let period = time - STALE_AFTER..=time;
        self.tracks.iter().filter_map(move |track| Some(track.during(&period).last()?.judged))
    }
}

impl<'a> Track<'a> {
    pub fn newest(&self) -> Judged<'a> {
        self.results[self.results.len() - 1]
    }

    pub fn during(&self, period: &Period) -> &[Judged<'a>] {
        let from = self.results.partition_point(|result| result.run.timestamp < *period.start());
        let rest = &self.results[from..];
        &rest[..rest.partition_point(|result| result.run.timestamp <= *period.end())]
    }
}
