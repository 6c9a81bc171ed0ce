//! What is listed, and what is not.

use std::sync::Arc;

use itertools::iproduct;
use perfhound::model::{Config, ConfigResult, Metric, Metrics, Outcome, Sensitivity, Value};
use perfhound::stats::{Replay, Verdict};

use super::lab::{Lab, concurrency, count_seeds, is_lone, lone, metrics, only, regressed, sweep};

#[test]
fn spiky_noise_is_seldom_listed() {
    let nights = (0..8).flat_map(|seed| {
        let mut lab = Lab { spike_rate: 0.02, shared_noise: 0.003, ..Lab::new(seed) }.after(8);
        lab.nights(60, |_| 0.0)
    });
    let nights: Vec<_> = nights.collect();
    let suspects: usize = nights.iter().map(|night| night.count(Verdict::Suspect)).sum();
    assert!(regressed(&nights) <= 4, "{} of 4,800", regressed(&nights));
    assert!(suspects <= 240, "{suspects} of 4,800");
}

#[test]
fn a_lone_spike_is_suspect_and_the_next_night_settles_it() {
    for (second_night, verdict) in [(0.0, Verdict::Ok), (0.3, Verdict::Regressed)] {
        let mut lab = Lab::new(1).after(12);
        assert_eq!(lone(&lab.night(only(is_lone, 0.3))).verdict, Verdict::Suspect);
        assert_eq!(lone(&lab.night(only(is_lone, second_night))).verdict, verdict);
    }
}

#[test]
fn a_rerun_settles_a_suspect() {
    for (rerun, verdict) in [(0.0, Verdict::Ok), (0.1, Verdict::Regressed)] {
        let mut lab = Lab::new(2).after(12);
        let mut run = lab.draw(only(is_lone, 0.1));
        lab.confirm(&mut run, |lab, config| lab.measure(only(is_lone, rerun)(config), 0.0));
        let judged = lab.record(run);
        assert_eq!(lone(&judged).verdict, verdict);
        assert!(lone(&judged).explanation().contains("measured 2 times"));
    }
}

#[test]
fn an_unmistakable_loss_across_a_sweep_is_regressed_at_once() {
    for seed in 0..10 {
        assert_eq!(Lab::new(seed).after(8).night(|_| 0.15).count(Verdict::Regressed), 10);
        let uneven =
            Lab::new(seed).after(8).night(|config| 0.1 + concurrency(config) as f64 / 100.0);
        assert_eq!(uneven.count(Verdict::Regressed), 10);
    }
}

#[test]
fn a_small_dip_of_the_whole_sweep_may_pass() {
    let passed = |seed| {
        let mut lab = Lab::new(seed).after(12);
        regressed(&[lab.night(|_| 0.03), lab.night(|_| 0.0)]) == 0
    };
    assert!(count_seeds(20, passed) >= 19);
}

#[test]
fn pooling_reveals_a_loss_that_one_config_cannot() {
    let caught = |affected: fn(&Config) -> bool| {
        count_seeds(20, |seed| {
            let mut lab = Lab { noise: 0.015, ..Lab::new(seed) }.after(12);
            lone(&lab.nights(2, only(affected, 0.035))[1]).verdict == Verdict::Regressed
        })
    };
    assert!(caught(|_| true) >= 17);
    assert!(caught(is_lone) <= 5);
}

#[test]
fn only_the_band_that_slowed_is_listed() {
    let judged =
        &Lab::new(3).after(12).nights(2, only(|config| concurrency(config) >= 32, 0.06))[1];
    for judged in &judged.configs {
        assert_eq!(judged.verdict == Verdict::Regressed, concurrency(&judged.config) >= 32);
    }
    assert!(judged.configs[9].explanation().ends_with("; 3 of 9 neighbours agree"));
}

