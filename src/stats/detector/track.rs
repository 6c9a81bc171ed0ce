//! One metric of one config: its level now, and the levels that it fell from and still owes.

use super::Point;
use super::level::{Level, MEMORY};
use crate::model::Sensitivity;
use crate::stats::loss::Precision;
use crate::stats::noise::{Noise, listing_chance};

/// A further fall is an event of its own from this size, if it is also larger than the loss so far.
const SECOND_FALL: f64 = 0.1;
/// Standard deviations by which a loss must shrink to be called partly recovered.
const CLEARLY: f64 = 4.0;
/// Standard errors at which two runs of a lone config give even odds of a lasting loss.
const EVEN_ODDS: f64 = 5.3;
/// With no more runs than this, the noise is more assumed than seen.
const SHORT_HISTORY: usize = 4;

#[derive(Clone, Debug)]
pub struct Track {
    pub(super) level: Level,
    /// Oldest first. The first one fell from the baseline.
    pub falls: Vec<Fall>,
    pub noise: Noise,
    /// What the newest point showed.
    pub standing: Standing,
    /// The standard deviation of whole runs of its sweep, on the cautious side.
    pub(super) shared_scale: f64,
    /// The slowest that it or an adjacent config has been in the runs remembered, as a loss.
    pub(super) worst_spike: f64,
    /// Residuals from before the baseline last moved. They still tell of the noise.
    earlier: Vec<(usize, f64)>,
    /// The baseline at its best, which a slow creep would otherwise drag along.
    pub(super) best: Option<Level>,
}

#[derive(Clone, Debug)]
pub struct Fall {
    /// The first bad run.
    pub onset: usize,
    /// The largest loss that it has settled at.
    pub deepest: f64,
    /// Whether it built up too slowly to have one first bad run.
    pub crept: bool,
    /// The chance that it is over.
    pub chance_back: f64,
    /// Whether it rests only on the fall of another metric, and so ends with that.
    pub(super) follows: bool,
    pub(super) from: Level,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Standing {
    /// The cost that the point was held against, unless it was the first.
    pub baseline: Option<f64>,
    pub chance_worse: f64,
    pub suspect: bool,
    pub improved: bool,
    /// The first bad run of a fall that this point has just settled.
    pub fell_from: Option<usize>,
}

impl Track {
    pub(super) fn new(first: Point, noise: Noise) -> Self {
        let mut level = Level::of([first]);
        level.points[0] = first;
        let standing = Standing::default();
        Self {
            level,
            falls: Vec::new(),
            noise,
            standing,
            shared_scale: noise.scale,
            worst_spike: 0.0,
            earlier: Vec::new(),
            best: None,
        }
    }

    pub fn newest(&self) -> &Point {
        self.level.newest()
    }

    fn base(&self) -> &Level {
        self.falls.first().map_or(&self.level, |fall| &fall.from)
    }

    pub fn baseline(&self) -> f64 {
        self.base().centre
    }

    /// How many runs the baseline rests on, and the first of them.
    pub fn support(&self) -> (usize, usize) {
        (self.base().settled().len(), self.base().points[0].run)
    }

    /// Whether its noise is still more assumed than seen.
    pub fn is_young(&self) -> bool {
        self.earlier.len() + self.base().points.len() <= SHORT_HISTORY
    }

    /// Each fall with its loss now. One that another has followed stays at the level between them.
    pub fn losses(&self) -> impl Iterator<Item = (&Fall, f64)> {
        let below = self.falls.iter().skip(1).map(|next| next.from.centre);
        self.falls
            .iter()
            .zip(below.chain([self.newest().cost]))
            .map(|(fall, cost)| (fall, fall.loss_at(cost)))
    }

    /// Of the newest point's change from the baseline.
    pub fn precision(&self, sensitivity: Sensitivity, min_effect: f64) -> Precision {
        let scale = self.noise.scale;
        let level_variance = self.base().variance(scale);
        let chance = listing_chance(sensitivity);
        let errors = (EVEN_ODDS * EVEN_ODDS + 2.0 * (chance / (1.0 - chance)).ln()).sqrt();
        Precision {
            standard_error: (self.newest().variance(scale) + level_variance).sqrt(),
            noise: scale,
            threshold: min_effect.max(errors * (scale * scale / 2.0 + level_variance).sqrt()),
        }
    }

