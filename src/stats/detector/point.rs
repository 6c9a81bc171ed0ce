//! The measurements of one config in one run, boiled down to one number.

use itertools::Itertools;

use crate::model::{Measurement, Metric, Role};
use crate::stats::loss::cost;
use crate::stats::robust::median;

/// Measurements of one run that lie further apart than this many standard deviations disagree.
const AGREEMENT: f64 = 3.0;
/// The share of a measurement's variance that a fresh engine start does not draw anew: the machine
/// and the hour are the same.
const SAME_RUN: f64 = 0.7;

#[derive(Clone, Copy, Debug)]
pub struct Point {
    /// The run's place in its testbed's history.
    pub run: usize,
    /// What the measurements agree on. Verdicts rest on this.
    pub cost: f64,
    /// The same without confirmations, which are taken only after bad results. Baselines rest on this.
    pub fair: f64,
    /// How many engine starts agree on `cost`.
    pub starts: i32,
    /// The standard error that repeats within one process show: a floor under the noise.
    pub blur: f64,
}

impl Point {
    /// `None` where the metric is absent or zero, as it is in a failed run.
    pub fn of(metric: Metric, measured: &[Measurement], run: usize, scale: f64) -> Option<Self> {
        let costs = measured.iter().filter_map(|measurement| {
            let value = *measurement.metrics.get(&metric)?;
            (value > 0.0).then(|| (cost(metric, value), measurement.confirmation))
        });
        let blur = measured
            .iter()
            .filter_map(|measurement| measurement.spread.filter(|_| metric.role() == Role::Lead))
            .map(|spread| spread.relative_sd / f64::from(spread.repeats.max(1)).sqrt())
            .reduce(f64::min)
            .unwrap_or(0.0);
        let costs = match costs.at_most_one() {
            Ok(one) => return one.map(|(cost, _)| Self { run, cost, fair: cost, starts: 1, blur }),
            Err(several) => several.collect_vec(),
        };
        let middle = typical(costs.iter().map(|(cost, _)| *cost))?;
        let agreeing = costs
            .iter()
            .map(|(cost, _)| *cost)
            .filter(|cost| (cost - middle).abs() <= AGREEMENT * scale);
        let cost = median(agreeing)?;
        let starts = costs.iter().filter(|(other, _)| *other >= middle - AGREEMENT * scale).count();
        let first_draws = costs.iter().filter(|(_, confirmation)| !confirmation);
        let fair = median(first_draws.map(|(cost, _)| *cost)).unwrap_or(cost);
        Some(Self { run, cost, fair, starts: starts as i32, blur })
    }

    /// The variance of `cost`, where one measurement has the standard deviation `scale`.
    pub fn variance(&self, scale: f64) -> f64 {
        let share = SAME_RUN + (1.0 - SAME_RUN) / f64::from(self.starts);
        scale.max(self.blur).powi(2) * share
    }
}

/// The middle cost, or the better of the middle two: spikes are slow.
pub fn typical(costs: impl Iterator<Item = f64>) -> Option<f64> {
    let sorted = costs.sorted_by(f64::total_cmp).collect_vec();
    sorted.get(sorted.len().checked_sub(1)? / 2).copied()
}
