//! Judged configs as every report shows them: a summary, a table, explanations and failures.

mod dimensions;
mod recent;
mod remarks;
mod table;

pub use dimensions::Dimensions;
pub use recent::Recent;
pub use remarks::{explanations, failures, gates};
pub use table::{table, table_with};

use super::figures::{change, count};
use super::{Line, Span};
use crate::model::Better;
use crate::stats::JudgedConfig;

/// By how much the telling metric got worse, in percent. Negative for a gain.
pub fn loss_pct(judged: &JudgedConfig) -> Option<f64> {
    let (metric, figures) = judged.telling()?;
    let change = figures.change_pct?;
    Some(if metric.better() == Better::Higher { -change } else { change })
}

/// By verdict, and within one by the size of the change. Unchanged configs keep a sweep's order.
pub fn worst_first<'a>(
    configs: impl IntoIterator<Item = &'a JudgedConfig>,
) -> Vec<&'a JudgedConfig> {
    let size = |judged: &JudgedConfig| judged.tripped.and(loss_pct(judged)).map_or(0.0, f64::abs);
    let mut sorted = Vec::from_iter(configs);
    sorted.sort_by(|a, b| {
        let by_size = a.verdict.cmp(&b.verdict).then_with(|| size(b).total_cmp(&size(a)));
        by_size.then_with(|| a.config.cmp(&b.config))
    });
    sorted
}

/// `316 configs: 3 regressed (throughput up to -17.6%), 1 suspect, 312 ok`.
pub fn tally<'a>(configs: impl IntoIterator<Item = &'a JudgedConfig>) -> Line {
    let sorted = worst_first(configs);
    if sorted.is_empty() {
        return "No config was measured".into();
    }
    let groups = sorted.chunk_by(|a, b| a.verdict == b.verdict).map(|group| {
        let (first, verdict) = (group[0], group[0].verdict);
        let line = Line::from(Span::Toned(verdict, format!("{} {verdict}", group.len())));
        match first.tripped.and(first.telling()).map(|(metric, it)| (metric, it.change_pct)) {
            Some((metric, Some(pct))) if group.len() > 1 => {
                line.text(format!(" ({metric} up to {})", change(pct)))
            }
            Some((metric, Some(pct))) => line.text(format!(" ({metric} {})", change(pct))),
            _ => line,
        }
    });
    let total = Line::from(format!("{}: ", count(sorted.len(), "config")));
    total.then(Line::joined(groups, ", "))
}
