//! All judging is done on natural logarithms, signed so that larger is worse. A loss of 0.05 is
//! about 5% less throughput or 5% more latency, and halving a speed is as large as doubling a time.

use super::JudgedMetric;
use crate::model::{Better, Metric, Policy};

/// Standard deviations to either end of a 95% interval.
const Z_95: f64 = 1.96;

fn sign(metric: Metric) -> f64 {
    match metric.better() {
        Better::Higher => -1.0,
        Better::Lower => 1.0,
    }
}

/// A positive value on the scale of losses.
pub fn cost(metric: Metric, value: f64) -> f64 {
    sign(metric) * value.ln()
}

/// The inverse of [`cost`].
pub fn value_at(metric: Metric, cost: f64) -> f64 {
    (sign(metric) * cost).exp()
}

pub fn loss(metric: Metric, baseline: f64, value: f64) -> f64 {
    cost(metric, value / baseline)
}

/// A loss in percent of the baseline, signed as the metric moved.
pub fn change_pct(metric: Metric, loss: f64) -> f64 {
    100.0 * (value_at(metric, loss) - 1.0)
}

/// The smallest loss that `policy` lists.
pub fn min_effect(metric: Metric, policy: Policy) -> f64 {
    cost(metric, (1.0 + sign(metric) * policy.min_effect_pct / 100.0).max(0.0))
}

/// How well a change is known, on the scale of losses.
#[derive(Clone, Copy, Debug)]
pub struct Precision {
    /// Of the change itself.
    pub standard_error: f64,
    /// The standard deviation of one measurement.
    pub noise: f64,
    /// The smallest loss that would be listed.
    pub threshold: f64,
}

impl JudgedMetric {
    pub fn without_baseline(value: f64) -> Self {
        Self { value, ..Self::default() }
    }

    /// Shown beside its baseline, and not judged.
    pub fn beside(value: f64, baseline: f64) -> Self {
        let change_pct = (baseline != 0.0).then(|| 100.0 * (value / baseline - 1.0));
        Self { value, baseline: Some(baseline), change_pct, ..Self::default() }
    }

    pub fn judged(metric: Metric, value: f64, baseline: f64, precision: Precision) -> Self {
        let reach = (Z_95 * precision.standard_error).exp();
        let end = |factor: f64| 100.0 * (factor * value / baseline - 1.0);
        Self {
            interval_pct: Some((end(reach.recip()), end(reach))),
            noise_pct: Some(100.0 * precision.noise),
            threshold_pct: Some(change_pct(metric, precision.threshold).abs()),
            ..Self::beside(value, baseline)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn half_the_speed_is_twice_the_time() {
        let halved = loss(Metric::OutputThroughput, 100.0, 50.0);
        assert!((halved - loss(Metric::MeanTpot, 5.0, 10.0)).abs() < 1e-12);
        assert!((change_pct(Metric::OutputThroughput, halved) + 50.0).abs() < 1e-9);
        assert!((change_pct(Metric::MeanTpot, halved) - 100.0).abs() < 1e-9);
    }
}
