//! Turns the evidence about one config into a decision: list it, watch it, or move its baseline.

use super::creep::{watch_for_gain, watch_for_loss};
use super::evidence::{Belief, Beliefs};
use super::{Standing, Track, WINDOW};
use crate::model::Sensitivity;
use crate::stats::noise::listing_chance;
use crate::stats::robust::median;

/// Pooling takes configs to be independent, but whole runs move too. A change must exceed that by
/// this many standard errors.
const BEYOND_SHARED: f64 = 3.0;
/// From this chance of a lasting change on, points are kept out of the baseline and weighed again.
const DOUBT: f64 = 0.5;
/// The share of the smallest change that counts from which that holds.
const NEARLY: f64 = 0.75;
/// A loss is worth another measurement from this share of the odds that would list it.
const SUSPICION: f64 = 0.025;
/// Runs that a gain must last to become the baseline. One taken up wrongly causes false listings.
const GAIN_RUNS: usize = 4;
/// Standard deviations from which a point is suspect, however likely it is to be a spike.
const FAR: f64 = 3.6;
/// A point this many times beyond the threshold, and beyond the worst spike so far, is unheard of.
/// One makes any metric suspect, and two in a row list it.
const PAST_THRESHOLD: f64 = 1.2;
const PAST_SPIKES: f64 = 4.0;
/// The runs that a level must rest on for a streak of losses to be listed without being weighed.
const SEASONED: usize = 8;
/// A gain in throughput is plain from this many standard deviations, or from this size.
const PLAIN_GAIN_SCALES: f64 = 3.0;
const PLAIN_GAIN: f64 = 0.1;

pub struct Ruling<'a> {
    pub beliefs: Beliefs,
    pub window: &'a [usize],
    pub sensitivity: Sensitivity,
    pub min_effect: f64,
    /// Whether this metric is judged as the first measure of speed is.
    pub keen: bool,
    /// Whether the sweep as a whole is far slower.
    pub collapsed: bool,
    /// For a second measure of speed, the same config's first, already ruled on.
    pub first: Option<&'a Track>,
    /// For TPOT, the same config's throughput.
    pub throughput: Option<&'a Track>,
}

