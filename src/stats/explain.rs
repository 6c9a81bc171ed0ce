//! A verdict's reasons in one line.

use itertools::Itertools;

use super::{JudgedConfig, JudgedMetric};
use crate::model::Metric;

impl JudgedConfig {
    /// Such as `throughput -7.1% (95%: -8.9% to -5.3%), usual noise 0.9%, threshold 3.1%; 12 of 13
    /// neighbours agree`. It quotes a failure's cause, so it is not safe to print unescaped.
    pub fn explanation(&self) -> String {
        let cause = self.failure.as_ref().map(ToString::to_string);
        let change = self.telling().map(|(metric, judged)| change(metric, judged));
        cause.or(change).iter().chain(&self.notes).join("; ")
    }
}

fn change(metric: Metric, judged: &JudgedMetric) -> String {
    let Some(change) = judged.change_pct else {
        return format!("{metric} has no baseline");
    };
    [
        Some(format!("{metric} {change:+.1}%")),
        judged.interval_pct.map(|(low, high)| format!(" (95%: {low:+.1}% to {high:+.1}%)")),
        judged.noise_pct.map(|noise| format!(", usual noise {noise:.1}%")),
        judged.threshold_pct.map(|threshold| format!(", threshold {threshold:.1}%")),
    ]
    .into_iter()
    .flatten()
    .collect()
}
