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
    // Some sheets give the rate in percent.
    if let Some(rate) = metrics.get(&SuccessRate).filter(|rate| ![1.0, 100.0].contains(rate)) {
        return failed(format!("the success rate is {rate}"));
    }
    match metrics.get(&FailedRequests) {
        Some(count) if *count > 0.0 => failed(format!("{count} requests failed")),
        _ if metrics.values().all(|value| *value == 0.0) => failed("the result has no figures"),
        _ => Outcome::Measured(vec![Measurement::from(metrics)]),
    }
}

/// Failed requests flatter the figures of the rest, so one is enough to fail a result.
pub fn of_requests(completed: Option<u32>, sent: Option<u32>) -> Option<Outcome> {
    match (completed?, sent) {
        (completed, Some(sent)) if completed < sent => {
            Some(failed(format!("{} of {sent} requests failed", sent - completed)))
        }
        (0, _) => Some(failed("no request completed")),
        _ => None,
    }
}

pub fn failed(cause: impl Into<String>) -> Outcome {
    Outcome::Failed(Failure::new(cause))
}
