use std::sync::Arc;

use chrono::DateTime;

use super::*;
use crate::model::{Config, Measurement, Origin, Outcome, Spread, Value};
use crate::stats::Verdict;

fn info() -> RunInfo {
    RunInfo::new(DateTime::UNIX_EPOCH, "test", "head", Origin::Manual, "test")
}

fn side(rows: impl IntoIterator<Item = (Config, Vec<Measurement>)>) -> Side {
    let result = |(config, all)| ConfigResult::new(config, Arc::default(), Outcome::Measured(all));
    Side {
        name: "side".into(),
        results: rows.into_iter().map(result).collect(),
        is_selection: false,
    }
}

fn speed(value: f64) -> Measurement {
    Metrics::from([(Metric::TokensPerSecond, value)]).into()
}

/// A table of ten rows to a `group`.
fn table(speeds: impl IntoIterator<Item = f64>) -> Side {
    side((0u32..).zip(speeds).map(|(at, value)| {
        let config = Config::new([("group", Value::from(at / 10)), ("size", Value::from(at))]);
        (config, vec![speed(value)])
    }))
}

fn noisy(rows: usize, noise: f64, random: &mut fastrand::Rng) -> Vec<f64> {
    let mut normal = || (0..12).map(|_| random.f64()).sum::<f64>() - 6.0;
    (0..rows).map(|_| 1000.0 * (noise * normal()).exp()).collect()
}

fn compare(base: &Side, head: &Side) -> Comparison {
    Comparison::of_change(info(), base, head, Policy::default()).unwrap()
}

fn verdict(base: Vec<Measurement>, head: Vec<Measurement>) -> Verdict {
    let [base, head] = [base, head].map(|it| side([(Config::serving("e", "m", 1, 1, 1), it)]));
    compare(&base, &head).run.configs[0].verdict
}

fn sources(comparison: &Comparison) -> Vec<NoiseSource> {
    let Conclusion::Change { noise, .. } = &comparison.outcome else { unreachable!() };
    noise.iter().map(|estimate| estimate.source).collect()
}

#[test]
fn unchanged_tables_seldom_list_a_row_however_noisy() {
    let mut random = fastrand::Rng::with_seed(1);
    for (rows, noise) in [(2, 0.02), (12, 0.01), (30, 0.03), (150, 0.005), (150, 0.06)] {
        let listed = (0..100).filter(|_| {
            let [base, head] = [(); 2].map(|()| table(noisy(rows, noise, &mut random)));
            compare(&base, &head).run.count(Verdict::Regressed) > 0
        });
        let listed = listed.count();
        assert!(listed <= 4, "{listed} of 100 tables of {rows} rows with noise {noise}");
    }
}

#[test]
fn a_quiet_bulk_reveals_one_small_loss() {
    let mut random = fastrand::Rng::with_seed(2);
    let mut head = noisy(40, 0.004, &mut random);
    head[7] *= 0.94;
    let comparison = compare(&table(noisy(40, 0.004, &mut random)), &table(head));
    assert_eq!(comparison.run.count(Verdict::Regressed), 1);
    assert_eq!(comparison.run.configs[7].verdict, Verdict::Regressed);
    assert_eq!(sources(&comparison), [NoiseSource::Bulk]);
}

#[test]
fn a_loss_on_every_row_is_not_taken_for_noise() {
    let mut random = fastrand::Rng::with_seed(3);
    let head = noisy(30, 0.005, &mut random).into_iter().map(|value| value * 0.93);
    let comparison = compare(&table(noisy(30, 0.005, &mut random)), &table(head));
    assert_eq!(comparison.run.count(Verdict::Regressed), 30);
    assert_eq!(sources(&comparison), [NoiseSource::Default]);
}

#[test]
fn a_change_is_placed_by_what_its_rows_share() {
    let head = (0..40).map(|at| if at / 10 == 2 { 1500.0 } else { 1000.0 });
    let comparison = compare(&table([1000.0; 40]), &table(head));
    let Conclusion::Change { findings, .. } = comparison.outcome else { unreachable!() };
    assert_eq!(findings.len(), 1);
    assert_eq!((findings[0].rows, findings[0].of, findings[0].others_there), (10, 40, 0));
    assert_eq!(findings[0].place.iter().join(" "), "group=2");
}

