//! What moves a baseline, and what must not.

use perfhound::model::{Failure, Metric, Outcome, fact};
use perfhound::stats::{Expectation, Verdict};

use super::lab::{Lab, is_lone, lone, metrics, only, regressed};

fn expectation(lab: &Lab) -> Expectation {
    let baseline = lab.judge.baselines().into_iter().find(|one| is_lone(&one.config));
    baseline.unwrap().metrics[&Metric::OutputThroughput]
}

#[test]
fn the_baseline_tells_level_noise_and_smallest_loss() {
    let Expectation { level, noise_pct, smallest_loss_pct } = expectation(&Lab::new(0).after(40));
    assert!((level - 1000.0).abs() < 6.0, "{level}");
    assert!((0.7..1.4).contains(&noise_pct), "{noise_pct}");
    assert!((2.0..6.0).contains(&smallest_loss_pct), "{smallest_loss_pct}");
}

#[test]
fn a_regression_never_becomes_the_baseline_by_lasting() {
    let mut lab = Lab::new(1).after(12);
    let nights = lab.nights(100, |_| 0.06);
    assert_eq!(regressed(&nights[1..]), 990);
    assert!((expectation(&lab).level - 1000.0).abs() < 10.0);
    assert_eq!(lab.judge.incidents().len(), 1);
}

#[test]
fn a_gain_lost_again_after_ten_nights_is_listed() {
    for (seed, everywhere) in itertools::iproduct!(0..8, [true, false]) {
        let affected = |config: &_| everywhere || is_lone(config);
        let mut lab = Lab::new(seed).after(15);
        let gained = lab.nights(10, only(affected, -0.1));
        assert_eq!(lone(&gained[2]).verdict, Verdict::Improved, "seed {seed}");
        assert_eq!(lone(&gained[9]).verdict, Verdict::Ok, "seed {seed}");
        let lost = &lab.nights(3, |_| 0.0)[2];
        assert_eq!(lone(lost).verdict, Verdict::Regressed, "{}", lone(lost).explanation());
    }
}

#[test]
fn two_lucky_nights_do_not_raise_the_bar() {
    let mut lab = Lab::new(2).after(12);
    lab.nights(2, |_| -0.1);
    assert_eq!(regressed(&lab.nights(10, |_| 0.0)), 0);
}

#[test]
fn rerunning_only_bad_results_does_not_move_the_baseline() {
    let (mut plain, mut rerun) = (Lab::new(3), Lab::new(3));
    for _ in 0..40 {
        let mut run = plain.draw(|_| 0.0);
        plain.record(run.clone());
        for result in &mut run.results {
            if metrics(result)[&Metric::OutputThroughput] < 995.0
                && let Outcome::Measured(all) = &mut result.outcome
            {
                all.push(rerun.measure(0.0, 0.0));
                all[1].confirmation = true;
            }
        }
        rerun.record(run);
    }
    assert!((expectation(&plain).level - expectation(&rerun).level).abs() < 0.5);
}

#[test]
fn zeros_failures_gaps_and_partial_runs_leave_the_baseline_alone() {
    let mut lab = Lab::new(4).after(15);
    let before = expectation(&lab);
    for night in 0..20 {
        let mut run = lab.draw(|_| 0.0);
        let place = run.results.iter().position(|result| is_lone(&result.config)).unwrap();
        match night % 4 {
            0 => metrics(&mut run.results[place]).values_mut().for_each(|value| *value = 0.0),
            1 => run.results[place].outcome = Outcome::Failed(Failure::new("out of memory")),
            2 => run.results[place].outcome = Outcome::Missing,
            _ => run.results.truncate(1),
        }
        let verdict = lab.record(run).configs.get(place).map(|judged| judged.verdict);
        let expected = [Some(Verdict::Failed), Some(Verdict::Failed), Some(Verdict::Missing), None];
        assert_eq!(verdict, expected[night % 4]);
    }
    let after = expectation(&lab);
    assert!(
        (after.level - before.level).abs() < 3.0
            && (after.noise_pct - before.noise_pct).abs() < 0.3
    );
    assert_eq!(lone(&lab.night(|_| 0.0)).verdict, Verdict::Ok);
}

#[test]
fn copied_numbers_do_not_shrink_the_noise() {
    let mut lab = Lab { noise: 0.02, ..Lab::new(5) }.after(12);
    let copied = lab.runs[11].results.clone();
    for _ in 0..20 {
        let mut run = lab.draw(|_| 0.0);
        run.results.clone_from(&copied);
        lab.record(run);
    }
    assert!(expectation(&lab).noise_pct > 1.2, "{:?}", expectation(&lab));
}

#[test]
fn a_history_without_noise_still_tells_small_from_large() {
    let flat = || Lab { noise: 0.0, ttft_noise: 0.0, ..Lab::new(6) }.after(12);
    assert!(expectation(&flat()).noise_pct >= 0.3);
    assert_eq!(flat().night(|_| 0.01).count(Verdict::Ok), 10);
    assert_eq!(flat().night(|_| 0.1).count(Verdict::Regressed), 10);
}

#[test]
fn a_change_of_method_starts_a_new_baseline_and_says_so() {
    let mut lab = Lab::new(7).after(8);
    lab.setup.method.insert(fact::RANGE_RATIO.into(), "0.8".into());
    assert_eq!(lone(&lab.night(|_| 0.0)).verdict, Verdict::Ok, "unknown is not a change");

    lab.setup.method.insert(fact::RANGE_RATIO.into(), "1".into());
    let judged = lab.night(|_| 0.4);
    assert_eq!(judged.count(Verdict::New), 10);
    assert_eq!(lone(&judged).notes, ["new baseline: range ratio changed from 0.8 to 1"]);
}

#[test]
fn a_change_of_client_keeps_the_baseline_of_speed() {
    let mut lab = Lab::new(8);
    lab.setup.method.insert(fact::CLIENT.into(), "benchmark_serving".into());
    let mut lab = lab.after(10);
    lab.setup.method.insert(fact::CLIENT.into(), "perfhound".into());
    let judged = lab.night(|_| 0.3);
    assert_eq!(judged.count(Verdict::Regressed), 10);
    assert_eq!(lone(&judged).metrics[&Metric::MeanTtft].baseline, None);
    assert!(lone(&judged).explanation().contains("new baseline for latencies: client changed"));
}

#[test]
fn testbeds_are_kept_apart() {
    let mut lab = Lab::new(9).after(10);
    let mut run = lab.draw(|_| 0.5);
    run.info.testbed = "elsewhere".into();
    assert_eq!(lab.record(run).count(Verdict::New), 10);
    assert_eq!(lab.night(|_| 0.0).count(Verdict::Ok), 10);
}
