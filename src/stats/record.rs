//! What is remembered of a config beside the tracks of its judged metrics.

use std::sync::Arc;

use crate::model::{Config, Facts, Metric, Metrics, Role, Setup, fact};

/// The runs over which the usual value of an unjudged metric is averaged.
const USUAL_RUNS: u32 = 10;

#[derive(Clone, Debug)]
pub struct Record {
    pub config: Config,
    /// Each run that measured it, oldest first.
    pub sightings: Vec<Sighting>,
    /// The newest known value of each fact of the method.
    method: Facts,
    /// The suite that last planned it.
    pub suite: Option<String>,
    pub retired: bool,
    /// The first run of those in a row where it broke a gate, and where it had no result.
    pub gate_broken_since: Option<usize>,
    pub failing_since: Option<usize>,
    /// Of the runs at the baseline, and of those in a row that were not.
    pub usual: Means,
    pub lately: Means,
}

#[derive(Clone, Debug)]
pub struct Sighting {
    pub run: usize,
    pub setup: Arc<Setup>,
}

/// A fact of the method that is not what it was.
#[derive(Clone, Debug)]
pub struct MethodChange {
    pub name: String,
    pub before: String,
    pub after: String,
}

impl MethodChange {
    /// Clients agree on throughput and TPOT, but their own delays are part of every latency.
    pub fn bears_on(&self, metric: Metric) -> bool {
        self.name != fact::CLIENT || metric.role() != Role::Lead && metric.unit() == "ms"
    }
}

impl Record {
    pub fn new(config: Config) -> Self {
        Self {
            config,
            sightings: Vec::new(),
            method: Facts::new(),
            suite: None,
            retired: false,
            gate_broken_since: None,
            failing_since: None,
            usual: Means::default(),
            lately: Means::default(),
        }
    }

    /// Notes that `run` measured it. A fact that is absent on either side has not changed.
    pub fn sight(&mut self, run: usize, setup: &Arc<Setup>) -> Vec<MethodChange> {
        self.sightings.push(Sighting { run, setup: setup.clone() });
        let mut changes = Vec::new();
        for (name, after) in &setup.method {
            if self.method.get(name) != Some(after)
                && let Some(before) = self.method.insert(name.clone(), after.clone())
            {
                changes.push(MethodChange { name: name.clone(), before, after: after.clone() });
            }
        }
        changes
    }

    /// The last sighting before `run`, and the first from it on.
    pub fn around(&self, run: usize) -> (Option<&Sighting>, Option<&Sighting>) {
        let (before, after) =
            self.sightings.split_at(self.sightings.partition_point(|seen| seen.run < run));
        (before.last(), after.first())
    }
}

/// A moving average of each metric, with the number of runs in it.
#[derive(Clone, Debug)]
pub struct Means([(f64, u32); Metric::ALL.len()]);

impl Default for Means {
    fn default() -> Self {
        Self([(0.0, 0); Metric::ALL.len()])
    }
}

impl Means {
    pub fn add(&mut self, metrics: &Metrics) {
        for (metric, value) in metrics.iter() {
            let (mean, runs) = &mut self.0[*metric as usize];
            *runs = USUAL_RUNS.min(*runs + 1);
            *mean += (value - *mean) / f64::from(*runs);
        }
    }

    pub fn get(&self, metric: Metric) -> Option<f64> {
        let (mean, runs) = self.0[metric as usize];
        (runs > 0).then_some(mean)
    }

    pub fn forget(&mut self, metric: Metric) {
        self.0[metric as usize] = (0.0, 0);
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|(_, runs)| *runs == 0)
    }
}
