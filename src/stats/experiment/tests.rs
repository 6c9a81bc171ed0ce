//! Seeded trials on made-up noise. `benches/experiments.rs` runs many more, on real noise.

use fastrand::Rng;

use super::*;
use crate::model::{Config, Metric, Metrics, Policy};
use crate::stats::loss::value_at;

const METRIC: Metric = Metric::OutputThroughput;
/// The width of the core, and the share of starts that lose up to 40% more.
const GPU: (f64, f64) = (0.01, 0.1);
const SHARED_CPU: (f64, f64) = (0.12, 0.25);

fn noise((scale, spike_rate): (f64, f64), rng: &mut Rng) -> f64 {
    let normal = (0..12).map(|_| rng.f64()).sum::<f64>() - 6.0;
    scale * normal + if rng.f64() < spike_rate { 0.5 * rng.f64() } else { 0.0 }
}

fn pair(rounds: impl IntoIterator<Item = (f64, f64)>) -> Pair {
    let metrics = |cost| Metrics::from([(METRIC, value_at(METRIC, cost))]);
    let (base, head) =
        rounds.into_iter().map(|(base, head)| (metrics(base), metrics(head))).unzip();
    Pair { base, head, ..Pair::new(Config::serving("e", "m", 1, 1, 1), Policy::default()) }
}

/// The first answer, looking after every round.
fn answer(machine: (f64, f64), loss: f64, seed: u64) -> Answer {
    let rng = &mut Rng::with_seed(seed);
    let rounds = [(); 10].map(|()| (noise(machine, rng), loss + noise(machine, rng)));
    let mut answers = (1..=rounds.len()).map(|done| pair(rounds[..done].to_vec()).decide(1).answer);
    answers.find(|answer| *answer != Answer::CannotTell).unwrap_or(Answer::CannotTell)
}

fn search(last: usize, broken: &[usize], mut cost: impl FnMut(usize) -> f64) -> Finding {
    let check = pair([(); 3].map(|()| (cost(0), cost(last))));
    let mut bisection = Bisection::new(last, &check, METRIC);
    loop {
        match bisection.next() {
            Step::Measure(at) if broken.contains(&at) => bisection.skip(at),
            Step::Measure(at) => bisection.record(at, cost(at)),
            Step::Stop(finding) => return finding,
        }
    }
}

fn step_at(culprit: usize, loss: f64) -> impl Fn(usize) -> f64 {
    move |at| if at >= culprit { loss } else { 0.0 }
}

#[test]
fn looking_after_every_round_raises_no_false_alarms() {
    for machine in [GPU, SHARED_CPU] {
        let changed =
            |seed: &u64| matches!(answer(machine, 0.0, *seed), Answer::Worse | Answer::Better);
        assert!((0..30).filter(changed).count() <= 1, "{machine:?}");
    }
}

#[test]
fn real_changes_are_found_on_quiet_and_crowded_machines() {
    for (machine, loss, expected) in
        [(GPU, 0.1, Answer::Worse), (GPU, -0.1, Answer::Better), (SHARED_CPU, 0.7, Answer::Worse)]
    {
        let found = (0..20).filter(|seed| answer(machine, loss, *seed) == expected).count();
        assert!(found >= 18, "{found} of {loss} on {machine:?}");
    }
}

#[test]
fn two_rounds_or_one_spike_prove_nothing() {
    assert_eq!(pair([(0.0, 3.0); 2]).decide(1).answer, Answer::CannotTell);
    let spiked = pair([(0.0, 0.5), (0.002, 0.001), (-0.001, 0.0), (0.001, 0.002), (0.0, -0.002)]);
    assert_eq!(spiked.decide(1).answer, Answer::Same);
}

#[test]
fn a_change_under_the_smallest_effect_is_the_same() {
    assert_eq!(pair([(0.0, 0.01); 8]).decide(1).answer, Answer::Same);
    assert_eq!(pair([(0.0, 0.04); 8]).decide(1).answer, Answer::Worse);
}

#[test]
fn a_collapse_has_its_true_size_and_an_interval_around_it() {
    let judged = pair([(0.0, 5.01), (0.01, 5.0), (0.005, 5.005)]).decide(1).judged.metrics[&METRIC];
    let (low, high) = judged.interval_pct.unwrap();
    assert!((judged.change_pct.unwrap() + 99.33).abs() < 0.02, "{judged:?}");
    assert!(low < -99.33 && -99.33 < high && high < -98.0, "{judged:?}");
}

#[test]
fn a_latency_is_judged_when_throughput_holds() {
    let mut pair = pair([(0.0, 0.0); 3]);
    for (side, ttft) in [(&mut pair.base, 100.0), (&mut pair.head, 200.0)] {
        side.iter_mut().for_each(|metrics| metrics.extend([(Metric::MeanTtft, ttft)]));
    }
    let decided = pair.decide(1);
    assert_eq!((decided.answer, decided.judged.tripped), (Answer::Worse, Some(Metric::MeanTtft)));
}

#[test]
fn a_loss_is_told_by_the_headline_when_that_shows_it_too() {
    let mut pair = pair([(0.0, 0.1), (0.02, 0.08), (-0.02, 0.12)]);
    assert_eq!(pair.decide(1).answer, Answer::CannotTell);
    for (side, tpot) in [(&mut pair.base, 10.0), (&mut pair.head, 12.0)] {
        side.iter_mut().for_each(|metrics| metrics.extend([(Metric::P99Tpot, tpot)]));
    }
    let decided = pair.decide(1);
    assert_eq!((decided.answer, decided.judged.tripped), (Answer::Worse, Some(METRIC)));
}

#[test]
fn spikes_do_not_lead_a_bisection_astray() {
    for (machine, loss) in [(GPU, 0.1), (SHARED_CPU, 0.7)] {
        let is_found = |seed: &u64| {
            let rng = &mut Rng::with_seed(*seed);
            let culprit = rng.usize(1..=64);
            let finding = search(64, &[], |at| step_at(culprit, loss)(at) + noise(machine, rng));
            (finding.ending, finding.suspects) == (Ending::Found, culprit..=culprit)
        };
        assert!((0..15).filter(is_found).count() >= 14, "{machine:?}");
    }
}

#[test]
fn broken_revisions_are_stepped_around_or_leave_a_range() {
    let broken = [5, 6, 7];
    let found = |culprit| search(12, &broken, step_at(culprit, 0.2));
    assert_eq!((found(9).ending, found(9).suspects), (Ending::Found, 9..=9));
    assert_eq!((found(6).ending, found(6).suspects), (Ending::Broken, 5..=8));
    assert_eq!(search(1, &[], step_at(1, 0.2)).suspects, 1..=1);
}

#[test]
fn a_loss_that_crept_in_has_no_culprit() {
    assert_ne!(search(16, &[], |at| 0.01 * at as f64).ending, Ending::Found);
}

#[test]
fn a_machine_that_slows_down_does_not_frame_the_first_commit() {
    let mut starts = 0;
    let finding = search(16, &[], |at| {
        starts += 1;
        step_at(11, 0.2)(at) + step_at(7, 0.2)(starts)
    });
    assert!(finding.suspects.contains(&11), "{finding:?}");
}
