//! How far two measurements of an unchanged config lie apart, with no history to ask.
//!
//! All spreads are standard deviations on the scale of losses.

use std::f64::consts::SQRT_2;

use itertools::Itertools;
use serde::Serialize;
use statrs::distribution::{ContinuousCDF, Normal, StudentsT};
use statrs::statistics::Statistics;

use crate::model::{Config, ConfigResult, Metric, Role, dimension};
use crate::stats::robust::median;

/// Between runs, where nothing is known: above the 0.4% to 2% of ATOM's nightly, as it must
/// cover that nightly's slow spikes too.
const UNKNOWN: f64 = 0.03;
/// Between runs, on top of a known scatter. Repeats within one process share its clocks, memory
/// layout and warmth, so they do not show this.
const BETWEEN_RUNS: f64 = 0.015;
/// The same on a CPU, which is shared with all else that the machine does. Four runs of one
/// llama-bench build scattered by 2% in one test and by 7% in the other.
const BETWEEN_RUNS_ON_CPU: f64 = 0.05;
/// However quiet a table looks.
const LEAST: f64 = 0.007;
/// A table scatters no more than this from noise alone.
const MOST: f64 = 0.08;
/// Fewer unchanged rows than this say too little of the noise.
const FEWEST_IN_BULK: usize = 8;
/// So many of the bulk's largest changes count as the next largest. Or a loss that grows from row
/// to row, as with depth, would widen the bulk step by step until it hid in it.
const CAPPED: usize = 2;
/// A quarter of normal draws lie within this many standard deviations of zero.
const LOWER_QUARTILE: f64 = 0.319;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum NoiseSource {
    /// The scatter of the table's unchanged rows.
    Bulk,
    /// Several results of one config.
    Runs,
    /// The samples or the ± of one process.
    Repeats,
    Default,
}

/// The noise that the rows of a comparison were judged against.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct NoiseEstimate {
    pub source: NoiseSource,
    pub metric: Metric,
    pub rows: usize,
    /// Of the median row: one standard deviation of one measurement, and the least loss listed.
    pub noise_pct: f64,
    pub threshold_pct: f64,
}

/// How much noisier than throughput a metric is taken to be.
fn width(metric: Metric) -> f64 {
    match (metric, metric.role()) {
        (_, Role::Lead) => 1.0,
        (Metric::MeanTtft, _) => 5.0,
        _ => 8.0,
    }
}

/// What one result tells of its own noise.
#[derive(Clone, Copy)]
pub struct Scatter {
    /// Of one measurement.
    shown: f64,
    runs: f64,
    source: NoiseSource,
}

impl Scatter {
    pub fn of(result: &ConfigResult, metric: Metric) -> Self {
        let measurements = result.outcome.measurements();
        let values = measurements.iter().filter_map(|it| it.metrics.get(&metric)).collect_vec();
        let spreads = measurements.iter().filter_map(|it| it.spread).filter(|it| it.repeats > 1);
        let within = median(spreads.map(|spread| spread.relative_sd));
        let between = (values.len() > 1).then(|| values.iter().map(|value| value.ln()).std_dev());
        let source = match (values.len(), within) {
            (3.., _) => NoiseSource::Runs,
            (_, Some(_)) => NoiseSource::Repeats,
            _ => NoiseSource::Default,
        };
        let shown = between.unwrap_or(0.0).max(within.unwrap_or(0.0));
        Self { shown: shown.hypot(rounding(*values[0])), runs: values.len() as f64, source }
    }

    /// Of the result's mean, given the noise between runs that it cannot show.
    fn error(self, unseen: f64) -> f64 {
        self.shown.hypot(unseen) / self.runs.sqrt()
    }
}

/// Tables print two decimals, which for `0.14` is most of the noise.
fn rounding(value: f64) -> f64 {
    let hundredths = value * 100.0;
    if (hundredths - hundredths.round()).abs() < 1e-6 {
        1.0 / (hundredths * 12f64.sqrt())
    } else {
        0.0
    }
}

/// The noise of one metric across a table.
pub struct TableNoise {
    width: f64,
    between_runs: f64,
    spikes: bool,
    bulk: Option<Bulk>,
}

struct Bulk {
    /// Of the difference between the sides.
    spread: f64,
    rows: usize,
}