#[test]
fn scopes_come_from_any_dimensions() {
    let config = |(test, depth, fa): (&str, u32, u32)| {
        let dimensions: [(&str, Value); 4] = [
            ("model", "m".into()),
            ("test", test.into()),
            ("depth", depth.into()),
            ("fa", fa.into()),
        ];
        Config::new(dimensions)
    };
    let configs = iproduct!(["pp512", "tg128"], [0, 4096, 16384], [0, 1]).map(config).collect();
    let mut lab = Lab { configs, ..Lab::new(4) };
    let has_fa = |config: &Config| config.number("fa") == Some(1);
    for night in 0..14 {
        let mut run = lab.draw(only(has_fa, if night < 12 { 0.0 } else { 0.04 }));
        for result in &mut run.results {
            let speed = metrics(result)[&Metric::OutputThroughput];
            *metrics(result) = Metrics::from([(Metric::TokensPerSecond, speed)]);
        }
        for judged in lab.record(run).configs.iter().filter(|_| night == 13) {
            assert_eq!(judged.verdict == Verdict::Regressed, has_fa(&judged.config));
        }
    }
}

#[test]
fn a_change_under_the_smallest_effect_is_not_listed() {
    for (min_effect_pct, loss, listed) in
        [(2.0, 0.013, false), (10.0, 0.07, false), (1.0, 0.017, true)]
    {
        let mut lab = Lab { noise: 0.002, ..Lab::new(5) };
        lab.setup.policy.min_effect_pct = min_effect_pct;
        assert_eq!(regressed(&lab.after(12).nights(25, |_| loss)) > 0, listed, "{loss}");
    }
}

#[test]
fn higher_sensitivity_lists_more() {
    let [low, normal, high] =
        [Sensitivity::Low, Sensitivity::Normal, Sensitivity::High].map(|sensitivity| {
            count_seeds(20, |seed| {
                let mut lab = Lab::new(seed);
                lab.setup.policy.sensitivity = sensitivity;
                regressed(&lab.after(12).nights(2, only(is_lone, 0.045))) > 0
            })
        });
    assert!(low < normal && normal < high, "{low} {normal} {high}");
}

#[test]
fn the_threshold_is_about_the_smallest_loss_that_two_nights_reveal() {
    let caught = |multiple: f64| {
        count_seeds(20, |seed| {
            let mut lab = Lab::new(seed).after(15);
            let threshold =
                lone(&lab.night(|_| 0.0)).metrics[&Metric::OutputThroughput].threshold_pct;
            regressed(&lab.nights(2, only(is_lone, multiple * threshold.unwrap() / 100.0))) > 0
        })
    };
    assert!(
        caught(0.6) <= 4 && caught(1.5) >= 16,
        "{} {} {}",
        caught(0.6),
        caught(1.0),
        caught(1.5)
    );
}

#[test]
fn a_drift_of_half_a_percent_a_night_is_listed_before_it_reaches_eight() {
    for (seed, affected) in iproduct!(0..10, [(|_| true) as fn(&Config) -> bool, is_lone]) {
        let mut lab = Lab::new(seed).after(15);
        let mut nights = (1..16).map(|night| lab.night(only(affected, 0.005 * f64::from(night))));
        assert!(nights.any(|night| lone(&night).verdict == Verdict::Regressed), "seed {seed}");
    }
}

#[test]
fn a_drift_too_slow_for_the_baseline_s_memory_is_listed() {
    let mut lab = Lab::new(6).after(20);
    let mut nights = (1..160).map(|night| lab.night(only(is_lone, 0.0003 * f64::from(night))));
    let listed = nights.find(|night| lone(night).verdict == Verdict::Regressed).unwrap();
    assert!(lone(&listed).explanation().contains("built up over many runs"));
}

#[test]
fn a_doubling_of_ttft_alone_is_listed() {
    for (seed, configs) in
        iproduct!(0..5, [sweep("m", &[4, 16, 64]), sweep("m", &[16])[..1].to_vec()])
    {
        let mut lab = Lab { configs, ..Lab::new(seed) }.after(12);
        let nights = [(); 2].map(|()| {
            let mut run = lab.draw(|_| 0.0);
            let result = run.results.iter_mut().find(|result| is_lone(&result.config)).unwrap();
            *metrics(result).get_mut(&Metric::MeanTtft).unwrap() *= 2.0;
            lab.record(run)
        });
        let verdicts = nights.each_ref().map(|night| lone(night).verdict);
        assert_eq!(verdicts, [Verdict::Suspect, Verdict::Regressed], "seed {seed}");
        assert_eq!(lone(&nights[1]).tripped, Some(Metric::MeanTtft));
    }
}