#[test]
fn repeats_in_one_process_set_the_noise_but_never_all_of_it() {
    let with = |value, relative_sd| {
        vec![Measurement { spread: Some(Spread { relative_sd, repeats: 5 }), ..speed(value) }]
    };
    assert_eq!(verdict(with(1000.0, 0.0001), with(975.0, 0.0001)), Verdict::Ok);
    assert_eq!(verdict(with(1000.0, 0.005), with(930.0, 0.005)), Verdict::Regressed);
    assert_eq!(verdict(with(1000.0, 0.1), with(900.0, 0.1)), Verdict::Ok);
    assert_eq!(verdict(vec![speed(1000.0)], vec![speed(930.0)]), Verdict::Suspect);
}

#[test]
fn several_runs_settle_what_one_cannot() {
    let runs = |level: f64| [0.995, 1.0, 1.004, 1.002].map(|it| speed(level * it)).to_vec();
    assert_eq!(verdict(runs(1000.0), runs(960.0)), Verdict::Regressed);
}

#[test]
fn rounding_to_two_decimals_is_noise() {
    assert_eq!(verdict(vec![speed(0.04)], vec![speed(0.03)]), Verdict::Suspect);
    assert_eq!(verdict(vec![speed(4.0)], vec![speed(3.0)]), Verdict::Regressed);
}

#[test]
fn latency_is_judged_against_wider_noise() {
    let with = |speed, ttft| {
        vec![Metrics::from([(Metric::OutputThroughput, speed), (Metric::MeanTtft, ttft)]).into()]
    };
    assert_eq!(verdict(with(1000.0, 100.0), with(1000.0, 125.0)), Verdict::Ok);
    assert_eq!(verdict(with(1000.0, 100.0), with(1000.0, 200.0)), Verdict::Suspect);
    assert_eq!(verdict(with(1000.0, 100.0), with(1000.0, 2000.0)), Verdict::Regressed);
    assert_eq!(verdict(with(1000.0, 100.0), with(1500.0, 2000.0)), Verdict::Suspect);
}

#[test]
fn in_a_serving_sweep_a_lone_dip_is_a_suspect_and_a_shared_one_is_not() {
    let sweep = |figures: fn(u32) -> (f64, f64)| {
        side((1..=12).map(|concurrency| {
            let (speed, ttft) = figures(concurrency);
            let metrics =
                Metrics::from([(Metric::OutputThroughput, speed), (Metric::MeanTtft, ttft)]);
            (Config::serving("e", "m", 1, 1, concurrency), vec![metrics.into()])
        }))
    };
    let counts = |head| {
        let run = compare(&sweep(|_| (1000.0, 100.0)), &sweep(head)).run;
        (run.count(Verdict::Regressed), run.count(Verdict::Suspect))
    };
    assert_eq!(counts(|at| (if at == 3 { 920.0 } else { 1000.0 }, 100.0)), (0, 1));
    assert_eq!(counts(|at| (if at > 8 { 920.0 } else { 1000.0 }, 100.0)), (4, 0));
    assert_eq!(counts(|_| (1000.0, 200.0)), (12, 0));
}

#[test]
fn a_loss_that_grows_from_row_to_row_does_not_hide_in_the_bulk() {
    let head = [1010.0, 990.0, 1020.0, 1025.0, 975.0, 940.0, 935.0, 815.0, 740.0, 420.0];
    assert_eq!(compare(&table([1000.0; 10]), &table(head)).run.count(Verdict::Regressed), 3);
}

#[test]
fn a_cpu_gets_a_wider_allowance_between_runs() {
    let verdict = |backend: &str| {
        let [base, head] = [100.0, 86.0].map(|value| {
            let spread = Some(Spread { relative_sd: 0.01, repeats: 3 });
            side([(
                Config::new([("backend", backend.into())]),
                vec![Measurement { spread, ..speed(value) }],
            )])
        });
        compare(&base, &head).run.configs[0].verdict
    };
    assert_eq!([verdict("ROCm"), verdict("CPU")], [Verdict::Regressed, Verdict::Suspect]);
}

#[test]
fn a_pattern_break_is_laid_on_the_slow_side_in_either_order() {
    let named = |name: &str, speeds: [f64; 6]| Side { name: name.into(), ..table(speeds) };
    let mut sides =
        [named("even", [100.0; 6]), named("holed", [50.0, 52.0, 49.0, 2.0, 51.0, 48.0])];
    for _ in 0..2 {
        let outcome = Comparison::across(info(), "backend", &sides).unwrap().outcome;
        let Conclusion::Across { pattern_breaks, .. } = outcome else { unreachable!() };
        let found = pattern_breaks.iter().map(|it| (it.side.as_str(), it.config.number("size")));
        assert_eq!(found.collect_vec(), [("holed", Some(3))]);
        sides.reverse();
    }
}