    /// Whether `loss` shows most of `fall` to be clearly won back.
    pub fn has_shrunk(&self, fall: &Fall, loss: f64) -> bool {
        loss < (fall.deepest / 2.0).min(fall.deepest - CLEARLY * self.noise.scale)
    }

    /// The latest fall, if it began within `window` and nothing has moved since.
    pub(super) fn young_fall(&self, window: &[usize]) -> Option<&Fall> {
        let fall = self.falls.last().filter(|fall| fall.onset == self.level.points[0].run)?;
        window.contains(&fall.onset).then_some(fall)
    }

    /// Of the newest point, from the present level.
    pub(super) fn newest_loss(&self) -> f64 {
        self.newest().cost - self.level.centre
    }

    /// By run, oldest first. Regressed runs are left out.
    pub(super) fn residuals(&self) -> Vec<(usize, f64)> {
        let mut all: Vec<_> = self.earlier.iter().copied().chain(self.base().residuals()).collect();
        all.drain(..all.len().saturating_sub(MEMORY));
        all
    }

    /// The points from the run `onset` on are worse, for good.
    pub(super) fn fall(&mut self, onset: usize, follows: bool) {
        let lower = self.level.split_off(onset);
        let mut from = std::mem::replace(&mut self.level, lower);
        from.recentre(self.noise.scale);
        let step = self.level.centre - from.centre;
        if self.falls.is_empty() || step > SECOND_FALL.max(from.centre - self.baseline()) {
            self.falls.push(Fall { follows, ..Fall::new(self.level.points[0].run, from) });
        }
    }

    /// The points from the run `onset` on are better, for good.
    pub(super) fn rise(&mut self, onset: usize) {
        let higher = self.level.split_off(onset);
        if self.falls.is_empty() {
            self.earlier = self.residuals();
            self.best = None;
        }
        self.level = higher;
    }

    /// The newest point is back where the latest fall began.
    pub(super) fn recover(&mut self) {
        let Some(fall) = self.falls.pop() else { return };
        let newest = *self.newest();
        self.level = fall.from;
        self.level.push(newest);
    }

    /// The first run of what is wrong with it, or may be.
    pub fn trouble_since(&self) -> Option<usize> {
        let doubted = self.level.points.iter().rev().take(self.level.doubtful.max(1));
        let suspected =
            doubted.take_while(|point| self.standing.suspect && point.cost > self.level.centre);
        self.falls.last().map(|fall| fall.onset).or(suspected.last().map(|point| point.run))
    }

    /// Where it has fallen to, or else what it measured from the run `onset` on, becomes the baseline.
    pub fn accept(&mut self, onset: usize) {
        if self.falls.is_empty() && self.level.since(onset).len() > 0 {
            self.fall(onset, false);
        }
        if !self.falls.is_empty() {
            self.earlier = self.residuals();
            self.falls.clear();
            (self.best, self.standing.suspect) = (None, false);
        }
    }

    /// The baseline gives way by the fall that began at `onset`, and the other falls are still owed.
    pub fn accept_one(&mut self, onset: usize) {
        let Some(at) = self.falls.iter().position(|fall| fall.onset == onset) else { return };
        let below = self.falls.get(at + 1).map_or(&self.level, |next| &next.from);
        let loss = self.falls[at].loss_at(below.centre);
        if at == 0 {
            self.earlier = self.residuals();
        }
        self.falls.remove(at);
        self.falls[..at].iter_mut().for_each(|fall| fall.from.shift(loss));
        self.best = None;
    }
}

impl Fall {
    pub(super) fn new(onset: usize, from: Level) -> Self {
        Self { onset, deepest: 0.0, crept: false, follows: false, chance_back: 0.0, from }
    }

    /// How much worse `cost` is than the level before the fall.
    pub fn loss_at(&self, cost: f64) -> f64 {
        cost - self.from.centre
    }
}
