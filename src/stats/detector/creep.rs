//! Changes that come too slowly for any one run to stand out.

use super::level::{Level, variance_of_centre};
use super::track::Fall;
use super::{Point, Track};
use crate::stats::robust::median;

/// Runs that must agree before a level is kept as the best.
const BEST_RUNS: usize = 3;
/// A loss is looked for in this many newest runs: few to be quick, and more to see a smaller one.
const LOSS_RUNS: [usize; 2] = [6, 12];
/// Standard errors that such a loss must span. It is looked for after every run, from the best level.
const LOSS_ERRORS: f64 = 4.6;
/// The same for metrics after the first, each of which is one more chance of a false listing.
const LOSS_ERRORS_OF_OTHERS: f64 = 6.5;
/// Every one of those runs must show this share of it, so that a spell of spikes does not count.
const EACH_RUN: f64 = 1.0 / 3.0;
/// The share of the best level's own runs that may be half as bad.
const OVERLAP: f64 = 0.2;
/// Runs and standard errors for a gain.
const GAIN_RUNS: usize = 6;
const GAIN_ERRORS: f64 = 3.0;

pub fn watch_for_loss(track: &mut Track, min_effect: f64, keen: bool) {
    if !track.falls.is_empty() || track.level.settled().len() < BEST_RUNS {
        return;
    }
    let scale = track.noise.scale;
    let at_worst = |level: &Level| level.centre + 2.0 * level.variance(scale).sqrt();
    let Some(best) = track.best.as_ref().filter(|best| at_worst(best) <= at_worst(&track.level))
    else {
        track.best = Some(track.level.settled_part(scale));
        return;
    };
    let errors = if keen { LOSS_ERRORS } else { LOSS_ERRORS_OF_OTHERS };
    let crept = LOSS_RUNS.into_iter().find_map(|runs| {
        let error = (variance_of_centre(scale, runs) + best.variance(scale)).sqrt();
        onset_of_loss(&track.level, best, runs, min_effect.max(errors * error))
    });
    if let Some(onset) = crept {
        track.falls.push(Fall { crept: true, ..Fall::new(onset, best.clone()) });
        track.level = track.level.split_off(onset);
    }
}

/// If the newest `runs` have lost more than `least`, the first run from which all show that.
fn onset_of_loss(level: &Level, best: &Level, runs: usize, least: f64) -> Option<usize> {
    let newest_first = level.points.iter().skip(1).rev();
    let showing = |loss: f64| {
        let shows = move |point: &&Point| {
            point.run > best.newest().run && point.fair - best.centre > EACH_RUN * loss
        };
        newest_first.clone().take_while(shows)
    };
    showing(least).nth(runs - 1)?;
    let loss = middle(newest_first.clone().take(runs)) - best.centre;
    let as_bad = best.points.iter().filter(|point| point.fair - best.centre > loss / 2.0);
    let apart = as_bad.count() as f64 <= OVERLAP * best.points.len() as f64;
    showing(loss).skip(runs - 1).last().filter(|_| apart && loss > least).map(|first| first.run)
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
