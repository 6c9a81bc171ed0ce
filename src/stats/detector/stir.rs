//! A quick look at whether a run is worth weighing at all.

use super::{Layout, Point, Track};

/// The share of the limit that one engine start can give: nothing is listed for a lone spike.
const ONE_START: f64 = 0.8;

/// Whether the unsettled points of some config, or of some scope, are `limit` standard deviations
/// off. Tracks come with their places in the sweep.
pub fn stirs<'a>(
    measured: impl Iterator<Item = (usize, &'a Track)>,
    layout: &Layout,
    limit: f64,
) -> bool {
    let mut scores = vec![None; layout.configs];
    for (place, track) in measured {
        scores[place] = Some(score(track, ONE_START * limit));
    }
    let is_off = |members: &[usize]| {
        let scores = members.iter().filter_map(|&place| scores[place]);
        let (count, sum) =
            scores.fold((0.0, 0.0), |(count, sum), score| (count + 1.0, sum + score));
        sum * sum > limit * limit * count
    };
    (0..layout.configs).any(|place| is_off(&[place]))
        || layout.scopes.iter().any(|scope| is_off(&scope.members))
}

/// The largest standard score of the newest points, since a change may begin at any unsettled one.
fn score(track: &Track, clip: f64) -> f64 {
    let level = &track.level;
    let score = |point: &Point| {
        let most = clip * f64::from(point.starts);
        ((point.cost - level.centre) / track.noise.scale).clamp(-most, most)
    };
    let sums = level.points.iter().rev().take(level.doubtful).scan(0.0, |sum, point| {
        *sum += score(point);
        Some(*sum)
    });
    let scores = sums.zip(1..).map(|(sum, count)| sum / f64::from(count).sqrt());
    scores.max_by(|a, b| a.abs().total_cmp(&b.abs())).unwrap_or(0.0)
}
