//! What goes wrong gives a cause and no number; what only looks odd gives a number.

use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use super::{DIALECTS, Engine, number};
use crate::support::{Finished, wait_until};

const LOAD: &str = "--isl 16 --osl 8 --range-ratio 1 --concurrency 2 --num-prompts 6 --warmups 0";

#[track_caller]
fn fails(engine_flags: &str, bench_flags: &str, cause: &str) {
    let finished = Engine::start(engine_flags).bench(bench_flags).exits(3).says(cause);
    assert_eq!(finished.stdout, "");
}

#[test]
fn one_bad_request_fails_the_config_and_names_the_cause() {
    for (fault, cause) in [
        ("stream-error", "error inside the stream: the KV cache is exhausted"),
        ("short", "output cut short: 4 of 8 tokens"),
        ("break-off", "the stream broke off after"),
        ("end-early", "it ended without [DONE]"),
        ("die", "the stream broke off"),
        ("no-usage", "the stream has no `usage`"),
        ("http-error --http-status 429", "429 Too Many Requests from /v1/completions: The queue"),
    ] {
        for dialect in DIALECTS {
            let engine = format!("--dialect {dialect} --ttft-ms 0 --tpot-ms 1");
            fails(&format!("{engine} --fault-after 5 --fault {fault}"), LOAD, cause);
        }
    }
}

#[test]
fn an_error_is_seen_inside_a_batch() {
    let load = "--isl 16 --osl 200 --concurrency 64 --num-prompts 64 --warmups 1";
    fails("--tpot-ms 1 --fault stream-error --fault-after 64 --linger-ms 5000", load, "KV cache");
}

#[test]
fn a_failure_in_warm_up_counts_and_ends_the_run_at_once() {
    let engine = Engine::start("--fault short");
    engine.bench("--isl 16 --osl 8 --concurrency 2 --warmups 1000").exits(3).says("in warm-up");
    assert!(engine.requests().len() <= 2);
}

#[test]
fn keep_alive_comments_do_not_hide_a_hang() {
    let flags = format!("{LOAD} --stall-timeout 1s");
    fails("--fault hang --comments", &flags, "the server hung: no token for 1s");
}

#[test]
fn a_frame_that_never_ends_is_refused() {
    fails("--fault endless-frame", LOAD, "over the limit of 1 MiB");
}

#[test]
fn a_server_that_cannot_serve_says_why() {
    fails("--context-limit 20", LOAD, "exceeds the maximum context length");
    fails("--dialect llama.cpp --startup-ms 60000", LOAD, "503 Service Unavailable");
    fails("--api-key secret", LOAD, "401 Unauthorized");
    fails("", &format!("{LOAD} --model other"), "No such model");
    fails("", "--isl 8 --osl 8 --concurrency 1 --chat-template", "template takes 8 tokens");

    let mut gone = Engine::start("");
    gone.process.kill().unwrap();
    gone.process.wait().unwrap();
    gone.bench(LOAD).exits(3).says(&format!("cannot connect to {}", gone.url));
}

#[test]
fn split_frames_and_comment_lines_are_no_fault() {
    for dialect in DIALECTS {
        let engine = Engine::start(&format!("--dialect {dialect} --split-frames --comments"));
        assert_eq!(number(&engine.measure(LOAD), "total_output_tokens"), 48.0);
    }
}

#[test]
fn a_client_that_was_held_up_says_so() {
    let engine = Engine::start("--ttft-ms 0 --tpot-ms 20");
    let load = "--isl 16 --osl 8 --concurrency 2 --warmups 0 --format json";
    let line = format!("bench --url {} {load}", engine.url);
    let client = engine.sandbox.command(&line).stdout(Stdio::piped()).spawn().unwrap();
    wait_until("a request has ended", || !engine.requests().is_empty());
    kill_process(Pid::from_child(&client), Signal::STOP).unwrap();
    std::thread::sleep(Duration::from_millis(700));
    kill_process(Pid::from_child(&client), Signal::CONT).unwrap();
    let result = Finished::from(client.wait_with_output().unwrap()).exits(0).json();
    assert!(result["caveat"].as_str().unwrap().contains("the client lagged"));
}
