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
    let shown = sandbox.run("check").exits(1).says("1 regressed (throughput gate broken)");
    assert!(!shown.stdout.contains("baseline accept"), "{}", shown.stdout);
    sandbox.run("report --repo o/r --dry-run").exits(0).says("A gate is a fixed limit");
    sandbox.run("baseline accept --reason known").exits(2).says("A gate is a fixed limit");
}

/// A line of SGLang's file, which has neither a time nor a commit. A speed of 0 is a failure.
fn line(concurrency: u32, speed: f64) -> String {
    let result = serde_json::json!({
        "backend": "sglang", "total_output_tokens_retokenized": 1, "model": "m",
        "random_input_len": 1024, "random_output_len": 1024, "max_concurrency": concurrency,
        "completed": if speed > 0.0 { 40 } else { 0 }, "output_throughput": speed * concurrency as f64,
    });
    format!("{result}\n")
}

fn speed(night: u32) -> f64 {
    100.0 + f64::from(night * 7 % 11) / 13.0 + 1e-6
}

fn append(sandbox: &Sandbox, speed: f64) {
    let old = std::fs::read_to_string(sandbox.path("out/all.jsonl")).unwrap_or_default();
    sandbox.write("out/all.jsonl", old + &line(4, speed) + &line(8, speed));
}

/// Commits c1 to c8, each checked after its lines were appended.
fn with_eight_nights() -> Sandbox {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("baselines")).unwrap();
    for night in 1..=8 {
        append(&sandbox, speed(night));
        sandbox.run(&format!("check out --commit c{night}")).exits(0);
    }
    sandbox
}

#[test]
fn an_appended_file_says_nothing_of_a_commit_that_added_no_line() {
    let sandbox = with_eight_nights();
    sandbox.run("check out --commit c8").exits(0).says("2 ok");
    sandbox.run("check out --commit c9").exits(3).says("nothing new was measured for commit c9");
    sandbox.run("import out --commit c9 --timestamp 2026-01-01").exits(0).says("Nothing new");

    append(&sandbox, 0.0);
    for _ in 0..2 {
        let run = sandbox.run("check out --commit c9 --format json").exits(3).json();
        assert_eq!(verdicts(&run), ["failed"; 2]);
    }
    append(&sandbox, speed(10));
    for _ in 0..2 {
        let run = sandbox.run("check out --commit c10 --format json").exits(0).json();
        assert_eq!(verdicts(&run), ["ok"; 2]);
    }
    assert_eq!(stored_runs(&sandbox).len(), 10);
}

