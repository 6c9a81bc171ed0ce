//! One metric of one config: its level now, and the levels that it fell from and still owes.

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
/// Standard errors at which two runs of a lone config give even odds of a lasting loss.
const EVEN_ODDS: f64 = 4.0;

#[derive(Clone, Debug)]
pub struct Track {
    pub(super) level: Level,
    /// Oldest first. The first one fell from the baseline.
    pub falls: Vec<Fall>,
    pub noise: Noise,
    /// What the newest point showed.
    pub standing: Standing,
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
}

impl Track {
    pub(super) fn new(first: Point, noise: Noise) -> Self {
        let mut level = Level::of([first]);
        level.points[0] = first;
        let standing = Standing::default();
        Self { level, falls: Vec::new(), noise, standing, earlier: Vec::new(), best: None }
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

    pub fn runs_of_noise(&self) -> usize {
        self.earlier.len() + self.base().settled().len()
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

    /// By run, oldest first. Regressed runs are left out.
    pub(super) fn residuals(&self) -> Vec<(usize, f64)> {
        let mut all: Vec<_> = self.earlier.iter().copied().chain(self.base().residuals()).collect();
        all.drain(..all.len().saturating_sub(MEMORY));
        all
    }

    /// The points from the run `onset` on are worse, for good.
    pub(super) fn fall(&mut self, onset: usize) {
        let lower = self.level.split_off(onset);
        let mut from = std::mem::replace(&mut self.level, lower);
        from.recentre(self.noise.scale);
        let step = self.level.centre - from.centre;
        if self.falls.is_empty() || step > SECOND_FALL.max(from.centre - self.baseline()) {
            self.falls.push(Fall::new(self.level.points[0].run, from));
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
            self.fall(onset);
        }
        if !self.falls.is_empty() {
            self.earlier = self.residuals();
            self.falls.clear();
            self.standing.suspect = false;
        }
        self.best = None;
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
        } else if loss > min_effect.max(CREEP_ERRORS * error) {
            let onset = first_of_late.min(best.held_until + 1);
            self.falls.push(Fall { crept: true, ..Fall::new(onset, best.level.clone()) });
            self.level = Level::of(lately.rev().copied());
        }
    }
}

impl Fall {
    fn new(onset: usize, from: Level) -> Self {
        Self { onset, deepest: 0.0, crept: false, chance_back: 0.0, from }
    }

    /// How much worse `cost` is than the level before the fall.
    pub fn loss_at(&self, cost: f64) -> f64 {
        cost - self.from.centre
    }
}
