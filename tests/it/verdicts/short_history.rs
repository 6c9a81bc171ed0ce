//! The first runs of a store, on quiet machines and on shared cores.

use perfhound::model::{Measurement, Metric, Outcome};
use perfhound::stats::{JudgedRun, Verdict};

use super::lab::{Lab, count_seeds, is_lone, lone, only, regressed, sweep};

fn shared_cores(seed: u64) -> Lab {
    Lab { configs: sweep("m", &[1, 4]), noise: 0.03, ttft_noise: 0.08, ..Lab::new(seed) }
}

/// A run whose speed is anywhere within 30% of the best. Half its reruns meet the same load.
fn rough_run(lab: &mut Lab, loss: f64, ttft_factor: f64) -> JudgedRun {
    let measure = |lab: &mut Lab, load: f64| -> Measurement {
        let mut measurement = lab.measure(loss, -load);
        *measurement.metrics.get_mut(&Metric::MeanTtft).unwrap() *= ttft_factor;
        measurement
    };
    let load = 0.3 * lab.random.f64();
    let mut run = lab.draw(|_| 0.0);
    for result in &mut run.results {
        result.outcome = Outcome::Measured(vec![measure(lab, load)]);
    }
    let later = if lab.random.bool() { load } else { 0.3 * lab.random.f64() };
    lab.confirm(&mut run, |lab, _| measure(lab, later));
    lab.record(run)
}

#[test]
fn the_first_run_is_new() {
    assert_eq!(Lab::new(0).night(|_| 0.0).count(Verdict::New), 10);
}

#[test]
fn ten_unchanged_reruns_on_shared_cores_list_nothing() {
    let clean = |seed| {
        let mut lab = shared_cores(seed);
        regressed(&[(); 11].map(|()| rough_run(&mut lab, 0.0, 1.0))) == 0
    };
    assert!(count_seeds(50, clean) >= 48, "{}", count_seeds(50, clean));
}

#[test]
fn half_the_speed_on_shared_cores_is_regressed_in_that_run() {
    for (seed, earlier_runs) in itertools::iproduct!(0..15, [1, 2, 10]) {
        let mut lab = shared_cores(seed);
        for _ in 0..earlier_runs {
            rough_run(&mut lab, 0.0, 1.0);
        }
        let judged = rough_run(&mut lab, 0.5, 5.0);
        assert!(judged.count(Verdict::Regressed) > 0, "seed {seed}, after {earlier_runs}");
    }
}

#[test]
fn after_one_run_a_halving_is_suspect_until_confirmed() {
    for configs in [1, 2, 10] {
        let mut lab = Lab { noise: 0.003, ..Lab::new(1) };
        lab.configs.truncate(configs);
        let mut lab = lab.after(1);
        let mut run = lab.draw(|_| 0.5);
        assert_eq!(lab.judge.preview(&run).count(Verdict::Suspect), configs);
        lab.confirm(&mut run, |lab, _| lab.measure(0.5, 0.0));
        assert_eq!(lab.record(run).count(Verdict::Regressed), configs);
    }
}

#[test]
fn after_two_runs_two_bad_nights_list_every_config() {
    for seed in 0..20 {
        let mut lab = Lab { configs: sweep("m", &[1, 4]), ..Lab::new(seed) }.after(2);
        assert_eq!(lab.nights(2, |_| 0.6)[1].count(Verdict::Regressed), 4, "seed {seed}");
    }
}

#[test]
fn a_quiet_machine_soon_earns_a_narrow_band() {
    let mut lab = Lab { noise: 0.003, ..Lab::new(2) }.after(4);
    assert_eq!(lab.nights(2, |_| 0.05)[1].count(Verdict::Regressed), 10);
}

#[test]
fn a_loss_that_came_too_early_to_be_sure_of_is_listed_once_the_noise_is_known() {
    let listed = |seed| {
        let mut lab = Lab::new(seed).after(3);
        lone(&lab.nights(20, only(is_lone, 0.07))[19]).verdict == Verdict::Regressed
    };
    assert!(count_seeds(10, listed) >= 8);
}

#[test]
fn half_the_throughput_at_the_same_tpot_is_regressed_in_that_run() {
    for (seed, earlier_runs, configs) in itertools::iproduct!(0..5, [1, 2, 10], [2, 4]) {
        let mut lab = shared_cores(seed);
        lab.configs.truncate(configs);
        let mut lab = lab.after(earlier_runs);
        let slow_prefill = |lab: &mut Lab| {
            let mut measurement = lab.measure(0.0, 0.0);
            *measurement.metrics.get_mut(&Metric::OutputThroughput).unwrap() *= 0.5;
            *measurement.metrics.get_mut(&Metric::MeanTtft).unwrap() *= 2.4;
            measurement
        };
        let mut run = lab.draw(|_| 0.0);
        for result in &mut run.results {
            result.outcome = Outcome::Measured(vec![slow_prefill(&mut lab)]);
        }
        lab.confirm(&mut run, |lab, _| slow_prefill(lab));
        let listed = lab.record(run).count(Verdict::Regressed);
        assert_eq!(listed, configs, "seed {seed}, after {earlier_runs}");
    }
}
