//! Changes that come too slowly for any one run to stand out.

use super::level::{Level, variance_of_centre};
use super::track::Fall;
use super::{Point, Track};
use crate::stats::robust::median;

/// Runs that must agree before a level is kept as the best, or is said to have crept away from it.
const LOSS_RUNS: usize = 10;
/// Standard errors that such a loss must span. It is looked for after every run, from the best level.
const LOSS_ERRORS: f64 = 4.5;
/// Every one of those runs must show this share of it, so that a spell of spikes does not count.
const EACH_RUN: f64 = 1.0 / 3.0;
/// Runs and standard errors for a gain.
const GAIN_RUNS: usize = 6;
const GAIN_ERRORS: f64 = 3.0;

/// A baseline at its best, which a slow loss would otherwise drag along.
#[derive(Clone, Debug)]
pub struct Best {
    level: Level,
    /// The last run at which the level was still about as good.
    held_until: usize,
}

pub fn watch_for_loss(track: &mut Track, min_effect: f64) {
    let (scale, now) = (track.noise.scale, track.newest().run);
    if !track.falls.is_empty() || track.level.support < LOSS_RUNS {
        return;
    }
    let at_worst = |level: &Level| level.centre + 2.0 * level.variance(scale).sqrt();
    let Some(best) =
        track.best.as_mut().filter(|best| at_worst(&best.level) <= at_worst(&track.level))
    else {
        let mut level = track.level.clone();
        level.points.truncate(track.level.settled().len());
        level.doubtful = 0;
        track.best = Some(Best { level, held_until: now });
        return;
    };
    let lately = track.level.points.range(track.level.points.len() - LOSS_RUNS..);
    let losses = lately.clone().map(|point| point.fair - best.level.centre);
    let first_of_late = lately.clone().next().map_or(now, |point| point.run);
    let error = (variance_of_centre(scale, LOSS_RUNS) + best.level.variance(scale)).sqrt();
    if 2 * losses.clone().filter(|loss| *loss < error).count() >= LOSS_RUNS {
        best.held_until = first_of_late;
        return;
    }
    let loss = middle(lately.clone()) - best.level.centre;
    if loss > min_effect.max(LOSS_ERRORS * error) && losses.clone().all(|one| one > EACH_RUN * loss)
    {
        let onset = first_of_late.min(best.held_until + 1);
        track.falls.push(Fall { crept: true, ..Fall::new(onset, best.level.clone()) });
        track.level = Level::of(lately.copied());
    }
}

/// Also takes up a gain that came while the history was too short to see it as a step.
pub fn watch_for_gain(track: &mut Track, min_effect: f64) {
    let points = &track.level.points;
    let Some(split) = points.len().checked_sub(GAIN_RUNS).filter(|split| *split > 1) else {
        return;
    };
    if points.range(split..).any(|point| point.fair > track.level.centre) {
        return;
    }
    let variance = |points| variance_of_centre(track.noise.scale, points);
    let error = (variance(split) + variance(GAIN_RUNS)).sqrt();
    if middle(points.range(..split)) - middle(points.range(split..))
        > min_effect.max(GAIN_ERRORS * error)
    {
        track.rise(points[split].run);
    }
}

fn middle<'a>(points: impl Iterator<Item = &'a Point>) -> f64 {
    median(points.map(|point| point.fair)).expect("there are points on either side")
}
