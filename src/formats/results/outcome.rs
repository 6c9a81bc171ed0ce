//! From the figures of a file to an outcome.

use crate::model::{Failure, Measurement, Metric, Metrics, Outcome};

/// Tools write a failed run as zeros, and a figure that they did not take as a zero too.
pub fn of(mut metrics: Metrics) -> Outcome {
    use Metric::*;
    let is_speed = |metric: &Metric| {
        matches!(
            metric,
            OutputThroughput | TotalThroughput | TokensPerSecond | TimePerRun | Tflops | Bandwidth
        )
    };
    if let Some((metric, _)) = metrics.iter().find(|(it, value)| is_speed(it) && **value <= 0.0) {
        return failed(format!("the {metric} is 0, which marks a failed run"));
    }
    metrics.retain(|metric, value| {
        let may_be_zero = matches!(metric, FailedRequests | SuccessRate | AcceptanceRate);
        value.is_finite() && (*value > 0.0 || may_be_zero)
    });
    match metrics.get(&FailedRequests) {
        Some(count) if *count > 0.0 => failed(format!("{count} requests failed")),
        _ if metrics.values().all(|value| *value == 0.0) => failed("the result has no figures"),
        _ => Outcome::Measured(vec![Measurement::from(metrics)]),
    }
}

pub fn failed(cause: impl Into<String>) -> Outcome {
    Outcome::Failed(Failure::new(cause))
}
