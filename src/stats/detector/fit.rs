//! Learns each config's noise from its own past and its neighbours', and how much they move as one.

use std::sync::LazyLock;

use itertools::Itertools;
use statrs::distribution::{ContinuousCDF, Normal, StudentsT};

use super::Track;
use super::level::MEMORY;
use crate::model::{Metric, Role};
use crate::stats::noise::{Noise, SPIKE_RATE};
use crate::stats::robust::median;
use crate::stats::scopes::Scopes;

/// No machine repeats itself better than this, whatever its numbers say.
const QUIETEST: f64 = 0.003;
/// What is assumed until runs show better: shared cores, where whole runs differ by 30%.
const ROUGH: f64 = 0.1;
/// How much wider both of those are for TTFT and tail latencies.
const LATENCY_WIDTH: f64 = 2.5;
/// The neighbours' noise counts for as much as this many runs of a config's own.
const NEIGHBOUR_RUNS: f64 = 5.0;
/// Likewise the usual rate of spikes.
const SPIKE_RUNS: f64 = 12.0;
/// Likewise the usual correlation between two configs of a run.
const CORRELATION_RUNS: f64 = 6.0;
const CORRELATION: f64 = 0.1;
/// Residuals count up to this many standard deviations.
const CLIP: f64 = 2.5;
/// With fewer configs, a shift of the whole run cannot be told from one config's spike.
const CROWD: usize = 3;
/// The tail that a scale learned from few runs is widened to cover.
const CAUTION: f64 = 0.995;

/// Student's quantile over the normal one, by degrees of freedom from one.
static WIDENING: LazyLock<Vec<f64>> = LazyLock::new(|| {
    let normal = Normal::standard().inverse_cdf(CAUTION);
    let student = |freedom| StudentsT::new(0.0, 1.0, freedom).expect("freedom is positive");
    (1..MEMORY).map(|freedom| student(freedom as f64).inverse_cdf(CAUTION) / normal).collect()
});

type Residuals = Vec<(usize, f64)>;

/// The noise of a config that nothing is known of.
pub fn unknown_noise(metric: Metric) -> Noise {
    Noise::new(ROUGH * width(metric))
}

fn width(metric: Metric) -> f64 {
    if metric.role() == Role::Latency { LATENCY_WIDTH } else { 1.0 }
}

/// Sets every track's centre and noise. Gives, for each scope, the correlation of its members.
pub fn fit(metric: Metric, tracks: &mut [Option<Track>], scopes: &Scopes) -> Vec<f64> {
    let (quietest, rough) = (QUIETEST * width(metric), ROUGH * width(metric));
    for track in tracks.iter_mut().flatten() {
        track.level.recentre(track.noise.scale);
    }
    let residuals =
        tracks.iter().map(|track| track.as_ref().map(Track::residuals).unwrap_or_default());
    let residuals = residuals.collect_vec();
    let runs = Runs::of(&residuals);
    let own = residuals.iter().map(|own| own_scale(own, quietest)).collect_vec();
    let around = neighbours_scales(&own, &residuals, scopes);
    let shift = runs.shared_shift();

    let mut scales = vec![rough; tracks.len()];
    let mut unproven = Vec::new();
    for (place, track) in tracks.iter_mut().enumerate() {
        let Some(track) = track else { continue };
        let freedom = residuals[place].len().saturating_sub(1) as f64;
        let trust = freedom / (freedom + NEIGHBOUR_RUNS);
        let scale = (trust * own[place].ln() + (1.0 - trust) * around[place].ln()).exp();
        let (shared, seen) = shift.unwrap_or((scale, residuals[place].len()));
        let widened = match seen.checked_sub(2) {
            Some(index) => shared.max(quietest / 2.0) * WIDENING[index.min(MEMORY - 2)],
            None => rough,
        };
        let cautious = widened.min(rough.max(shared)).max(scale * (1.0 + 0.5 / (freedom + 1.0)));
        unproven.push((1.0 - (scale / cautious).powi(2) - 0.25).max(0.0) / 0.75);
        scales[place] = scale;
        track.noise =
            Noise { scale: cautious, spike_rate: spike_rate(&residuals[place], cautious) };
    }
    // Noise that is only feared, not seen, may well strike all configs at once.
    let feared = median(unproven).unwrap_or(0.0);
    let scores = runs.scores(&scales);
    scopes.0.iter().map(|scope| correlation(&scores, &scope.members).max(feared)).collect()
}