#[test]
fn a_loss_of_throughput_or_tpot_alone_is_listed() {
    for (metric, factor) in [(Metric::OutputThroughput, 0.9), (Metric::MeanTpot, 1.1)] {
        let mut lab = Lab::new(7).after(12);
        let [_, second] = [(); 2].map(|()| {
            let mut run = lab.draw(|_| 0.0);
            run.results
                .iter_mut()
                .for_each(|result| *metrics(result).get_mut(&metric).unwrap() *= factor);
            lab.record(run)
        });
        assert!(second.configs.iter().all(|one| one.verdict == Verdict::Regressed), "{metric}");
        assert_eq!(lone(&second).tripped, Some(metric));
    }
}

#[test]
fn a_slower_tpot_that_buys_throughput_is_no_regression() {
    let mut lab = Lab::new(8).after(12);
    for _ in 0..12 {
        let mut run = lab.draw(|_| -0.2);
        run.results
            .iter_mut()
            .for_each(|result| *metrics(result).get_mut(&Metric::MeanTpot).unwrap() *= 2.0);
        assert_eq!(lab.record(run).count(Verdict::Regressed), 0);
    }
}

#[test]
fn a_fall_in_accept_length_is_named() {
    let mut lab = Lab::new(9);
    let mut night = |loss: f64| {
        let mut run = lab.draw(|_| loss);
        for result in &mut run.results {
            metrics(result).insert(Metric::AcceptLength, 3.0 * (1.0 - loss));
        }
        lab.record(run)
    };
    let last =
        [[0.0; 10], [0.3; 10]].concat().into_iter().map(&mut night).collect::<Vec<_>>().pop();
    let line = lone(&last.unwrap()).explanation();
    assert!(
        line.starts_with("throughput -") && line.ends_with("accept length fell from 3.00 to 2.10"),
        "{line}"
    );
}

#[test]
fn no_verdict_changes_when_later_runs_are_added() {
    let mut lab = Lab { spike_rate: 0.05, ..Lab::new(10) }.after(10);
    for loss in [0.04, 0.3, -0.1, 0.0] {
        lab.nights(6, |_| loss);
    }
    let whole = lab.replay();
    for runs in [3, 11, 17, 24, 30] {
        assert_eq!(Replay::of(&lab.runs[..runs], &[]).runs, whole.runs[..runs]);
    }
}

#[test]
fn learning_and_previewing_agree_with_observing() {
    let mut lab = Lab { spike_rate: 0.05, ..Lab::new(11) }.after(10);
    lab.nights(4, |_| 0.2);
    let mut learner = perfhound::stats::Judge::new(&[]);
    lab.runs.iter().for_each(|run| learner.learn(run));
    assert_eq!(learner.incidents(), lab.judge.incidents());
    let run = lab.draw(|_| 0.0);
    assert_eq!(learner.preview(&run), lab.record(run));
}

#[test]
fn wild_numbers_give_finite_verdicts() {
    for seed in 0..10 {
        let mut lab = Lab::new(seed);
        lab.setup.policy.min_effect_pct = if seed % 2 == 0 { 0.0 } else { 2.0 };
        for _ in 0..30 {
            let mut run = lab.draw(|_| 0.0);
            run.results.retain(|_| lab.random.f64() < 0.8);
            for result in &mut run.results {
                let wild = [0.0, 1e-12, 1.0, 1.0, 1.0, 1e12][lab.random.usize(..6)];
                metrics(result).values_mut().for_each(|value| *value *= wild);
            }
            let config = sweep("other", &[lab.random.u32(1..4)]).remove(0);
            run.results.push(ConfigResult::new(config, Arc::default(), Outcome::Missing));
            for judged in lab.record(run).configs {
                assert!((0.0..=1.0).contains(&judged.chance_worse), "{judged:?}");
                assert!(!judged.explanation().contains("NaN"), "{judged:?}");
            }
        }
    }
}
