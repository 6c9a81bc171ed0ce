//! Fixed limits on a metric, independent of history.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Metric;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gate {
    pub metric: Metric,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max: Option<f64>,
    /// Whether breaking it makes the config `regressed`, or is only recorded.
    pub enforce: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum GateGroup {
    Throughput,
    #[strum(serialize = "TTFT")]
    Ttft,
    #[strum(serialize = "TPOT")]
    Tpot,
    /// ITL and E2EL.
    Latency,
    Health,
}

impl Gate {
    /// Equality passes; an absent value does not.
    pub fn passes(&self, value: Option<f64>) -> bool {
        value.is_some_and(|value| {
            self.min.is_none_or(|min| value >= min) && self.max.is_none_or(|max| value <= max)
        })
    }

    pub fn group(&self) -> GateGroup {
        match self.metric {
            Metric::SuccessRate | Metric::FailedRequests => GateGroup::Health,
            metric if metric.name().ends_with("_ttft_ms") => GateGroup::Ttft,
            metric if metric.name().ends_with("_tpot_ms") => GateGroup::Tpot,
            metric if metric.name().ends_with("_ms") => GateGroup::Latency,
            _ => GateGroup::Throughput,
        }
    }
}
