//! Turns the evidence about one config into a decision: list it, watch it, or move its baseline.

use super::evidence::{Belief, Beliefs};
use super::{Standing, Track, WINDOW};
use crate::model::Sensitivity;
use crate::stats::noise::listing_chance;

/// Pooling takes configs to be independent, but whole runs move too. A change must exceed that by
/// this many standard errors.
const BEYOND_SHARED: f64 = 3.0;
/// From this chance of a lasting change on, points are kept out of the baseline and weighed again.
const DOUBT: f64 = 0.5;
/// A loss is worth another measurement from this share of the odds that would list it.
const SUSPICION: f64 = 0.03;
/// Runs that a gain must last to become the baseline. One taken up wrongly causes false listings.
const GAIN_RUNS: usize = 4;
/// For metrics after the first to be suspect on one point, it must be this many times beyond both
/// the threshold and the worst spike so far: their spikes are common, and each costs a rerun.
const UNHEARD_OF: f64 = 2.0;

pub struct Ruling<'a> {
    pub beliefs: Beliefs,
    pub window: &'a [usize],
    pub sensitivity: Sensitivity,
    pub min_effect: f64,
    pub is_first: bool,
    /// Whether the sweep as a whole is far slower.
    pub collapsed: bool,
    /// For a second measure of speed, the same config's first, already ruled on.
    pub first: Option<&'a Track>,
}

impl Ruling<'_> {
    pub fn apply(&self, track: &mut Track) {
        if self.first.is_some_and(|first| first.falls.is_empty())
            && track.falls.iter().all(|fall| fall.follows)
        {
            track.recover();
        }
        // What the hearing says of a young fall is no news.
        let is_news = track.young_fall(self.window).is_none();
        let Beliefs { worse, better } = if is_news { self.beliefs } else { Beliefs::default() };
        let sure = listing_chance(self.sensitivity);
        let (baseline, loss, now) = (track.baseline(), track.newest_loss(), track.newest().run);
        let threshold = track.precision(self.sensitivity, self.min_effect).threshold;
        let least = |runs: usize| {
            let error =
                track.shared_scale * (1.0 / runs as f64 + 1.0 / track.level.support as f64).sqrt();
            self.min_effect.max(BEYOND_SHARED * error)
        };
        let runs = |belief: Belief| self.window.len() - belief.onset;
        let is_worse = worse.size >= least(runs(worse) + 1) && loss > 0.0;
        let is_sure = worse.size >= least(runs(worse)) && worse.chance >= sure;
        let improved = better.chance >= sure && better.size >= least(runs(better)) && loss < 0.0;

        let own_fall = if is_worse && is_sure {
            Some(self.window[worse.onset])
        } else if self.collapsed && loss >= threshold {
            Some(now)
        } else {
            None
        };
        let with_first = self.first.and_then(|first| first.standing.fell_from);
        let fell_from = with_first.filter(|_| loss >= self.min_effect).or(own_fall);
        let leading = if worse.chance > better.chance { worse } else { better };
        let in_doubt = leading.chance >= DOUBT && leading.size >= 0.75 * least(runs(leading) + 1);
        let onset = if in_doubt { self.window[leading.onset] } else { now };
        if let Some(onset) = fell_from {
            track.fall(onset, own_fall.is_none());
        } else if improved && track.level.since(onset).len() >= GAIN_RUNS {
            track.rise(onset);
        } else {
            self.hold_back(track, in_doubt.then_some(onset), threshold);
            track.watch_for_creep(self.min_effect);
            track.catch_up(self.min_effect);
        }
        track.note_depth();

        let far =
            if self.is_first { threshold } else { UNHEARD_OF * threshold.max(track.worst_spike) };
        let odds = |chance: f64| chance / (1.0 - chance);
        let suspect = loss >= far || is_worse && odds(worse.chance) >= SUSPICION * odds(sure);
        track.standing = match track.falls.first() {
            Some(fall) => Standing {
                baseline: Some(track.baseline()),
                chance_worse: fell_from.map_or(1.0 - fall.chance_back, |_| worse.chance.max(sure)),
                fell_from,
                ..Standing::default()
            },
            None => Standing {
                baseline: Some(baseline),
                chance_worse: worse.chance,
                suspect,
                improved,
                fell_from,
            },
        };
    }

    /// Keeps points out of the baseline until the next run: those in doubt, those in a row that are
    /// beyond the threshold, and, once it can be spared, the newest in any case.
    fn hold_back(&self, track: &mut Track, doubted_from: Option<usize>, threshold: f64) {
        let spared = usize::from(!track.is_young());
        let level = &mut track.level;
        let doubted = doubted_from.map_or(0, |onset| level.since(onset).len());
        let newest_first = level.points.iter().skip(1).rev().take(level.doubtful);
        let beyond =
            newest_first.take_while(|point| point.cost - level.centre >= threshold).count();
        level.doubtful =
            doubted.max(beyond).max(spared).min(WINDOW - 1).min(level.points.len() - 1);
    }
}