impl TableNoise {
    /// `chance` is that of listing an unchanged row. With no `losses`, the table is not asked.
    pub fn of(metric: Metric, configs: &[&Config], losses: &[f64], chance: f64) -> Self {
        let width = width(metric);
        let is_on_cpu = |config: &&Config| {
            config.text(dimension::BACKEND).is_some_and(|it| ["CPU", "BLAS"].contains(&it))
        };
        Self {
            width,
            between_runs: if configs.iter().all(is_on_cpu) {
                BETWEEN_RUNS_ON_CPU
            } else {
                BETWEEN_RUNS
            },
            spikes: matches!(metric, Metric::OutputThroughput | Metric::MeanTpot)
                || metric.role() == Role::Latency,
            bulk: Bulk::of(losses, width, chance),
        }
    }

    /// The standard error of a row's change, and what it rests on.
    pub fn error(&self, sides: [Scatter; 2]) -> (f64, NoiseSource) {
        let Some(bulk) = &self.bulk else {
            return (self.error_without_bulk(sides), sides[0].source.max(sides[1].source));
        };
        let [base, head] = sides.map(|side| side.error(self.width * LEAST));
        let (own, source) = (base.hypot(head), sides[0].source.min(sides[1].source));
        let is_own = own > bulk.spread && source != NoiseSource::Default;
        (own.max(bulk.spread), if is_own { source } else { NoiseSource::Bulk })
    }

    /// The error that a row must beat with no neighbour's help. One serving config can spike in
    /// a sweep that is otherwise quiet, so there a quiet bulk is no assurance.
    pub fn lone_error(&self, sides: [Scatter; 2]) -> f64 {
        let error = self.error(sides).0;
        if self.spikes { error.max(self.error_without_bulk(sides)) } else { error }
    }

    fn error_without_bulk(&self, sides: [Scatter; 2]) -> f64 {
        let [base, head] = sides.map(|side| {
            let least = if side.source == NoiseSource::Default { UNKNOWN } else { 0.0 };
            side.error(self.width * self.between_runs.max(least))
        });
        base.hypot(head)
    }

    /// The standard error of the median change of `rows` rows. They also move together, as a whole
    /// run can be a little fast or slow, and no number of rows averages that out.
    pub fn pooled_error(&self, error: f64, rows: usize) -> f64 {
        let median_of_normals = 1.25 * error / (rows as f64).sqrt();
        median_of_normals.hypot(self.width * self.between_runs)
    }

    /// How many standard errors noise exceeds with `chance`.
    pub fn critical(&self, chance: f64) -> f64 {
        critical(chance, self.bulk.as_ref().map(|bulk| bulk.rows))
    }
}

/// Student's t where the noise was estimated from so many rows.
pub fn critical(chance: f64, rows: Option<usize>) -> f64 {
    let student = rows.and_then(|rows| StudentsT::new(0.0, 1.0, rows.min(1000) as f64).ok());
    student.map_or(Normal::standard().inverse_cdf(1.0 - chance), |it| it.inverse_cdf(1.0 - chance))
}

impl Bulk {
    /// Grows from the quarter of rows nearest to no change, taking in every row that the noise so
    /// far would not list. Its spread is a root mean square, so that a long tail widens it.
    fn of(losses: &[f64], width: f64, chance: f64) -> Option<Self> {
        let sorted =
            losses.iter().copied().sorted_by(|a, b| a.abs().total_cmp(&b.abs())).collect_vec();
        let reach = critical(chance, None);
        let least = width * LEAST * SQRT_2;
        let mut spread = least.max(sorted.get(sorted.len() / 4)?.abs() / LOWER_QUARTILE);
        let mut bulk: &[f64] = &[];
        loop {
            let within = &sorted[..sorted.partition_point(|loss| loss.abs() <= reach * spread)];
            if within.len() == bulk.len() || within.is_empty() {
                break;
            }
            bulk = within;
            let cap = bulk[bulk.len().saturating_sub(CAPPED + 1)].abs();
            spread = least.max(bulk.iter().map(|loss| loss.abs().min(cap)).quadratic_mean());
        }
        // Rows that mostly moved one way are a change, not noise.
        let centre = median(bulk.iter().copied())?.abs();
        let is_centred = centre <= (width * BETWEEN_RUNS * SQRT_2).max(spread / 3.0);
        let is_noise =
            is_centred && spread <= width * MOST * SQRT_2 && bulk.len() >= FEWEST_IN_BULK;
        is_noise.then_some(Self { spread, rows: bulk.len() })
    }
}
