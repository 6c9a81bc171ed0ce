//! Nothing is left running, however a run ends.

use super::*;

const STUCK: &str = "--spawn-worker --ignore-signals --fault hang";

fn pids(sandbox: &Sandbox) -> Vec<i64> {
    let starts = events(sandbox, "start");
    let pids: Vec<_> = starts
        .iter()
        .flat_map(|start| [&start["pid"], &start["worker_pid"]])
        .filter_map(Value::as_i64)
        .collect();
    assert!(!pids.is_empty());
    pids
}

/// The fields after the name: state, parent, process group and so on.
fn status(pid: i64) -> Option<Vec<String>> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    Some(stat.rsplit_once(") ")?.1.split(' ').map(String::from).collect())
}

fn running(pids: &[i64]) -> usize {
    pids.iter().filter_map(|pid| status(*pid)).filter(|fields| fields[0] != "Z").count()
}

#[test]
fn after_success_even_a_worker_that_ignores_signals_is_gone() {
    let sandbox = scripted("--spawn-worker", "");
    run(&sandbox).exits(0);
    assert_eq!(running(&pids(&sandbox)), 0);
    assert_eq!(contents(&sandbox, "cache"), "");
}

#[test]
fn after_a_crash_its_worker_is_gone() {
    let sandbox = scripted("--spawn-worker --fault die", "");
    run(&sandbox).exits(3);
    assert_eq!(running(&pids(&sandbox)), 0);
}

#[test]
fn after_ctrl_c_and_sigterm() {
    for signal in [Signal::INT, Signal::TERM] {
        let sandbox = scripted(STUCK, "");
        let child = start_run(&sandbox);
        assert_eq!(running(&pids(&sandbox)), 2);
        interrupt(child, signal).exits(3).says("interrupted");
        assert_eq!(running(&pids(&sandbox)), 0);
    }
}

#[test]
fn a_process_that_left_the_group_is_found() {
    let sandbox = with_engine(
        "kind: custom, command: 'setsid --wait --fork SCRIPTED --port {port} --journal JOURNAL'",
        "",
    );
    run(&sandbox).exits(0);
    assert_eq!(running(&pids(&sandbox)), 0);
}

#[test]
fn after_kill_9_the_guard_ends_the_engine() {
    let sandbox = scripted(STUCK, "");
    interrupt(start_run(&sandbox), Signal::KILL);
    wait_until("the engine is gone", || running(&pids(&sandbox)) == 0);
}

#[test]
fn with_the_guard_killed_too_the_next_run_ends_only_what_was_left() {
    let sandbox = scripted(STUCK, "");
    let child = start_run(&sandbox);
    let left = pids(&sandbox);
    let guard = status(left[0]).unwrap()[2].parse().unwrap();
    kill_process(Pid::from_raw(guard).unwrap(), Signal::KILL).unwrap();

    let other = scripted("", "");
    let next = || {
        finish(other.command(RUN).arg("--no-record").env("XDG_CACHE_HOME", sandbox.path("cache")))
    };
    next().exits(0);
    assert_eq!(running(&left), 2, "the engine of a live run is not a leftover");
    interrupt(child, Signal::KILL);
    assert_eq!(running(&left), 2);
    next().exits(0);
    assert_eq!(running(&left), 0);
}
