//! Whether regressed configs are back. A fix tends to bring all of them back at once.

use itertools::Itertools;

use super::Track;
use super::witness::Reading;

/// The chance of a fix in each run is this over the runs so far, plus two: what has lasted, lasts.
const FIX_RATE: f64 = 2.0;
/// The chances that a config is back when there was a fix, and when there was none.
const WITH_FIX: f64 = 0.9;
const WITHOUT_FIX: f64 = 0.2;
/// The chance that a config that is not back has moved to somewhere on the way.
const PARTLY: f64 = 0.1;
/// Between two configs of a run, which therefore count as fewer witnesses.
const CORRELATION: f64 = 0.15;
/// How sure one must be to end a regression.
const SURE: f64 = 0.5;
/// A level that stays under this share of the smallest effect is back, however sure its loss is.
const NEGLIGIBLE: f64 = 0.85;
const NEGLIGIBLE_RUNS: usize = 3;

/// Ends the falls that the newest points show to be over. Each track comes with its smallest effect.
pub fn recover(mut fallen: Vec<(&mut Track, f64)>) {
    fallen.retain(|(track, _)| !track.falls.is_empty());
    while !fallen.is_empty() {
        let chances = chances_back(&fallen);
        let mut chances = chances.into_iter();
        fallen.retain_mut(|(track, min_effect)| {
            let (Some(fall), Some(chance)) = (track.falls.last_mut(), chances.next()) else {
                return false;
            };
            fall.chance_back = chance;
            let faded = track.level.support >= NEGLIGIBLE_RUNS
                && fall.loss_at(track.level.centre) < NEGLIGIBLE * *min_effect;
            let back = chance > SURE || faded;
            if back {
                track.recover();
            }
            back && !track.falls.is_empty()
        });
    }
}

fn chances_back(fallen: &[(&mut Track, f64)]) -> Vec<f64> {
    let runs = fallen.iter().map(|(track, _)| track.level.points.len()).min().unwrap_or(1);
    let rate = FIX_RATE / (runs + 2) as f64;
    // For each config, its likelihood and its chance of being back: with a fix, and without.
    let cases = fallen
        .iter()
        .map(|(track, min_effect)| {
            let (back, still, before) = likelihoods_of(track, *min_effect);
            [WITH_FIX, WITHOUT_FIX * rate].map(|fresh| {
                let prior = before + (1.0 - before) * fresh;
                let likelihood = prior * back + (1.0 - prior) * still;
                (likelihood, prior * back / likelihood)
            })
        })
        .collect_vec();
    let support: f64 = cases.iter().map(|[with, without]| (with.0 / without.0).ln()).sum();
    let design_effect = 1.0 + (cases.len() - 1) as f64 * CORRELATION;
    let fixed = 1.0 / (1.0 + (1.0 - rate) / rate * (-support / design_effect).exp());
    cases.iter().map(|[with, without]| fixed * with.1 + (1.0 - fixed) * without.1).collect()
}

/// Of the newest point if the config is back and if it is not, and the chance that it was back before.
fn likelihoods_of(track: &Track, min_effect: f64) -> (f64, f64, f64) {
    let fall = track.falls.last().expect("only fallen tracks are asked");
    let (point, scale) = (track.newest(), track.noise.scale);
    let (loss, depth) = (fall.loss_at(point.cost), fall.loss_at(track.level.centre));
    // A slow spike is as likely either way, so it is no sign of being back.
    let reading = Reading::new(track.noise, point, loss);
    let (back, _) = reading.likelihoods(loss.min(0.0), fall.from.variance(scale));
    let (core, spike) = reading.likelihoods(depth, track.level.variance(scale));
    let least = min_effect.max(scale);
    let on_the_way = (least..depth).contains(&loss);
    // Remainders are as often between 2% and 4% as between 20% and 40%.
    let partly = if on_the_way { 1.0 / (loss * (1.0 + (depth / least).ln())) } else { 0.0 };
    (back, (1.0 - PARTLY) * (core + spike) + PARTLY * partly, fall.chance_back)
}
