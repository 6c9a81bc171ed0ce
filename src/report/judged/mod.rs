//! Judged configs as every report shows them: a summary, a table, explanations and failures.

mod dimensions;
mod recent;
mod remarks;
mod table;

use itertools::Itertools;

pub use dimensions::Dimensions;
pub use recent::Recent;
pub use remarks::{explanations, failures, gates};
pub use table::{table, table_with};

use super::figures::{change, count};
use super::{Line, Span};
use crate::model::{Better, Metric, Role};
use crate::stats::JudgedConfig;

/// By how much the telling metric got worse, in percent. Negative for a gain.
pub fn loss_pct(judged: &JudgedConfig) -> Option<f64> {
    let (metric, figures) = judged.telling()?;
    let change = figures.change_pct?;
    Some(if metric.better() == Better::Higher { -change } else { change })
}

/// By verdict, then with speed before latency, then by the size of the change. Unchanged configs
/// keep a sweep's order.
pub fn worst_first<'a>(
    configs: impl IntoIterator<Item = &'a JudgedConfig>,
) -> Vec<&'a JudgedConfig> {
    let rank = |judged: &JudgedConfig| (judged.verdict, !is_speed(judged));
    // As a ratio, so that half the throughput weighs the same as twice the TPOT.
    let size =
        |judged: &JudgedConfig| moved(judged).map_or(0.0, |(_, pct)| (pct / 100.0).ln_1p().abs());
    let mut sorted = Vec::from_iter(configs);
    sorted.sort_by(|a, b| {
        let by_size = rank(a).cmp(&rank(b)).then_with(|| size(b).total_cmp(&size(a)));
        by_size.then_with(|| a.config.cmp(&b.config))
    });
    sorted
}

/// `316 configs: 3 regressed (throughput up to -17.6%), 1 suspect (TPOT +4.0%), 312 ok`.
pub fn tally<'a>(configs: impl IntoIterator<Item = &'a JudgedConfig>) -> Line {
    let sorted = worst_first(configs);
    if sorted.is_empty() {
        return "No config was measured".into();
    }
    let groups = sorted.chunk_by(|a, b| a.verdict == b.verdict).map(|group| {
        let verdict = group[0].verdict;
        let line = Line::from(Span::Toned(verdict, format!("{} {verdict}", group.len())));
        line.text(extent(group).map(|extent| format!(" ({extent})")).unwrap_or_default())
    });
    let total = Line::from(format!("{}: ", count(sorted.len(), "config")));
    total.then(Line::joined(groups, ", "))
}

/// The largest change in speed and in latency, and the gates that broke:
/// `throughput up to -17.6%, TTFT +108%, p99 ITL gate broken`.
pub fn extent(worst_first: &[&JudgedConfig]) -> Option<String> {
    let largest = |speed: bool| {
        let mut changes =
            worst_first.iter().filter(|it| is_speed(it) == speed).filter_map(|it| moved(it));
        let (metric, pct) = changes.next()?;
        let up_to = if changes.next().is_some() { " up to" } else { "" };
        Some(format!("{metric}{up_to} {}", change(pct)))
    };
    let gated = worst_first.iter().filter(|it| it.gate_alone).filter_map(|it| it.tripped);
    let gates = gated.unique().map(|metric| format!("{metric} gate broken"));
    let parts = [true, false].into_iter().filter_map(largest).chain(gates);
    parts.reduce(|all, part| all + ", " + &part)
}

/// The metric that tripped the verdict, and its change.
fn moved(judged: &JudgedConfig) -> Option<(Metric, f64)> {
    let metric = judged.tripped.filter(|_| !judged.gate_alone)?;
    Some((metric, judged.metrics.get(&metric)?.change_pct?))
}

fn is_speed(judged: &JudgedConfig) -> bool {
    judged.tripped.is_some_and(|metric| metric.role() == Role::Lead)
}
