//! One metric of one config: its level now, and the levels that it fell from and still owes.

use std::collections::vec_deque;

use super::Point;
use super::level::{Level, MEMORY, variance_of_centre};
use crate::model::Sensitivity;
use crate::stats::loss::Precision;
use crate::stats::noise::{Noise, listing_chance};
use crate::stats::robust::median;

/// A further fall is an event of its own from this size, if it is also larger than the loss so far.
const SECOND_FALL: f64 = 0.1;
/// Runs that must agree before a level is kept as the best, or is said to have crept away from it.
const CREEP_RUNS: usize = 10;
/// Standard errors that a creep must span. It is looked for after every run, from the best level.
const CREEP_ERRORS: f64 = 4.5;
/// The same two for a gain.
const CATCH_UP_RUNS: usize = 6;
const CATCH_UP_ERRORS: f64 = 3.0;
/// Standard errors at which two runs of a lone config give even odds of a lasting loss.
const EVEN_ODDS: f64 = 4.0;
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
    /// The slowest of the runs that the noise was learned from, as a loss.
    pub(super) worst_spike: f64,
    /// Residuals from before the baseline last moved. They still tell of the noise.
    earlier: Vec<(usize, f64)>,
    /// The baseline at its best, which a slow creep would otherwise drag along.
    best: Option<Best>,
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

#[derive(Clone, Debug)]
struct Best {
    level: Level,
    /// The last run at which the level was still about as good.
    held_until: usize,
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

    /// How far the unsettled points are from the level, in standard deviations of their sum. Each
    /// engine start counts up to `clip`.
    pub(super) fn unsettled_score(&self, clip: f64) -> f64 {
        let unsettled = self.level.points.iter().rev().take(self.level.doubtful);
        let score = |point: &Point| {
            let most = clip * f64::from(point.starts);
            ((point.cost - self.level.centre) / self.noise.scale).clamp(-most, most)
        };
        // A change may begin at any of them.
        let sums = unsettled.scan(0.0, |sum, point| {
            *sum += score(point);
            Some(*sum)
        });
        let scores = sums.zip(1..).map(|(sum, count)| sum / f64::from(count).sqrt());
        scores.max_by(|a, b| a.abs().total_cmp(&b.abs())).unwrap_or(0.0)
    }

    pub(super) fn note_depth(&mut self) {
        for fall in &mut self.falls {
            fall.deepest = fall.deepest.max(fall.loss_at(self.level.centre));
        }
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

    /// Whether the newest point has clearly won back most of `fall`.
    pub fn has_shrunk(&self, fall: &Fall) -> bool {
        let loss = fall.loss_at(self.newest().cost);
        loss < (fall.deepest / 2.0).min(fall.deepest - 4.0 * self.noise.scale)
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

    /// What it measures now becomes the baseline.
    pub fn accept(&mut self) {
        if self.standing.suspect {
            let first_doubtful = self.level.points.len() - self.level.doubtful;
            let onset = self.level.points.get(first_doubtful).unwrap_or(self.newest()).run;
            self.fall(onset, false);
        }
        if !self.falls.is_empty() {
            self.earlier = self.residuals();
            self.falls.clear();
            self.standing.suspect = false;
        }
        self.best = None;
    }

    /// Takes up a gain that came too slowly or too early to be seen as a step.
    pub(super) fn catch_up(&mut self, min_effect: f64) {
        let Some(split) =
            self.level.points.len().checked_sub(CATCH_UP_RUNS).filter(|split| *split > 1)
        else {
            return;
        };
        let (before, lately) = (self.level.points.range(..split), self.level.points.range(split..));
        if lately.clone().any(|point| point.fair > self.level.centre) {
            return;
        }
        let middle =
            |points: vec_deque::Iter<Point>| median(points.map(|point| point.fair)).unwrap_or(0.0);
        let variance = |points| variance_of_centre(self.noise.scale, points);
        let error = (variance(split) + variance(CATCH_UP_RUNS)).sqrt();
        if middle(before) - middle(lately) > min_effect.max(CATCH_UP_ERRORS * error) {
            self.rise(self.level.points[split].run);
        }
    }

    /// Notices a loss that came too slowly for any one run to stand out.
    pub(super) fn watch_for_creep(&mut self, min_effect: f64) {
        let (scale, now) = (self.noise.scale, self.newest().run);
        if !self.falls.is_empty() || self.level.support < CREEP_RUNS {
            return;
        }
        let at_worst = |level: &Level| level.centre + 2.0 * level.variance(scale).sqrt();
        let Some(best) =
            self.best.as_mut().filter(|best| at_worst(&best.level) <= at_worst(&self.level))
        else {
            let mut level = self.level.clone();
            level.points.truncate(self.level.settled().len());
            level.doubtful = 0;
            self.best = Some(Best { level, held_until: now });
            return;
        };
        let lately = self.level.points.iter().rev().take(CREEP_RUNS);
        let loss =
            median(lately.clone().map(|point| point.fair)).unwrap_or(0.0) - best.level.centre;
        let error = (variance_of_centre(scale, CREEP_RUNS) + best.level.variance(scale)).sqrt();
        let first_of_late = lately.clone().next_back().map_or(now, |point| point.run);
        if loss < error {
            best.held_until = first_of_late;
        } else if loss > min_effect.max(CREEP_ERRORS * error)
            && lately.clone().all(|point| point.fair - best.level.centre > loss / 3.0)
        {
            let onset = first_of_late.min(best.held_until + 1);
            self.falls.push(Fall { crept: true, ..Fall::new(onset, best.level.clone()) });
            self.level = Level::of(lately.rev().copied());
        }
    }
}

impl Fall {
    fn new(onset: usize, from: Level) -> Self {
        Self { onset, deepest: 0.0, crept: false, follows: false, chance_back: 0.0, from }
    }

    /// How much worse `cost` is than the level before the fall.
    pub fn loss_at(&self, cost: f64) -> f64 {
        cost - self.from.centre
    }
}
