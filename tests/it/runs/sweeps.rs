use super::*;

const ONE: &str = "[{name: m}]";

#[test]
fn the_first_run_starts_the_baseline_on_one_engine_start_for_each_variant() {
    let sandbox = with_suite("[{name: m, variants: [{}, {name: MTP3}]}]", "");
    sandbox
        .run("run suite.yaml --commit abc")
        .exits(0)
        .says("started the baseline")
        .says("[4/4] m MTP3 8/12 c=2");
    assert_eq!(engine_starts(&sandbox), 2);
    let result: Value = serde_json::from_str(&sandbox.read("perfhound-out/result.json")).unwrap();
    assert_eq!((verdicts(&result), &result["commit"]), (vec!["new"; 4], &"abc".into()));
    assert!(sandbox.read("perfhound-out/report.md").contains("MTP3"));
    assert_eq!(verdicts(&sandbox.run("run suite.yaml --format json").exits(0).json()), ["ok"; 4]);
}

#[test]
fn a_slowdown_is_measured_again_before_it_is_listed_and_never_becomes_the_baseline() {
    let sandbox = with_suite(ONE, "");
    sandbox.run("run suite.yaml").exits(0);
    let slow = sandbox
        .run(&format!("run suite.yaml {SLOW} --format json"))
        .exits(1)
        .says("again on a fresh engine start");
    assert!(engine_starts(&sandbox) >= 3);
    let slow = slow.json();
    assert_eq!(verdicts(&slow), ["regressed"; 2]);
    assert!(
        slow["configs"][0]["metrics"]["output_throughput"]["change_pct"].as_f64().unwrap() < -50.0
    );
    assert_eq!(slow["incidents"][0]["differences"][0]["name"], "arguments");

    sandbox.run(&format!("run suite.yaml {SLOW}")).exits(1);
    sandbox.run("check").exits(1).says("The newest stored run is");
    sandbox.run("run suite.yaml").exits(0);
}

#[test]
fn one_slow_engine_start_is_not_a_regression() {
    let sandbox = with_suite(ONE, "");
    sandbox.run("run suite.yaml").exits(0);
    let once =
        "--engine-arg=--fault=slow --engine-arg=--slow-factor=4 --engine-arg=--fault-once=marker";
    sandbox.run(&format!("run suite.yaml {once}")).exits(0).says("again on a fresh engine start");
}

#[test]
fn with_no_budget_a_suspect_stays_one() {
    let sandbox = with_suite(ONE, "confirm_budget: 0s");
    sandbox.run("run suite.yaml").exits(0);
    let run = sandbox
        .run(&format!("run suite.yaml {SLOW} --format json"))
        .exits(0)
        .says("no room for 2 suspects");
    assert_eq!((verdicts(&run.json()), engine_starts(&sandbox)), (vec!["suspect"; 2], 2));
}

#[test]
fn repeats_each_get_an_engine_start() {
    let sandbox = with_suite(ONE, "repeats: 3");
    sandbox.run("run suite.yaml").exits(0).says("[6/6]");
    assert_eq!(engine_starts(&sandbox), 3);
}

#[test]
fn no_record_leaves_no_store() {
    let sandbox = with_suite(ONE, "");
    sandbox.run("run suite.yaml --no-record").exits(0).says("Not recorded");
    assert!(!sandbox.path("baselines").exists());
}

#[test]
fn a_regression_wins_over_a_failure() {
    let models = "[{name: m, gates: [{max: {mean_tpot_ms: 1}}]}, {name: dead, args: [--fault, exit-at-start]}]";
    let run = with_suite(models, "").run("run suite.yaml --format json").exits(1).json();
    assert_eq!(verdicts(&run).into_iter().filter(|verdict| *verdict == "failed").count(), 2);
}

#[test]
fn gates_are_enforced_or_only_recorded_and_an_absent_metric_breaks_one() {
    for (gate, exit) in [
        ("{min: {output_throughput: 1, success_rate: 1}}", 0),
        ("{only: concurrency=2, min: {output_throughput: 1e6}}", 1),
        ("{min: {output_throughput: 1e6}, enforce: false}", 0),
        ("{min: {accept_length: 1}}", 1),
    ] {
        with_suite(ONE, &format!("gates: [{gate}]"))
            .run("run suite.yaml")
            .exits(exit)
            .says("Gates");
    }
}

