//! Learns each config's noise from its own past and its neighbours'.

use std::f64::consts::FRAC_1_SQRT_2;

use itertools::{Itertools, izip};

use super::whole_runs::WholeRuns;
use super::{Layout, Track};
use crate::model::{Metric, Role};
use crate::stats::noise::{Noise, SPIKE_RATE, SPIKE_WIDTH};
use crate::stats::robust::{MAD_TO_SD, median};

/// No machine repeats itself better than this, whatever its numbers say.
const QUIETEST: f64 = 0.003;
/// What is assumed until runs show better: shared cores, where whole runs differ by 30%.
const ROUGH: f64 = 0.1;
/// How much wider both of those are for TTFT and tail latencies.
const LATENCY_WIDTH: f64 = 2.5;
/// The neighbours' noise counts for as much as this many runs of a config's own.
const NEIGHBOUR_RUNS: f64 = 3.0;
/// Likewise the sweep's rate of spikes for a config's, and the usual rate for a sweep's.
const SPIKE_RUNS: f64 = 24.0;
const SWEEP_SPIKE_RUNS: f64 = 1000.0;
/// Residuals count up to this many standard deviations.
const CLIP: f64 = 2.5;
/// A scale from `n` runs is as often too small as too large, and too small costs more: it is widened
/// by this over `n`.
const YOUTH: f64 = 1.5;
/// Steps measure noise less surely than residuals do, so they stand only when this much smaller.
const STEP_ALLOWANCE: f64 = 1.4;

/// Each with its run, oldest first.
pub type Residuals = Vec<(usize, f64)>;

/// The standard deviation that is assumed where nothing is known.
pub fn roughest(metric: Metric) -> f64 {
    ROUGH * width(metric)
}

fn width(metric: Metric) -> f64 {
    if metric.role() == Role::Latency { LATENCY_WIDTH } else { 1.0 }
}

/// Sets every track's centre and noise.
pub fn fit(metric: Metric, tracks: &mut [Option<Track>], layout: &Layout) {
    let (quietest, rough) = (QUIETEST * width(metric), roughest(metric));
    tracks.iter_mut().flatten().for_each(|track| track.level.recentre(track.noise.scale));
    let residuals = tracks.iter().map(|track| track.as_ref().map_or(Vec::new(), Track::residuals));
    let residuals = residuals.collect_vec();
    let scales = scales(&residuals, layout, metric);
    let whole_runs = WholeRuns::of(&residuals, &scales);
    for (track, own, scale) in izip!(&mut *tracks, &residuals, scales) {
        // A regressed config has no fresh residuals, and its neighbours' may be tainted.
        let Some(track) = track.as_mut().filter(|track| track.falls.is_empty()) else { continue };
        let WholeRuns { scale: shared, runs } =
            whole_runs.unwrap_or(WholeRuns { scale, runs: own.len() });
        let shared = WholeRuns { scale: shared.max(quietest / 2.0), runs: runs.min(own.len()) };
        track.shared_scale = shared.cautious_scale(rough);
        let widened = scale * (1.0 + YOUTH / own.len().max(1) as f64);
        track.noise.scale = widened.min(rough.max(scale)).max(track.shared_scale);
    }
    set_spike_rates(tracks, &residuals);
    set_worst_spikes(tracks, &residuals, layout);
}

/// Each config's own, drawn toward those of the configs near it.
fn scales(residuals: &[Residuals], layout: &Layout, metric: Metric) -> Vec<f64> {
    let quietest = QUIETEST * width(metric);
    let logs = residuals.iter().map(|own| Some(own_scale(own, metric)?.ln())).collect_vec();
    let (count, total) =
        logs.iter().flatten().fold((0.0, 0.0), |(count, sum), log| (count + 1.0, sum + log));
    // The sweep as a whole counts as one more neighbour.
    let mut around =
        vec![(1.0, if count > 0.0 { total / count } else { quietest.ln() }); logs.len()];
    for (place, other) in layout.adjacent.iter().flat_map(|&(a, b)| [(a, b), (b, a)]) {
        if let Some(log) = logs[other] {
            around[place] = (around[place].0 + 1.0, around[place].1 + log);
        }
    }
    let scale = |(own, log, (count, total)): (&Residuals, &Option<f64>, (f64, f64))| {
        let freedom = own.len().saturating_sub(1) as f64;
        let weighted = freedom * log.unwrap_or(0.0) + NEIGHBOUR_RUNS * total / count;
        (weighted / (freedom + NEIGHBOUR_RUNS)).exp()
    };
    izip!(residuals, &logs, around).map(scale).collect()
}

/// From the residuals, unless the steps between them are far smaller, as when the level has moved
/// unnoticed. A residual that repeats the one before is a copied number, and says nothing.
fn own_scale(residuals: &Residuals, metric: Metric) -> Option<f64> {
    let quietest = QUIETEST * width(metric);
    let fresh = residuals.iter().map(|(_, residual)| *residual).dedup().collect_vec();
    let scale = clipped_scale(&fresh, quietest)?;
    // Latencies flip between modes that last, and that is their noise.
    if metric.role() == Role::Latency {
        return Some(scale);
    }
    let steps = fresh.iter().tuple_windows().map(|(a, b)| (a - b) * FRAC_1_SQRT_2).collect_vec();
    Some(clipped_scale(&steps, quietest).map_or(scale, |steps| scale.min(STEP_ALLOWANCE * steps)))
}

/// A root mean square in which far values count only up to [`CLIP`].
fn clipped_scale(values: &[f64], quietest: f64) -> Option<f64> {
    let sizes = values.iter().map(|value| value.abs());
    let limit = CLIP * (MAD_TO_SD * median(sizes.clone())?).max(quietest);
    let squares: f64 = sizes.map(|size| size.min(limit).powi(2)).sum();
    Some((squares / values.len() as f64).sqrt().max(quietest))
}

fn set_spike_rates(tracks: &mut [Option<Track>], residuals: &[Residuals]) {
    // Half of all spikes are beyond the typical one, where the core has died out.
    let spikes = |(track, own): (&Option<Track>, &Residuals)| {
        let far = track.as_ref().map_or(0.0, |track| SPIKE_WIDTH * track.noise.scale);
        2.0 * own.iter().filter(|(_, residual)| *residual > far).count() as f64
    };
    let spikes = tracks.iter().zip(residuals).map(spikes).collect_vec();
    let rate = |spikes: f64, runs: usize, usual: f64, weight: f64| {
        (spikes + weight * usual) / (runs as f64 + weight)
    };
    let in_sweep = rate(
        spikes.iter().sum(),
        residuals.iter().map(Vec::len).sum(),
        SPIKE_RATE,
        SWEEP_SPIKE_RUNS,
    );
    for (track, own, spikes) in izip!(tracks, residuals, spikes) {
        if let Some(track) = track {
            track.noise = Noise {
                spike_rate: rate(spikes, own.len(), in_sweep, SPIKE_RUNS).min(0.5),
                ..track.noise
            };
        }
    }
}

fn set_worst_spikes(tracks: &mut [Option<Track>], residuals: &[Residuals], layout: &Layout) {
    let worst = |own: &Residuals| own.iter().map(|(_, residual)| *residual).fold(0.0, f64::max);
    let own = residuals.iter().map(worst).collect_vec();
    let mut near = own.clone();
    for &(a, b) in &layout.adjacent {
        (near[a], near[b]) = (near[a].max(own[b]), near[b].max(own[a]));
    }
    for (track, near) in tracks.iter_mut().zip(near) {
        if let Some(track) = track {
            track.worst_spike = near;
        }
    }
}
