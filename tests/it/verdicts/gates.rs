//! Fixed limits.

use perfhound::model::{Gate, GateGroup, Metric};
use perfhound::stats::{IncidentState, JudgedConfig, Verdict};

use super::lab::{Lab, lone};

const FLOOR: Gate =
    Gate { metric: Metric::OutputThroughput, min: Some(900.0), max: None, enforce: true };

fn first_night(gate: Gate, loss: f64) -> JudgedConfig {
    let mut lab = Lab::new(0);
    lab.setup.gates.push(gate);
    lone(&lab.night(|_| loss)).clone()
}

#[test]
fn a_broken_gate_is_regressed_with_no_history() {
    assert_eq!(first_night(FLOOR, 0.0).verdict, Verdict::New);
    let judged = first_night(FLOOR, 0.2);
    assert_eq!((judged.verdict, judged.tripped), (Verdict::Regressed, Some(FLOOR.metric)));
    assert_eq!(judged.notes, ["throughput is under its minimum of 900"]);
    assert!(judged.incident.is_some());
}

#[test]
fn a_gate_that_is_not_enforced_is_only_recorded() {
    let judged = first_night(Gate { enforce: false, ..FLOOR }, 0.2);
    assert_eq!(
        (judged.verdict, judged.gates[0].passed, judged.incident),
        (Verdict::New, false, None)
    );
}

#[test]
fn an_absent_metric_does_not_pass() {
    let judged = first_night(
        Gate { metric: Metric::P99Ttft, min: None, max: Some(1e9), enforce: true },
        0.0,
    );
    assert_eq!((judged.verdict, judged.gates[0].group), (Verdict::Regressed, GateGroup::Ttft));
}

#[test]
fn meeting_the_gate_again_ends_its_incident() {
    let mut lab = Lab::new(1);
    lab.setup.gates.push(FLOOR);
    lab.nights(3, |_| 0.2);
    lab.night(|_| 0.0);
    let states: Vec<_> = lab.judge.incidents().iter().map(|incident| incident.state).collect();
    assert_eq!(states, [IncidentState::Recovered]);
}