#[test]
fn only_a_whole_run_retires_what_left_the_suite() {
    let sandbox = with_suite("[{name: kept}, {name: gone}]", "");
    sandbox.run("run suite.yaml").exits(0);
    let retired =
        |line: &str| sandbox.run(line).exits(0).json()["retired"].as_array().map_or(0, Vec::len);
    assert_eq!(retired("run suite.yaml --only kept --format json"), 0);
    write_suite(&sandbox, "[{name: kept}]", "");
    assert_eq!(retired("run suite.yaml --format json"), 2);
}

#[test]
fn testbeds_keep_baselines_apart() {
    let sandbox = with_suite(ONE, "testbed: fast");
    sandbox.run("run suite.yaml").exits(0);
    let other =
        sandbox.run(&format!("run suite.yaml {SLOW} --testbed slow --format json")).exits(0).json();
    assert_eq!(verdicts(&other), ["new"; 2]);
}

#[test]
fn a_regression_is_explained_by_the_kernel_table_of_the_last_good_run() {
    let profiled =
        "[{name: m, engine: {profile: {args: [--torch-profiler-dir, '{traces}'], routes: true}}}]";
    let sandbox = with_suite(profiled, "");
    sandbox.run("run suite.yaml").exits(0).says("Profiling");
    assert!(!sandbox.run("run suite.yaml").exits(0).stderr.contains("Profiling"));
    sandbox.run(&format!("run suite.yaml {SLOW}")).exits(1).says("Performance Summary");
}

#[test]
fn a_sudden_loss_across_a_sweep_is_spot_checked_on_its_quickest_config() {
    let wide = "[{name: m, sweep: {concurrency: [1, 2, 3, 4]}}]";
    let once =
        "--engine-arg=--fault=slow --engine-arg=--slow-factor=4 --engine-arg=--fault-once=marker";
    let sandbox = with_suite(wide, "");
    let measured = sandbox.run("run suite.yaml --testbed default --format json").exits(0).json();
    let mut csv =
        "timestamp,commit,engine,model,isl,osl,concurrency,output_throughput,mean_tpot_ms\n"
            .to_owned();
    for (day, config) in itertools::iproduct!(10..25, configs(&measured)) {
        let [throughput, tpot] = ["output_throughput", "mean_tpot_ms"]
            .map(|name| config["metrics"][name]["value"].as_f64().unwrap());
        let wobble = 1.0 + f64::from(day % 5) / 200.0;
        csv += &format!(
            "2026-03-{day},c{day},custom,m,8,12,{},{},{}\n",
            config["concurrency"],
            throughput * wobble,
            tpot / wobble
        );
    }
    sandbox.write("history.csv", csv);
    sandbox.run("import history.csv").exits(0);

    let run = "run suite.yaml --testbed default --no-record";
    let lasting = sandbox.run(&format!("{run} {SLOW}")).exits(1).says("[5/5]");
    assert!(!lasting.stderr.contains("[6/"), "{lasting:?}");
    sandbox.run(&format!("{run} {once}")).exits(0).says("[8/8]");
}

#[test]
fn variants_of_one_name_each_get_their_own_engine() {
    let split = "[{name: m, variants: [{max_concurrency: 1}, {min_concurrency: 2, args: [--fault, exit-at-start]}]}]";
    let sandbox = with_suite(split, "");
    let run = sandbox.run("run suite.yaml --format json").exits(3).says("Starting m (2)").json();
    assert_eq!(verdicts(&run), ["new", "failed"]);
    assert!(sandbox.read("perfhound-out/logs/m-2-engine-1.log").contains("exit-at-start"));
    let ab = sandbox.run("ab suite.yaml --max-rounds 1 --format json").exits(3).json();
    assert_eq!(verdicts(&ab), ["suspect", "failed"]);
}
