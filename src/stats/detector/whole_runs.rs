//! The noise that moves all configs of a run together, such as a busy host's.

use std::sync::LazyLock;

use itertools::Itertools;
use statrs::distribution::{ContinuousCDF, Normal, StudentsT};

use super::CROWD;
use super::fit::Residuals;
use super::level::MEMORY;
use crate::stats::robust::median;

/// The tail that the scale is widened to cover, while it rests on few runs.
const CAUTION: f64 = 0.995;
/// Makes up for leaving out the largest eighth of normal steps.
const TRIMMING: f64 = 1.3;
/// The variance of a median of spiky values, over that of a mean of normal ones.
const MEDIAN_VARIANCE: f64 = 2.0;
/// It takes this many runs and configs to tell the two kinds of noise apart.
const FEW_RUNS: usize = 6;
const MANY_CONFIGS: usize = 8;

/// Student's quantile over the normal one, by degrees of freedom from one.
static WIDENING: LazyLock<Vec<f64>> = LazyLock::new(|| {
    let normal = Normal::standard().inverse_cdf(CAUTION);
    let student = |freedom| StudentsT::new(0.0, 1.0, freedom).expect("freedom is positive");
    (1..MEMORY).map(|freedom| student(freedom as f64).inverse_cdf(CAUTION) / normal).collect()
});

#[derive(Clone, Copy)]
pub struct WholeRuns {
    /// A standard deviation, and how many runs it rests on.
    pub scale: f64,
    pub runs: usize,
}

impl WholeRuns {
    /// From the steps between runs, so that a change of level counts once. Only the largest eighth
    /// is left out: a machine that has slowed everything now and then will again.
    pub fn of(residuals: &[Residuals], scales: &[f64]) -> Option<Self> {
        let (shifts, configs) = shifts(residuals);
        let squares = shifts.iter().tuple_windows().map(|(a, b)| (a - b).powi(2) / 2.0);
        let squares = squares.sorted_by(f64::total_cmp).collect_vec();
        let kept = &squares[..squares.len() - (squares.len() + 2) / 8];
        let trimming = if kept.len() < squares.len() { TRIMMING * TRIMMING } else { 1.0 };
        let seen = trimming * kept.iter().sum::<f64>() / kept.len() as f64;

        // Part of what is seen is only the configs' own noise, not quite averaged away.
        let own = scales.len() as f64 / scales.iter().map(|scale| scale.recip()).sum::<f64>();
        let leak = if shifts.len() < FEW_RUNS || configs < MANY_CONFIGS {
            0.0
        } else {
            MEDIAN_VARIANCE / configs as f64
        };
        let variance = seen.min((seen - leak * own * own).max(0.0) / (1.0 - leak));
        (!kept.is_empty()).then_some(Self { scale: variance.sqrt(), runs: shifts.len() })
    }

    /// Wide enough for what so few runs could hide, where `rough` is the worst that is feared.
    pub fn cautious_scale(self, rough: f64) -> f64 {
        let Some(freedom) = self.runs.checked_sub(2) else { return rough };
        let trust = self.runs as f64 / (self.runs + FEW_RUNS) as f64;
        let most = rough + trust * (self.scale - rough).max(0.0);
        most.min(self.scale * WIDENING[freedom.min(MEMORY - 2)])
    }
}

/// The median residual of each run that had most of the sweep, and how many configs that is.
fn shifts(residuals: &[Residuals]) -> (Vec<f64>, usize) {
    let mut runs: Vec<(usize, Vec<f64>)> = Vec::new();
    for (run, residual) in residuals.iter().flatten() {
        let place = runs.binary_search_by_key(run, |(run, _)| *run).unwrap_or_else(|place| {
            runs.insert(place, (*run, Vec::with_capacity(residuals.len())));
            place
        });
        runs[place].1.push(*residual);
    }
    let configs = runs.iter().map(|(_, run)| run.len()).max().unwrap_or(0);
    let full = runs.into_iter().filter(|(_, run)| run.len() >= CROWD.max(2 * configs / 3));
    (full.filter_map(|(_, run)| median(run)).collect(), configs)
}
