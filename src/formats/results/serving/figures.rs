//! The figures of a serving result, and whether they can be trusted.

use anyhow::Result;

use crate::formats::results::fields::Fields;
use crate::formats::results::outcome;
use crate::model::{Metric, Metrics, Outcome};

pub fn outcome(record: &Fields) -> Result<Outcome> {
    let completed = record.count("completed")?;
    let requests = requests(record)?;
    if let Some(failure) = outcome::of_requests(completed, requests) {
        return Ok(failure);
    }
    let mut metrics = Metrics::from([(Metric::OutputThroughput, 0.0)]);
    for &metric in Metric::ALL {
        let figure = record.figure(metric.name())?.or(alias(record, metric)?);
        metrics.extend(figure.map(|value| (metric, value)));
    }
    if completed.is_some() && requests.is_some() {
        metrics.extend([(Metric::SuccessRate, 1.0), (Metric::FailedRequests, 0.0)]);
    }
    Ok(outcome::of(metrics))
}

/// How many were sent, where the record lets that be known.
pub fn requests(record: &Fields) -> Result<Option<u32>> {
    let errors = record.list("errors");
    let listed = errors.iter().filter(|error| !["\"\"", "null"].contains(&error.get())).count();
    let listed = (!errors.is_empty()).then_some(u32::try_from(listed)?);
    let failed = record.count("failed")?.or(listed);
    let counted =
        record.count("completed")?.zip(failed).map(|(good, bad)| good.saturating_add(bad));
    Ok(counted.or(record.count("num_prompts")?))
}

/// Input and output tokens for each request.
pub fn mean_lengths(record: &Fields) -> Result<Option<[f64; 2]>> {
    let totals = record.figure("total_input_tokens")?.zip(record.figure("total_output_tokens")?);
    let completed = record.figure("completed")?.filter(|count| *count > 0.0);
    Ok(totals.zip(completed).map(|((input, output), count)| [input / count, output / count]))
}

/// The metric as SGLang or vLLM calls it.
fn alias(record: &Fields, metric: Metric) -> Result<Option<f64>> {
    match metric {
        Metric::TotalThroughput => record.figure("total_throughput"),
        Metric::AcceptLength => record.figure("spec_decode_acceptance_length"),
        Metric::AcceptanceRate => {
            Ok(record.figure("spec_decode_acceptance_rate")?.map(|percent| percent / 100.0))
        }
        _ => record.figure(&metric.name().replace("e2el", "e2e_latency")),
    }
}
