//! What one config's recent points say about each way in which its level may have changed.

use super::{Point, Track};
use crate::stats::noise::Noise;

/// One cause does not slow all configs alike: their losses scatter by this share of its size.
const UNEVENNESS: f64 = 0.2;

/// A shift by `size` over the window's runs `first` to `last`.
#[derive(Clone, Copy, Debug)]
pub struct Change {
    pub size: f64,
    pub first: usize,
    pub last: usize,
}

pub struct Witness {
    noise: Noise,
    start: Offset,
    centre: f64,
    /// One for each run of the window.
    points: Vec<Option<Point>>,
}

/// A likelihood over that of no change, and where the config would stand after the change.
#[derive(Clone, Copy)]
pub struct Testimony {
    pub ratio: f64,
    pub loss: f64,
}

/// How far the config truly is from its centre.
#[derive(Clone, Copy)]
struct Offset {
    mean: f64,
    variance: f64,
}

impl Witness {
    pub fn new(track: &Track, window: &[usize]) -> Self {
        let level = &track.level;
        let at = |run: &usize| level.since(*run).next().filter(|point| point.run == *run).copied();
        Self {
            noise: track.noise,
            start: Offset { mean: 0.0, variance: level.variance(track.noise.scale) },
            centre: level.centre,
            points: window.iter().map(at).collect(),
        }
    }

    pub fn residuals(&self) -> impl Iterator<Item = f64> {
        self.points.iter().flatten().map(|point| point.cost - self.centre)
    }

    /// How many engine starts saw the runs of `change`.
    pub fn starts(&self, change: Change) -> i32 {
        self.points[change.first..=change.last].iter().flatten().map(|point| point.starts).sum()
    }

    /// `changes` with one size and first run follow each other, shortest first.
    pub fn testify(&self, changes: &[Change]) -> Vec<Testimony> {
        let mut offset = self.start;
        let unchanged: Vec<(Offset, f64)> =
            (0..self.points.len()).map(|run| (offset, self.see(run, &mut offset))).collect();
        let mut ratio = 1.0;
        let testimony = |change: &Change| {
            if change.first == change.last {
                let (before, _) = unchanged[change.first];
                let variance = before.variance + (UNEVENNESS * change.size).powi(2);
                (offset, ratio) = (Offset { mean: before.mean + change.size, variance }, 1.0);
            }
            ratio *= self.see(change.last, &mut offset) / unchanged[change.last].1;
            Testimony { ratio, loss: offset.mean }
        };
        changes.iter().map(testimony).collect()
    }

    /// The likelihood of a run's point. It moves `offset` as a Kalman filter would, as far as the
    /// point is no spike.
    fn see(&self, run: usize, offset: &mut Offset) -> f64 {
        let Some(point) = &self.points[run] else { return 1.0 };
        let residual = point.cost - self.centre - offset.mean;
        let (core, spike) = likelihoods(self.noise, point, residual, offset.variance);
        let gain = offset.variance / (offset.variance + point.variance(self.noise.scale));
        let trust = core / (core + spike);
        offset.mean += trust * gain * residual;
        offset.variance *= 1.0 - trust * gain;
        offset.variance += trust * (1.0 - trust) * (gain * residual).powi(2);
        core + spike
    }
}

/// Of a point `residual` away from a level that is known to within `variance`: as part of the core,
/// and as a spike, which would have had to strike each of its engine starts.
pub fn likelihoods(noise: Noise, point: &Point, residual: f64, variance: f64) -> (f64, f64) {
    let spike_rate = noise.spike_rate * (noise.spike_rate / 4.0).powi(point.starts.min(4) - 1);
    let core = Noise { scale: (variance + point.variance(noise.scale)).sqrt(), spike_rate };
    (core.core(residual), Noise { spike_rate, ..noise }.spike(residual))
}
