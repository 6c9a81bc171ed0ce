//! Sides that are meant to differ, such as backends or models: how they stand, and which rows
//! break the pattern of the rest.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Serialize;

use super::matching::{Grid, costs, headline};
use super::means;
use super::verdicts::listed;
use crate::model::Config;
use crate::stats::loss::loss;
use crate::stats::robust::{median, robust_scale};
use crate::stats::{JudgedConfig, JudgedMetric, Verdict};

/// Fewer rows than this have no pattern.
const FEWEST_ROWS: usize = 4;
/// A row breaks the pattern from this many standard deviations of its side's rows, and a tenth.
const DEVIATIONS: f64 = 4.0;
const LEAST_BREAK: f64 = 0.1;

/// A side's speed as a multiple of the first side's, over the rows that both have.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Standing {
    pub side: String,
    pub rows: usize,
    pub median: f64,
    pub range: (f64, f64),
}

/// A row that is far slower, against the other sides, than its side usually is.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PatternBreak {
    pub side: String,
    pub config: Config,
    /// As multiples of the other sides' speed.
    pub speed: f64,
    pub usual_speed: f64,
}

pub fn standings(grid: &Grid) -> Vec<Standing> {
    let mut speeds: BTreeMap<usize, Vec<f64>> = BTreeMap::new();
    for costs in grid.rows.values().map(costs) {
        let Some(first) = costs.get(&0) else { continue };
        for (side, cost) in costs.iter().skip(1) {
            speeds.entry(*side).or_default().push((first - cost).exp());
        }
    }
    let standing = |(side, speeds): (usize, Vec<f64>)| {
        Some(Standing {
            side: grid.sides[side].name.clone(),
            rows: speeds.len(),
            range: speeds.iter().copied().minmax().into_option()?,
            median: median(speeds)?,
        })
    };
    speeds.into_iter().filter_map(standing).collect()
}

/// Each result's baseline is the median of the other sides. Being slower than they are is no
/// regression, so the worst verdict is `suspect`.
pub fn judge(grid: &Grid) -> (Vec<JudgedConfig>, Vec<PatternBreak>) {
    let mut configs = Vec::new();
    let mut losses: BTreeMap<usize, Vec<(usize, f64)>> = BTreeMap::new();
    for row in grid.rows.values() {
        let metric = headline(row);
        let values = row.iter().filter_map(|(side, it)| Some((*side, *means(it).get(&metric?)?)));
        let values = values.sorted_by(|a, b| a.1.total_cmp(&b.1)).collect_vec();
        let ranks: BTreeMap<_, _> =
            values.iter().enumerate().map(|(rank, it)| (it.0, rank)).collect();
        for (side, result) in row {
            let mut judged = listed(result, Verdict::New);
            match metric.zip(ranks.get(side)).filter(|_| values.len() > 1) {
                Some((metric, &rank)) => {
                    let (value, others) = (values[rank].1, median_without(&values, rank));
                    judged.verdict = Verdict::Ok;
                    judged.metrics.insert(metric, JudgedMetric::beside(value, others));
                    let loss = loss(metric, others, value);
                    losses.entry(*side).or_default().push((configs.len(), loss));
                }
                None if judged.failure.is_none() => {
                    judged.notes.push("no other side has it".into())
                }
                None => {}
            }
            configs.push(judged);
        }
    }
    let mut breaks = Vec::new();
    for (side, rows) in losses {
        let Some((usual, limit)) = pattern(&rows.iter().map(|(_, loss)| *loss).collect_vec())
        else {
            continue;
        };
        for (at, loss) in rows.into_iter().filter(|(_, loss)| *loss > limit) {
            let judged = &mut configs[at];
            judged.verdict = Verdict::Suspect;
            judged.tripped =
                judged.metrics.iter().find(|(_, it)| it.baseline.is_some()).map(|it| *it.0);
            judged.notes.push("it breaks the pattern of its side".into());
            breaks.push(PatternBreak {
                side: grid.sides[side].name.clone(),
                config: judged.config.clone(),
                speed: (-loss).exp(),
                usual_speed: (-usual).exp(),
            });
        }
    }
    breaks.sort_by(|a, b| (a.speed / a.usual_speed).total_cmp(&(b.speed / b.usual_speed)));
    (configs, breaks)
}

/// A side's usual loss against the others, and the most that fits the pattern.
fn pattern(losses: &[f64]) -> Option<(f64, f64)> {
    let usual = median(losses.iter().copied()).filter(|_| losses.len() >= FEWEST_ROWS)?;
    Some((usual, usual + LEAST_BREAK.max(DEVIATIONS * robust_scale(losses)?)))
}

/// The median of `sorted` values without the one at `rank`.
fn median_without(sorted: &[(usize, f64)], rank: usize) -> f64 {
    let other = |at: usize| sorted[at + usize::from(at >= rank)].1;
    let others = sorted.len() - 1;
    other((others - 1) / 2).midpoint(other(others / 2))
}
