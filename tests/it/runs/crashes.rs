//! `kill -9` at any moment.

use std::process::{Child, Stdio};
use std::time::Instant;

use super::*;
use crate::support::wait_until;

const MODELS: &str = "[{name: a}, {name: b}]";

fn spawn(sandbox: &Sandbox, line: &str) -> Child {
    let progress = std::fs::File::create(sandbox.path("progress.txt")).unwrap();
    sandbox.command(line).stdout(Stdio::null()).stderr(progress).spawn().unwrap()
}

/// Kills `line` at a random point of the time that it takes in a sandbox like this one.
fn killed(prepare: impl Fn() -> Sandbox, line: &str, times: u64, check: impl Fn(&Sandbox)) {
    let (sandbox, began) = (prepare(), Instant::now());
    assert!(spawn(&sandbox, line).wait().unwrap().code().is_some_and(|code| code < 2));
    let takes = began.elapsed();
    for seed in 0..times {
        let sandbox = prepare();
        let mut child = spawn(&sandbox, line);
        std::thread::sleep(takes.mul_f64(fastrand::Rng::with_seed(seed).f64()));
        child.kill().unwrap();
        child.wait().unwrap();
        check(&sandbox);
    }
}

/// The engines that were started and still run. A zombie holds nothing.
fn living_engines(sandbox: &Sandbox) -> Vec<u64> {
    let journal = sandbox.read("engine.jsonl");
    let pids = journal
        .lines()
        .filter_map(|line| serde_json::from_str::<Value>(line).ok()?["pid"].as_u64());
    let lives = |pid: &u64| {
        std::fs::read_link(format!("/proc/{pid}/cwd")).is_ok_and(|cwd| cwd == sandbox.path(""))
    };
    pids.filter(lives).collect()
}

fn kill_runs(times: u64) {
    killed(
        || with_suite(MODELS, ""),
        "run suite.yaml",
        times,
        |sandbox| {
            let finished = sandbox.read("progress.txt").matches("tok/s").count();
            let resumed = sandbox.run("run suite.yaml --resume").exits(0);
            let runs = stored_runs(sandbox);
            assert!(
                runs.iter()
                    .all(|run| configs(run).len() == 4 && !verdicts(run).contains(&"missing")),
                "{runs:?}"
            );
            // A second run means that the first had been sealed whole.
            assert!(
                runs.len() == 2 || resumed.stderr.matches("tok/s").count() <= 4 - finished,
                "{resumed:?}"
            );
            assert_eq!(living_engines(sandbox), [0; 0]);
        },
    );
}

fn kill_writers(times: u64) {
    let nights = [[1.0; 20].as_slice(), &[0.7; 3]].concat();
    let with = |stored: usize| {
        let sandbox = Sandbox::new();
        import(&sandbox, 1, &nights[..stored]);
        sandbox.write("history.csv", history_csv(1, &nights));
        sandbox
    };
    for (line, stored, exit) in [("import history.csv", 1, 0), ("check history.csv", 20, 1)] {
        killed(
            || with(stored),
            line,
            times,
            |sandbox| {
                assert!(stored_runs(sandbox).len() >= stored);
                sandbox.run(line).exits(exit);
                let runs = stored_runs(sandbox);
                assert!(
                    runs.len() == nights.len() && runs.iter().all(|run| configs(run).len() == 3)
                );
            },
        );
    }
    killed(
        || with(nights.len()),
        "baseline accept --reason fine",
        times,
        |sandbox| {
            sandbox.run("baseline accept --reason fine");
            let log = sandbox.run("baseline log --format json").exits(0).json();
            assert_eq!(log["decisions"].as_array().unwrap().len(), 1);
        },
    );
}

#[test]
fn a_few_kills_lose_nothing() {
    kill_runs(2);
    kill_writers(2);
}

#[test]
#[ignore = "takes minutes"]
fn two_hundred_kills_lose_nothing() {
    kill_runs(50);
    kill_writers(50);
}

#[test]
fn what_a_killed_run_finished_is_kept_and_the_rest_is_missing() {
    let sandbox =
        with_suite("[{name: a}, {name: b, args: [--fault, hang, --fault-once, marker]}]", "");
    let mut child = spawn(&sandbox, "run suite.yaml");
    wait_until("the second engine runs", || sandbox.path("marker").exists());
    sandbox.run("check").exits(2).says("has no run yet");
    child.kill().unwrap();
    child.wait().unwrap();

    assert_eq!(
        verdicts(&sandbox.run("check --format json").exits(3).json()),
        ["new", "new", "missing", "missing"]
    );
    let next = sandbox
        .run("run suite.yaml --format json")
        .exits(0)
        .says("Keeping what the interrupted run");
    assert_eq!(verdicts(&next.json()), ["ok", "ok", "new", "new"]);
    assert_eq!(living_engines(&sandbox), [0; 0]);
}

#[test]
fn a_run_is_not_resumed_with_other_engine_arguments() {
    let sandbox =
        with_suite("[{name: a}, {name: b, args: [--fault, hang, --fault-once, marker]}]", "");
    let mut child = spawn(&sandbox, "run suite.yaml");
    wait_until("the second engine runs", || sandbox.path("marker").exists());
    child.kill().unwrap();
    child.wait().unwrap();
    sandbox
        .run("run suite.yaml --resume --engine-arg=--print-env")
        .exits(0)
        .says("Keeping what the interrupted run")
        .says("[4/4]");
}