impl Ruling<'_> {
    pub fn apply(mut self, track: &mut Track) {
        if self.first.is_some_and(|first| first.falls.is_empty())
            && track.falls.iter().all(|fall| fall.follows)
        {
            track.recover();
        }
        // What the hearing says of a young fall is no news.
        if track.young_fall(self.window).is_some() {
            self.beliefs = Beliefs::default();
        }
        let Beliefs { worse, better } = self.beliefs;
        let threshold = track.precision(self.sensitivity, self.min_effect).threshold;
        let mut standing = Standing {
            baseline: Some(track.baseline()),
            chance_worse: worse.chance,
            suspect: self.is_suspect(track, threshold),
            improved: self.is_sure(track, better) && track.newest_loss() < 0.0,
            fell_from: None,
        };

        let own_fall = self.own_fall(track, threshold);
        let with_first = self.first.and_then(|first| first.standing.fell_from);
        let gain_onset = self.window[better.onset];
        if let Some(onset) =
            with_first.filter(|_| track.newest_loss() >= self.min_effect).or(own_fall)
        {
            if track.falls.is_empty() && self.throughput_rose(onset) {
                track.accept(onset);
            } else {
                track.fall(onset, own_fall.is_none());
                standing.fell_from = Some(onset);
            }
        } else if standing.improved && track.level.since(gain_onset).len() >= GAIN_RUNS {
            track.rise(gain_onset);
        } else {
            self.hold_back(track, threshold);
            watch_for_loss(track, self.min_effect, self.keen);
            watch_for_gain(track, self.min_effect);
        }

        if let Some(fall) = track.falls.last_mut() {
            fall.deepest = fall.deepest.max(fall.loss_at(track.level.centre));
            let listed_now = worse.chance.max(listing_chance(self.sensitivity));
            standing.chance_worse =
                standing.fell_from.map_or(1.0 - fall.chance_back, |_| listed_now);
            standing.baseline = Some(track.baseline());
        }
        track.standing = standing;
    }

    /// The smallest change that counts, once `runs` runs have seen it.
    fn least(&self, track: &Track, runs: usize) -> f64 {
        let share = 1.0 / runs as f64 + 1.0 / track.level.support as f64;
        self.min_effect.max(BEYOND_SHARED * track.shared_scale * share.sqrt())
    }

    fn is_sure(&self, track: &Track, belief: Belief) -> bool {
        belief.chance >= listing_chance(self.sensitivity)
            && belief.size >= self.least(track, self.window.len() - belief.onset)
    }

    /// The smallest change that one more run could make count.
    fn least_next(&self, track: &Track, belief: Belief) -> f64 {
        self.least(track, self.window.len() - belief.onset + 1)
    }

    /// The first bad run, if the config is to be listed.
    fn own_fall(&self, track: &Track, threshold: f64) -> Option<usize> {
        let (worse, loss) = (self.beliefs.worse, track.newest_loss());
        if loss > 0.0 && self.is_sure(track, worse) {
            Some(self.window[worse.onset])
        } else if self.collapsed && loss >= threshold {
            Some(track.newest().run)
        } else {
            let thrice = streak(track, threshold, 3).filter(|_| self.keen);
            thrice.or_else(|| streak(track, unheard_of(track, threshold), 2))
        }
    }

    /// Then requests finish sooner, and a slower TPOT is only time that moved out of TTFT.
    fn throughput_rose(&self, onset: usize) -> bool {
        self.throughput.is_some_and(|track| {
            let before = track.level.points.iter().take_while(|point| point.run < onset);
            let plain = self.min_effect.max(PLAIN_GAIN.min(PLAIN_GAIN_SCALES * track.noise.scale));
            median(before.map(|point| point.fair))
                .is_some_and(|cost| cost - track.newest().cost >= plain)
        })
    }

    fn is_suspect(&self, track: &Track, threshold: f64) -> bool {
        let (worse, loss) = (self.beliefs.worse, track.newest_loss());
        let far = if self.keen {
            self.min_effect.max(FAR * track.noise.scale)
        } else {
            unheard_of(track, threshold)
        };
        let odds = |chance: f64| chance / (1.0 - chance);
        let likely = odds(worse.chance) >= SUSPICION * odds(listing_chance(self.sensitivity));
        let looks_worse =
            loss >= far || loss > 0.0 && likely && worse.size >= self.least_next(track, worse);
        looks_worse && !self.throughput_rose(self.window[worse.onset])
    }

    /// Keeps points out of the baseline until the next run: those in doubt, those in a row that are
    /// beyond the threshold, and, once it can be spared, the newest in any case.
    fn hold_back(&self, track: &mut Track, threshold: f64) {
        let Beliefs { worse, better } = self.beliefs;
        let leading = if worse.chance > better.chance { worse } else { better };
        let in_doubt =
            leading.chance >= DOUBT && leading.size >= NEARLY * self.least_next(track, leading);
        let spared = usize::from(!track.is_young());
        let level = &mut track.level;
        let doubted = if in_doubt { level.since(self.window[leading.onset]).len() } else { 0 };
        let newest_first = level.points.iter().skip(1).rev().take(level.doubtful);
        let beyond =
            newest_first.take_while(|point| point.cost - level.centre >= threshold).count();
        level.doubtful =
            doubted.max(beyond).max(spared).min(WINDOW - 1).min(level.points.len() - 1);
    }
}

fn unheard_of(track: &Track, threshold: f64) -> f64 {
    (PAST_THRESHOLD * threshold).max(PAST_SPIKES * track.worst_spike)
}

/// The first run of the newest points, if `starts` engine starts in a row have lost `loss`.
fn streak(track: &Track, loss: f64, starts: i32) -> Option<usize> {
    let level = &track.level;
    let unsettled = level.points.iter().rev().take(level.doubtful);
    let points = unsettled.take_while(|point| point.cost - level.centre >= loss);
    let seen: i32 = points.clone().map(|point| point.starts).sum();
    points.last().filter(|_| seen >= starts && level.support >= SEASONED).map(|point| point.run)
}
