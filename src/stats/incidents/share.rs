//! Tells the losses of a config that is in several incidents apart.

use super::{Cause, Patient, Trouble};
use crate::model::Metric;
use crate::stats::loss::{change_pct, value_at};
use crate::stats::{JudgedConfig, JudgedMetric};

/// The config as the incident that began with `own` left it: from the level before that, to the
/// level before the next. `others` are what its other incidents began with.
pub fn share(patient: &Patient, own: &Trouble, others: &[&Trouble]) -> JudgedConfig {
    let next = others.iter().map(|other| other.onset).filter(|onset| *onset > own.onset).min();
    let is_first = others.iter().all(|other| other.onset >= own.onset);
    let part = |metric: Metric, figures: JudgedMetric| {
        let falls = patient.troubles.iter().filter(|it| it.cause == Cause::Fall(metric));
        let (later, mut earlier): (Vec<&Trouble>, Vec<_>) =
            falls.partition(|fall| next.is_some_and(|next| fall.onset >= next));
        // The last one is this incident's, or has its loss in it.
        earlier.pop();
        earlier.retain(|fall| !is_first && fall.onset < own.onset);
        let [earlier, later] = [earlier, later].map(|falls| falls.iter().map(|it| it.loss).sum());
        without(metric, figures, earlier, later)
    };
    let metrics = patient.judged.metrics.iter();
    let mut judged = JudgedConfig {
        metrics: metrics.map(|(metric, figures)| (*metric, part(*metric, *figures))).collect(),
        tripped: if let Cause::Fall(metric) = own.cause { Some(metric) } else { None },
        ..patient.judged.clone()
    };
    // They are about the newest fall.
    if next.is_some() {
        judged.notes.clear();
    }
    judged
}

fn without(metric: Metric, figures: JudgedMetric, earlier: f64, later: f64) -> JudgedMetric {
    let rest = |pct: f64| pct + (1.0 + pct / 100.0) * change_pct(metric, -earlier - later);
    JudgedMetric {
        value: figures.value * value_at(metric, -later),
        baseline: figures.baseline.map(|baseline| baseline * value_at(metric, earlier)),
        change_pct: figures.change_pct.map(rest),
        interval_pct: figures.interval_pct.map(|(low, high)| (rest(low), rest(high))),
        ..figures
    }
}
