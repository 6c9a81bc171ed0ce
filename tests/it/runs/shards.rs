use super::*;

const TWO: &str = "[{name: a, runner: [big, rocm]}, {name: b}]";

#[test]
fn a_dead_shard_is_missing_until_a_rerun_delivers_it() {
    let sandbox = with_suite(TWO, "");
    let matrix =
        sandbox.run("plan suite.yaml --format matrix --out plan.json --commit abc").exits(0).json();
    assert_eq!(
        matrix["include"][0],
        serde_json::json!({"shard": 0, "name": "a", "runner": ["big", "rocm"]})
    );
    assert_eq!(matrix["include"][1]["runner"][0], "self-hosted");

    sandbox.run("run suite.yaml --plan plan.json --shard 0 --out shards/0").exits(0);
    assert!(!sandbox.path("baselines").exists());
    sandbox.run("check --plan plan.json shards").exits(2).says("there is no store");
    std::fs::create_dir(sandbox.path("baselines")).unwrap();
    let check = "check --plan plan.json shards/0 shards/1 --format json";
    assert_eq!(verdicts(&sandbox.run(check).exits(3).json()), ["new", "new", "missing", "missing"]);

    sandbox.run("run suite.yaml --plan plan.json --shard 1 --out shards/1").exits(0);
    for _ in 0..2 {
        assert_eq!(verdicts(&sandbox.run(check).exits(0).json()), ["new"; 4]);
    }
    assert_eq!(stored_runs(&sandbox).len(), 1);
    // The shards named their testbed as a plain run does.
    assert_eq!(verdicts(&sandbox.run("run suite.yaml --format json").exits(0).json()), ["ok"; 4]);
}

#[test]
fn results_of_another_plan_deliver_nothing() {
    let sandbox = with_suite(TWO, "");
    std::fs::create_dir(sandbox.path("baselines")).unwrap();
    sandbox.run("plan suite.yaml --out plan.json").exits(0);
    sandbox.run("run suite.yaml --plan plan.json --shard 0 --out old").exits(0);
    sandbox.run("run suite.yaml --plan plan.json --shard 2").exits(2).says("no shard 2");
    sandbox.run("plan suite.yaml --out plan.json").exits(0);
    let run =
        sandbox.run("check --plan plan.json old --format json").exits(3).says("Skipped a shard");
    assert_eq!(verdicts(&run.json()), ["missing"; 4]);
    sandbox.run("check --plan plan.json").exits(3);
}

#[test]
fn shards_are_balanced_by_how_long_history_says_they_take() {
    let sandbox = Sandbox::new();
    let models = "[{name: slow}, {name: x}, {name: y}, {name: z}]";
    sandbox.write("suite.yaml", format!("engine: {{kind: custom, command: [server, '{{port}}']}}\nsweep: {{shapes: [10/100], concurrency: [1], range_ratio: 1}}\nmodels: {models}"));
    let rows = [("slow", 10), ("x", 30), ("y", 30), ("z", 30)]
        .map(|(model, speed)| format!("2026-03-01,c,custom,{model},10,100,1,{speed}\n"));
    sandbox.write(
        "history.csv",
        format!(
            "timestamp,commit,engine,model,isl,osl,concurrency,output_throughput\n{}",
            rows.concat()
        ),
    );
    sandbox.run("import history.csv").exits(0);

    let plan = sandbox.run("plan suite.yaml --shards 2 --format json").exits(0).json();
    assert_eq!(plan["estimated_seconds"], 240.0);
    assert!(
        plan["shards"].as_array().unwrap().iter().all(|shard| shard["estimated_seconds"] == 120.0),
        "{plan}"
    );
}

#[test]
fn a_matrix_stays_under_github_s_limit() {
    let models = (0..600).map(|index| format!("{{name: m{index}}}")).collect::<Vec<_>>().join(", ");
    let plan =
        with_suite(&format!("[{models}]"), "").run("plan suite.yaml --format json").exits(0).json();
    let sizes =
        plan["shards"].as_array().unwrap().iter().map(|shard| shard["configs"].as_u64().unwrap());
    assert_eq!((sizes.len(), sizes.sum::<u64>()), (250, 1200));
}

#[test]
fn a_model_on_the_runners_disks_need_not_be_where_the_shards_are_planned() {
    let sandbox = with_suite("[{name: a}, {name: b, path: /only/on/its/runner}]", "");
    sandbox.run("plan suite.yaml").exits(2).says("there is no model at `/only/on/its/runner`");
    sandbox.run("plan suite.yaml --format matrix --out plan.json").exits(0);
    sandbox.run("run suite.yaml --plan plan.json --shard 0").exits(0);
}
