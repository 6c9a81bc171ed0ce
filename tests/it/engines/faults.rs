//! Whatever goes wrong with an engine is exit 3, with its cause named.

use super::*;

/// The fault strikes the first config of the first start. The second must still be measured.
#[track_caller]
fn mid_sweep(fault: &str, keys: &str, cause: &str) {
    let sandbox = scripted(&format!("--fault {fault} --fault-once struck"), keys);
    let finished = run(&sandbox).exits(3).says(cause);
    assert_eq!(verdicts(&finished), ["failed", "new"]);
    assert_eq!(events(&sandbox, "start").len(), 2);
}

#[test]
fn an_exit_at_start_comes_with_the_logs_tail() {
    let finished = run(&scripted("--fault exit-at-start", "")).exits(3);
    assert_eq!(verdicts(&finished), ["failed", "failed"]);
    finished.says("at start, the engine exited with code 1").says("cannot load the model");
}

#[test]
fn a_fatal_line_at_start_is_not_waited_out() {
    run(&scripted("--fault fatal-at-start", ""))
        .exits(3)
        .says("logged a fatal error: Memory access fault");
}

#[test]
fn a_suite_can_name_fatal_lines() {
    let sandbox = scripted("--fault hang-at-start", "fatal: ['^scripted .*: starting$']");
    run(&sandbox).exits(3).says("logged a fatal error: scripted engine: starting");
}

#[test]
fn an_engine_that_never_listens_times_out() {
    let sandbox = scripted("--fault hang-at-start", "start_timeout: 200ms");
    run(&sandbox).exits(3).says("not ready within 200ms").says("nothing listens on port");
}

#[test]
fn a_port_of_the_suites_own_is_refused_and_not_waited_for() {
    let sandbox = with_engine("kind: atom, binary: SCRIPTED", "path: a/b, args: [--server_port=0]");
    run(&sandbox).exits(3).says("take `--server-port` out of its arguments");
}

#[test]
fn a_missing_program_is_named() {
    let sandbox = with_engine("kind: custom, command: 'no-such-server {port}'", "");
    run(&sandbox).exits(3).says("cannot start the engine, `no-such-server`");
}

#[test]
fn an_engine_that_dies() {
    mid_sweep("die", "", "the engine exited");
}

#[test]
fn an_engine_that_hangs() {
    mid_sweep("hang", "stall_timeout: 3s", "hung");
}

#[test]
fn an_engine_that_logs_a_fatal_line_and_lives_on() {
    mid_sweep("fatal", "", "logged a fatal error: Memory access fault");
}

#[test]
fn an_error_inside_a_200_stream() {
    mid_sweep("stream-error", "", "error inside the stream");
}

#[test]
fn output_that_is_cut_short() {
    mid_sweep("short", "", "output cut short");
}

#[test]
fn a_log_flood_is_a_failure_and_does_not_fill_the_disk() {
    let sandbox = with_engine("kind: custom, command: 'yes {port} and more of the same'", "");
    run(&sandbox).exits(3).says("flooded its log");
    let log = fs::metadata(sandbox.path("out/logs/m-engine-1.log")).unwrap();
    assert!(log.len() < 33 << 20, "{}", log.len());
}

#[test]
fn a_line_that_never_ends_is_a_failure() {
    let sandbox = scripted("--fault endless-line --startup-ms 600000", "");
    let finished = run(&sandbox).exits(3).says("a line that had not ended");
    assert!(finished.stdout.len() < 50_000);
}