/// A standard deviation in which far residuals count only up to [`CLIP`]. A residual that repeats
/// the one before is a copied number, and says nothing.
fn own_scale(residuals: &Residuals, quietest: f64) -> f64 {
    let sizes = residuals.iter().map(|(_, residual)| *residual).dedup().map(f64::abs).collect_vec();
    let Some(middle) = median(sizes.iter().copied()) else { return quietest };
    let limit = CLIP * (1.4826 * middle).max(quietest);
    let squares: f64 = sizes.iter().map(|size| size.min(limit).powi(2)).sum();
    (squares / sizes.len() as f64).sqrt().max(quietest)
}

/// For each config, the geometric mean of the others' scales. Those in a small scope with it count most.
fn neighbours_scales(own: &[f64], residuals: &[Residuals], scopes: &Scopes) -> Vec<f64> {
    let logs = own.iter().map(|scale| scale.ln()).collect_vec();
    let known = |place: usize| f64::from(u8::from(!residuals[place].is_empty()));
    let mut sums = vec![(0.0, 0.0); own.len()];
    for scope in &scopes.0 {
        let count: f64 = scope.members.iter().map(|&place| known(place)).sum();
        let total: f64 = scope.members.iter().map(|&place| known(place) * logs[place]).sum();
        let weight = (scope.members.len() as f64).powi(-2);
        for &place in &scope.members {
            sums[place].0 += weight * (total - known(place) * logs[place]);
            sums[place].1 += weight * (count - known(place));
        }
    }
    let mean = |((total, count), own): (&(f64, f64), &f64)| {
        if *count > 0.0 { (total / count).exp() } else { *own }
    };
    sums.iter().zip(own).map(mean).collect()
}

fn spike_rate(residuals: &Residuals, scale: f64) -> f64 {
    let usual = Noise::new(scale);
    let spikes: f64 = residuals
        .iter()
        .map(|(_, residual)| usual.spike(*residual) / usual.density(*residual))
        .sum();
    (spikes + SPIKE_RUNS * SPIKE_RATE) / (residuals.len() as f64 + SPIKE_RUNS)
}

/// Residuals as a row for each run and a column for each config.
struct Runs(Vec<Vec<Option<f64>>>);

impl Runs {
    fn of(residuals: &[Residuals]) -> Self {
        let runs = residuals.iter().flatten().map(|(run, _)| *run).sorted_unstable().dedup();
        let runs = runs.collect_vec();
        let mut rows = vec![vec![None; residuals.len()]; runs.len()];
        for (place, own) in residuals.iter().enumerate() {
            for (run, residual) in own {
                rows[runs.partition_point(|earlier| earlier < run)][place] = Some(*residual);
            }
        }
        Self(rows)
    }

    /// The standard deviation of whole runs, and over how many. Nothing is clipped: a machine that
    /// once slowed everything will again.
    fn shared_shift(&self) -> Option<(f64, usize)> {
        let shifts = self.0.iter().filter(|row| row.iter().flatten().count() >= CROWD);
        let shifts = shifts.filter_map(|row| median(row.iter().flatten().copied())).collect_vec();
        let squares: f64 = shifts.iter().map(|shift| shift * shift).sum();
        (shifts.len() > 1).then(|| ((squares / shifts.len() as f64).sqrt(), shifts.len()))
    }

    fn scores(&self, scales: &[f64]) -> Self {
        let score = |(residual, scale): (&Option<f64>, &f64)| {
            residual.map(|residual| (residual / scale).clamp(-CLIP, CLIP))
        };
        Self(self.0.iter().map(|row| row.iter().zip(scales).map(score).collect()).collect())
    }
}

/// The mean correlation between two of `members` in one run.
fn correlation(scores: &Runs, members: &[usize]) -> f64 {
    let (mut products, mut most, mut runs) = (0.0, 0.0, 0.0);
    for row in &scores.0 {
        let (count, sum, squares) = members
            .iter()
            .filter_map(|&place| row[place])
            .fold((0.0, 0.0, 0.0), |(count, sum, squares), z| {
                (count + 1.0, sum + z, squares + z * z)
            });
        if count > 1.0 {
            products += sum * sum - squares;
            most += (count - 1.0) * squares;
            runs += 1.0;
        }
    }
    let seen = if most > 0.0 { (products / most).max(0.0) } else { 0.0 };
    (runs * seen + CORRELATION_RUNS * CORRELATION) / (runs + CORRELATION_RUNS)
}
