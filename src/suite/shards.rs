//! How long a plan will take, and how to spread it over runners.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Result, ensure};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Plan, Point, Variant, Workload};
use crate::model::{Config, Measurement, Metric, Run};

/// GitHub Actions runs 256 jobs at most, and a workflow has a few others.
const MAX_SHARDS: usize = 250;

/// How long each config of a plan took when it was last measured.
pub struct Durations {
    seconds: HashMap<Config, f64>,
    /// Stands in for configs that were never measured.
    typical: Option<f64>,
}

/// What one CI job measures.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Shard {
    pub name: String,
    pub runner: Vec<String>,
    pub configs: Vec<Config>,
}

impl Durations {
    /// `runs` are oldest first.
    pub fn learn<'a>(plan: &Plan, runs: impl DoubleEndedIterator<Item = &'a Run>) -> Self {
        let mut unknown: HashMap<&Config, &Point> =
            plan.points().map(|point| (&point.config, point)).collect();
        let mut seconds = HashMap::new();
        for result in runs.rev().flat_map(|run| &run.results) {
            let Some(point) = unknown.get(&result.config) else { continue };
            if let Some(took) =
                result.outcome.measurements().first().and_then(|taken| took(point, taken))
            {
                seconds.insert(result.config.clone(), took);
                unknown.remove(&result.config);
            }
        }
        let typical = seconds.values().copied().sorted_by(f64::total_cmp).nth(seconds.len() / 2);
        Self { seconds, typical }
    }

    /// Without engine starts. `None` where history has none of the plan's configs.
    pub fn estimate<'a>(&self, configs: impl IntoIterator<Item = &'a Config>) -> Option<Duration> {
        self.typical?;
        Duration::try_from_secs_f64(configs.into_iter().map(|config| self.weight(config)).sum())
            .ok()
    }

    /// In seconds where there is history, and else the same for every config.
    pub fn weight(&self, config: &Config) -> f64 {
        self.seconds.get(config).copied().or(self.typical).unwrap_or(1.0)
    }
}

/// Imported results have no duration, but their throughput implies one.
fn took(point: &Point, measurement: &Measurement) -> Option<f64> {
    let seconds = measurement.seconds.or_else(|| {
        let Workload::Serving(load) = &point.workload else { return None };
        let requests = f64::from(load.num_prompts) + f64::from(load.warmups);
        let tokens = requests * f64::from(load.osl) * f64::midpoint(1.0, load.range_ratio);
        Some(tokens / measurement.metrics.get(&Metric::OutputThroughput)?)
    });
    seconds.filter(|seconds| seconds.is_finite() && *seconds > 0.0)
}

/// Variants that can share runners, with the time each takes.
struct Pool<'a> {
    variants: Vec<(&'a Variant, f64)>,
    shards: usize,
}

impl Plan {
    /// A variant is never split, so that one engine start serves it. By default each is a shard
    /// of its own. The longest shard comes first.
    pub fn shards(&self, wanted: Option<usize>, durations: &Durations) -> Result<Vec<Shard>> {
        let weigh = |variant: &Variant| {
            variant.points.iter().map(|point| durations.weight(&point.config)).sum()
        };
        let mut pools = self
            .variants
            .iter()
            .map(|variant| (variant.labels(), (variant, weigh(variant))))
            .into_group_map()
            .into_iter()
            .sorted_by(|a, b| a.0.cmp(&b.0))
            .map(|(_, variants)| Pool { variants, shards: 1 })
            .collect_vec();
        let wanted = wanted.unwrap_or(MAX_SHARDS);
        ensure!(wanted <= MAX_SHARDS, "{wanted} shards are over the limit of {MAX_SHARDS}");
        ensure!(
            wanted >= pools.len(),
            "the suite has {} kinds of runner, so it needs that many shards, not {wanted}",
            pools.len()
        );
        for _ in pools.len()..wanted.min(self.variants.len()) {
            let crowded = pools.iter_mut().filter(|pool| pool.shards < pool.variants.len());
            if let Some(pool) = crowded.max_by(|a, b| a.load().total_cmp(&b.load())) {
                pool.shards += 1;
            }
        }
        let shards =
            pools.into_iter().flat_map(Pool::balance).sorted_by(|a, b| b.0.total_cmp(&a.0));
        Ok(shards.map(|(_, variants)| Shard::of(&variants)).collect())
    }
}

impl<'a> Pool<'a> {
    fn load(&self) -> f64 {
        self.variants.iter().map(|(_, weight)| weight).sum::<f64>() / self.shards as f64
    }

    /// Longest variant first, each to the shard with the least so far.
    fn balance(self) -> Vec<(f64, Vec<&'a Variant>)> {
        let mut shards = vec![(0.0_f64, Vec::new()); self.shards];
        for (variant, weight) in self.variants.into_iter().sorted_by(|a, b| b.1.total_cmp(&a.1)) {
            if let Some((load, variants)) = shards.iter_mut().min_by(|a, b| a.0.total_cmp(&b.0)) {
                *load += weight;
                variants.push(variant);
            }
        }
        shards
    }
}

impl Shard {
    fn of(variants: &[&Variant]) -> Self {
        let first = variants[0];
        Self {
            name: match variants.len() - 1 {
                0 => first.label.clone(),
                others => format!("{} and {others} more", first.label),
            },
            runner: first.labels(),
            configs: variants
                .iter()
                .flat_map(|variant| &variant.points)
                .map(|point| point.config.clone())
                .collect(),
        }
    }
}
