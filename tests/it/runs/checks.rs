use super::*;

fn result(throughput: f64) -> String {
    let result = serde_json::json!({
        "model_id": "m", "num_prompts": 40, "completed": 40, "max_concurrency": 4, "best_of": 1,
        "random_input_len": 1024, "random_output_len": 1024,
        "output_throughput": throughput, "mean_tpot_ms": 4000.0 / throughput,
    });
    result.to_string()
}

#[test]
fn no_store_and_an_empty_one_are_never_a_pass() {
    let sandbox = Sandbox::new();
    sandbox.write("history.csv", history_csv(1, &[1.0]));
    sandbox.run("check").exits(2).says("there is no store at `baselines`");
    sandbox.run("check history.csv").exits(2).says("there is no store");
    std::fs::create_dir(sandbox.path("baselines")).unwrap();
    sandbox.run("check").exits(2).says("has no run yet");
    sandbox.run("replay").exits(2).says("has no run yet");
}

#[test]
fn another_client_s_results_are_judged_and_recorded_once() {
    let sandbox = Sandbox::new();
    import(&sandbox, 1, &[1.0; 10]);
    let check = |night: &str, throughput| {
        sandbox.write("results/r.json", result(throughput));
        sandbox.run(&format!("check results --engine atom --commit {night} --format json"))
    };
    assert_eq!(verdicts(&check("a", 401.123_456).exits(0).json()), ["ok"]);
    assert_eq!(verdicts(&check("b", 250.123_456).exits(0).json()), ["suspect"]);
    for _ in 0..2 {
        assert_eq!(verdicts(&check("c", 251.123_456).exits(1).json()), ["regressed"]);
    }
    assert_eq!(stored_runs(&sandbox).len(), 13);
}

#[test]
fn an_old_night_is_judged_from_its_own_past() {
    let sandbox = Sandbox::new();
    import(&sandbox, 5, &[1.0; 10]);
    sandbox.write("old.csv", history_csv(1, &[0.5]));
    assert_eq!(
        verdicts(&sandbox.run("check old.csv --no-record --format json").exits(0).json()),
        ["new"; 3]
    );
    assert_eq!(stored_runs(&sandbox).len(), 10);
}

#[test]
fn a_plan_lends_its_gates_to_another_client_s_results() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("baselines")).unwrap();
    sandbox.write(
        "suite.yaml",
        "engine: {kind: atom}\nsweep: {shapes: [1024/1024], concurrency: [4, 8]}
gates: [{min: {output_throughput: 500}}]\nmodels: [{name: m, path: org/m}]",
    );
    sandbox.write("r.json", result(400.0));
    sandbox.run("plan suite.yaml --out plan.json").exits(0);
    let run =
        sandbox.run("check --plan plan.json r.json --engine atom --format json").exits(1).json();
    assert_eq!(verdicts(&run), ["regressed", "missing"]);
}
