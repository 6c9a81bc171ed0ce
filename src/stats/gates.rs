//! Holds a result against its fixed limits.

use super::detector::typical;
use super::{JudgedConfig, JudgedGate, Verdict};
use crate::model::{Better, ConfigResult, Metric};

/// The middle measurement, or the better of the middle two.
pub fn value_of(result: &ConfigResult, metric: Metric) -> Option<f64> {
    let sign = if metric.better() == Better::Lower { 1.0 } else { -1.0 };
    let values = result.outcome.measurements().iter().filter_map(|one| one.metrics.get(&metric));
    Some(sign * typical(values.map(|value| sign * value))?)
}

fn judged_gates(result: &ConfigResult) -> impl Iterator<Item = JudgedGate> {
    result.setup.gates.iter().map(|gate| {
        let value = value_of(result, gate.metric);
        JudgedGate { gate: *gate, group: gate.group(), value, passed: gate.passes(value) }
    })
}

pub fn breaks_a_gate(result: &ConfigResult) -> bool {
    judged_gates(result).any(|judged| judged.fails_config())
}

pub fn apply_gates(judged: &mut JudgedConfig, result: &ConfigResult) {
    judged.gates = judged_gates(result).collect();
    for JudgedGate { gate, value, .. } in judged_gates(result).filter(|gate| !gate.passed) {
        let metric = gate.metric;
        let breach = match (value, gate.min, gate.max) {
            (Some(value), Some(min), _) if value < min => format!("is under its minimum of {min}"),
            (Some(_), _, Some(max)) => format!("is over its maximum of {max}"),
            _ => "has a gate but was not measured".to_owned(),
        };
        let force = if gate.enforce { "" } else { " (not enforced)" };
        judged.notes.push(format!("{metric} {breach}{force}"));
        if gate.enforce && judged.verdict != Verdict::Regressed {
            judged.verdict = Verdict::Regressed;
            (judged.tripped, judged.gate_alone) = (Some(metric), true);
        }
    }
}
