//! What one config's recent points say about each way in which its level may have changed.

use super::change::Change;
use super::{Point, Track, WINDOW};
use crate::stats::noise::Noise;

/// One cause does not slow all configs alike: their losses scatter by this share of its size.
const UNEVENNESS: f64 = 0.15;
/// Spikes that a fresh engine start repeats, as a share of their usual rate.
const REPEATED_SPIKE: f64 = 0.25;
/// How far the noise of one run follows the roughness that its other configs show.
const ROUGHNESS: f64 = 0.7;
/// The mean gap between adjacent configs in a usual run, and the most that one gap counts, in
/// standard deviations. The usual run counts for this many gaps.
const USUAL_GAP: f64 = 0.85;
const WIDEST_GAP: f64 = 3.0;
const USUAL_GAPS: f64 = 3.0;

pub struct Witness {
    /// Of the level that the readings are taken from.
    level_variance: f64,
    /// How many runs that level rests on.
    pub support: usize,
    /// One for each run of the window.
    readings: [Option<Reading>; WINDOW],
}

/// A point, as a loss.
#[derive(Clone, Copy)]
pub struct Reading {
    loss: f64,
    starts: i32,
    variance: f64,
    spikes: Noise,
}

/// A likelihood over that of no change, and where the config would stand after the change.
#[derive(Clone, Copy)]
pub struct Testimony {
    pub ratio: f64,
    pub loss: f64,
}

/// How far the config truly is from its level.
#[derive(Clone, Copy, Default)]
struct Offset {
    mean: f64,
    variance: f64,
}

impl Reading {
    pub fn new(noise: Noise, point: &Point, loss: f64) -> Self {
        let again = REPEATED_SPIKE * noise.spike_rate;
        let spike_rate = noise.spike_rate * again.powi(point.starts.min(4) - 1);
        let spikes = Noise { spike_rate, ..noise };
        Self { loss, starts: point.starts, variance: point.variance(noise.scale), spikes }
    }

    /// As part of the core and as a spike, where the true loss is `mean` give or take `variance`.
    pub fn likelihoods(&self, mean: f64, variance: f64) -> (f64, f64) {
        let core = Noise { scale: (variance + self.variance).sqrt(), ..self.spikes };
        (core.core(self.loss - mean), self.spikes.spike(self.loss - mean))
    }
}

impl Witness {
    /// `None` if no run of the window measured it.
    pub fn new(track: &Track, window: &[usize]) -> Option<Self> {
        // A fall inside the window is evidence for its neighbours, as it was before it was listed.
        let before_fall = track.young_fall(window).map(|fall| &fall.from);
        let level = before_fall.unwrap_or(&track.level);
        let since_fall = before_fall.iter().flat_map(|_| &track.level.points);
        let mut readings = [None; WINDOW];
        for point in level.since(*window.first()?).chain(since_fall) {
            if let Ok(run) = window.binary_search(&point.run) {
                readings[run] = Some(Reading::new(track.noise, point, point.cost - level.centre));
            }
        }
        let level_variance = level.variance(track.noise.scale);
        readings.iter().any(Option::is_some).then_some(Self {
            level_variance,
            support: level.support,
            readings,
        })
    }

    pub fn losses(&self) -> impl Iterator<Item = f64> {
        self.readings.iter().flatten().map(|reading| reading.loss)
    }

    /// The loss in one run, and its variance if nothing changed.
    pub fn loss_in(&self, run: usize) -> Option<(f64, f64)> {
        self.readings[run].map(|reading| (reading.loss, reading.variance + self.level_variance))
    }

    /// How many engine starts saw the runs of `change`.
    pub fn starts(&self, change: &Change) -> i32 {
        self.readings[change.first..=change.last].iter().flatten().map(|one| one.starts).sum()
    }

    /// For each change, with its size multiplied by `gain`.
    pub fn testify(&self, changes: &[Change], gain: f64) -> impl Iterator<Item = Testimony> {
        let mut offset = Offset { mean: 0.0, variance: self.level_variance };
        let unchanged: [(Offset, f64); WINDOW] =
            std::array::from_fn(|run| (offset, self.see(run, &mut offset)));
        let mut ratio = 1.0;
        changes.iter().map(move |change| {
            if change.first == change.last {
                let ((before, _), size) = (unchanged[change.first], gain * change.size);
                let variance = before.variance + (UNEVENNESS * size).powi(2);
                (offset, ratio) = (Offset { mean: before.mean + size, variance }, 1.0);
            }
            ratio *= self.see(change.last, &mut offset) / unchanged[change.last].1;
            Testimony { ratio, loss: offset.mean }
        })
    }

    /// The likelihood of a run's reading. It moves `offset` as a Kalman filter would, as far as the
    /// reading is no spike.
    fn see(&self, run: usize, offset: &mut Offset) -> f64 {
        let Some(reading) = &self.readings[run] else { return 1.0 };
        let (core, spike) = reading.likelihoods(offset.mean, offset.variance);
        let gain = offset.variance / (offset.variance + reading.variance);
        let (trust, step) = (core / (core + spike), gain * (reading.loss - offset.mean));
        offset.mean += trust * step;
        offset.variance =
            offset.variance * (1.0 - trust * gain) + trust * (1.0 - trust) * step * step;
        core + spike
    }
}

/// Some runs are rougher than others. Gaps between adjacent configs show it whether or not a group
/// of them has changed, so each config's noise in `run` is scaled by the gaps between the others.
pub fn allow_for_roughness(
    witnesses: &mut [Option<Witness>],
    adjacent: &[(usize, usize)],
    run: usize,
) {
    let (mut count, mut total) = (USUAL_GAPS, USUAL_GAPS * USUAL_GAP);
    let mut own = vec![(0.0, 0.0); witnesses.len()];
    for &(one, other) in adjacent {
        let loss = |place: usize| witnesses[place].as_ref()?.loss_in(run);
        let Some((a, b)) = loss(one).zip(loss(other)) else { continue };
        let gap = ((a.0 - b.0).abs() / (a.1 + b.1).sqrt()).min(WIDEST_GAP);
        (count, total) = (count + 1.0, total + gap);
        for place in [one, other] {
            own[place] = (own[place].0 + 1.0, own[place].1 + gap);
        }
    }
    for (witness, (own_count, own_total)) in witnesses.iter_mut().zip(own) {
        if let Some(reading) = witness.as_mut().and_then(|witness| witness.readings[run].as_mut()) {
            let seen = (total - own_total) / (count - own_count) / USUAL_GAP;
            let factor = 1.0 - ROUGHNESS + ROUGHNESS * seen;
            reading.variance *= factor * factor;
            reading.spikes.scale *= factor;
        }
    }
}