#[test]
fn a_config_that_fails_again_beside_new_results_is_failed_again() {
    for (commits, dated) in [(["a", "a"], false), (["a", "a"], true), (["a", "b"], true)] {
        let sandbox = Sandbox::new();
        std::fs::create_dir(sandbox.path("baselines")).unwrap();
        for (hour, commit) in (1..).zip(commits) {
            let date =
                if dated { format!(r#"{{"date": "20260301-0{hour}0000", "#) } else { "{".into() };
            sandbox.write("r.jsonl", (line(4, 0.0) + &line(8, speed(hour))).replace('{', &date));
            for _ in 0..2 {
                sandbox.run(&format!("check r.jsonl --commit {commit}")).exits(3).says("1 failed");
            }
        }
        assert_eq!(stored_runs(&sandbox).len(), 2);
    }
}

#[test]
fn a_failure_among_repeats_is_not_green() {
    let sandbox = with_eight_nights();
    append(&sandbox, speed(9));
    append(&sandbox, 0.0);
    for _ in 0..2 {
        sandbox.run("check out --commit c9").exits(3).says("2 ok").says("no request completed");
    }
    assert_eq!(stored_runs(&sandbox).len(), 9);
}

#[test]
fn a_plan_takes_only_what_no_other_run_has() {
    let sandbox = with_eight_nights();
    sandbox.write(
        "suite.yaml",
        "testbed: default\nengine: {kind: sglang}\nmodels: [{name: m, path: org/m}]
sweep: {shapes: [1024/1024], concurrency: [4, 8]}",
    );
    sandbox.run("plan suite.yaml --out plan.json --commit c9").exits(0);
    let check =
        |results: &str| sandbox.run(&format!("check --plan plan.json {results} --format json"));
    assert_eq!(verdicts(&check("out absent").exits(3).says("absent").json()), ["missing"; 2]);

    sandbox.write("old/r.json", line(4, 90.1).replace('{', r#"{"commit": "c7", "#));
    check("old").exits(2).says("is of commit c7, and the plan is of c9");
    sandbox.write("cut/r.json", line(4, 90.1).replace('}', ""));
    check("cut").exits(2).says("cut/r.json");

    append(&sandbox, 50.0);
    for _ in 0..2 {
        let run = check("out").json();
        assert_eq!(run["configs"][0]["metrics"]["output_throughput"]["value"], 200.0);
        assert!(!verdicts(&run).contains(&"ok"), "{run}");
    }
}

#[test]
fn a_folder_that_keeps_old_files_gives_each_night_its_own_time() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("baselines")).unwrap();
    let deliver = |night: u32, concurrency: u32| {
        let date = format!(r#"{{"date": "2026030{night}-01{concurrency:02}00", "#);
        let result = line(concurrency, speed(night)).replace('{', &date);
        sandbox.write(&format!("out/{night}-{concurrency}.json"), result);
        let mut check = sandbox.command(&format!("check out --commit c{night} --format json"));
        Finished::from(check.env("GITHUB_EVENT_NAME", "schedule").output().unwrap()).exits(0).json()
    };
    for night in 1..=3 {
        deliver(night, 4);
        let run = deliver(night, 8);
        assert_eq!(run["timestamp"], format!("2026-03-0{night}T01:04:00Z"));
        assert_eq!((configs(&run).len(), run["origin"].as_str()), (2, Some("nightly")));
    }
    sandbox.run("check out --commit c4").exits(3).says("the newest under commit c3");
    assert_eq!(stored_runs(&sandbox).len(), 3);
}

#[test]
fn rows_with_times_of_their_own_are_judged_together() {
    let sandbox = Sandbox::new();
    import(&sandbox, 1, &[1.0; 10]);
    let rows =
        history_csv(11, &[0.5]).replacen("T01:00", "T00:40", 1).replacen("T01:00", "T00:50", 1);
    sandbox.write("tonight.csv", rows);
    for _ in 0..2 {
        let run = sandbox.run("check tonight.csv --format json").exits(1).json();
        assert_eq!(verdicts(&run), ["regressed"; 3]);
    }
    sandbox.run("check tonight.csv --commit c12").exits(3).says("nothing new");
}

#[test]
fn commits_of_one_day_keep_the_order_of_the_file() {
    for commits in [["f00d", "abcd"], ["abcd", "f00d"]] {
        let sandbox = Sandbox::new();
        std::fs::create_dir(sandbox.path("baselines")).unwrap();
        let rows = commits.map(|commit| format!("2026-03-01,{commit},m,1,1,4,100\n")).concat();
        sandbox.write(
            "h.csv",
            "timestamp,commit,model,isl,osl,concurrency,output_throughput\n".to_owned() + &rows,
        );
        for _ in 0..2 {
            assert_eq!(sandbox.run("check h.csv --format json").json()["commit"], commits[1]);
        }
        assert!(stored_runs(&sandbox).iter().map(|run| &run["commit"]).eq(&commits));
    }
}

#[test]
fn flags_about_results_need_results() {
    let sandbox = Sandbox::new();
    import(&sandbox, 1, &[1.0]);
    sandbox.run("check --commit c9 --engine vllm").exits(2).says("no results were given");
    sandbox.run("check --no-record").exits(2);
}

#[test]
fn a_slip_in_a_name_does_not_bypass_the_baseline_in_silence() {
    let sandbox = Sandbox::new();
    import(&sandbox, 1, &[1.0; 10]);
    let tonight = history_csv(11, &[0.5]);
    sandbox.write("case.csv", tonight.replace(",m,", ",M,"));
    sandbox.run("check case.csv --no-record --testbed Default").exits(1);
    sandbox.write("bare.csv", tonight.replace("engine,", "").replace("atom,", ""));
    sandbox.run("check bare.csv --no-record").says("nearest").says("engine=atom,model=m");
    sandbox.run("check case.csv --no-record --testbed other").says("in testbed `default`");
}

#[test]
fn round_figures_may_come_again() {
    for commits in [["a", "b", "c", "d"], ["a"; 4]] {
        let sandbox = Sandbox::new();
        std::fs::create_dir(sandbox.path("baselines")).unwrap();
        for (commit, speed) in commits.into_iter().zip([800.0, 1000.0, 1000.0, 800.0]) {
            sandbox.write("r.json", result(speed).replace('{', r#"{"mean_ttft_ms": 20, "#));
            sandbox.run(&format!("check r.json --engine atom --commit {commit}")).exits(0);
        }
        // Only the same figures, straight after and for the same commit, are the same check again.
        assert_eq!(stored_runs(&sandbox).len(), if commits[1] == "a" { 3 } else { 4 });
    }
}

#[test]
fn a_row_that_names_its_commit_is_no_copy_of_another_commit_s() {
    let sandbox = Sandbox::new();
    let mut rows = "commit,model,isl,osl,concurrency,output_throughput\n".to_owned();
    for (day, more) in [(1, "c1,m,1,1,4,1000.123456\n"), (2, "c2,m,1,1,4,1000.123456\n")] {
        rows += more;
        sandbox.write("h.csv", &rows);
        sandbox.run(&format!("import h.csv --timestamp 2026-01-0{day}")).says("1 result in 1 run");
    }
}

#[test]
fn rows_of_two_testbeds_are_not_repeats() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "h.csv",
        "timestamp,commit,model,isl,osl,concurrency,output_throughput,testbed
2026-01-01,c1,m,1,1,4,500,small\n2026-01-01,c1,m,1,1,4,1000,large\n",
    );
    sandbox.run("import h.csv").exits(2).says("differ in `testbed`");
}

#[test]
fn only_a_model_with_two_parallelisms_is_named_by_them() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "h.csv",
        "timestamp,commit,model,isl,osl,concurrency,output_throughput,tp
2026-01-01,c1,a,1,1,4,500,8\n2026-01-01,c1,b,1,1,4,500,8\n2026-01-01,c1,b,1,1,4,300,4\n",
    );
    sandbox.run("import h.csv").exits(0);
    let shown = sandbox.run("baseline show --testbed DEFAULT --format json").exits(0).json();
    let named = Vec::from_iter(configs(&shown).iter().map(|it| it["tensor_parallel"].as_u64()));
    assert_eq!(named, [None, Some(4), Some(8)]);
}

#[test]
fn a_branch_s_name_is_stored_as_its_commit() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("baselines")).unwrap();
    let script = "git init -q && git -c user.name=t -c user.email=t@example.invalid \
        commit -q --allow-empty -m first && git rev-parse HEAD";
    let head = Finished::from(sandbox.program("sh").args(["-c", script]).output().unwrap()).stdout;
    sandbox.write("r.json", result(400.123_456));
    for _ in 0..2 {
        let run = sandbox.run("check r.json --engine atom --commit HEAD --format json");
        assert_eq!(run.exits(0).json()["commit"], head.trim());
    }
}
