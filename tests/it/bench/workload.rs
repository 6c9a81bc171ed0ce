//! What the server is asked to do.

use itertools::Itertools;

use super::{DIALECTS, Engine, column, number};
use crate::support::Finished;

const FIXED: &str = "--osl 4 --range-ratio 1 --concurrency 4 --num-prompts 8";

#[test]
fn prompts_have_the_asked_length_on_every_engine() {
    for dialect in DIALECTS {
        let plain = if dialect == "atom" { "text" } else { "ids" };
        for (flag, kind) in [("", plain), ("--chat-template", "chat")] {
            let engine = Engine::start(&format!("--dialect {dialect} --ttft-ms 0"));
            let result = engine.measure(&format!("--isl 1000 {FIXED} {flag}"));
            let requests = engine.requests();
            assert_eq!(column(&requests, "prompt_tokens"), [1000.0; 16], "{dialect} {flag}");
            assert_eq!(requests[0]["prompt"], kind);
            assert_eq!(number(&result, "total_input_tokens"), 8000.0);
            assert_eq!(number(&result, "total_output_tokens"), 32.0);
        }
    }
}

#[test]
fn words_that_cost_more_than_a_token_do_not_lengthen_prompts() {
    for tokenizer in ["--letters-per-token 2", "--costly-words jazz,acid,wool,zone,herb,myth"] {
        let engine = Engine::start(&format!("--dialect atom --ttft-ms 0 {tokenizer}"));
        engine.measure(&format!("--isl 2001 {FIXED}"));
        assert_eq!(column(&engine.requests(), "prompt_tokens"), [2001.0; 16], "{tokenizer}");
    }
}

#[test]
fn a_model_with_a_small_vocabulary_gets_text() {
    let engine = Engine::start("--dialect llama.cpp --vocabulary 29000");
    engine.measure(&format!("--isl 100 {FIXED}"));
    assert!(engine.requests().iter().all(|request| request["prompt"] == "text"));
}

#[test]
fn a_config_gets_the_same_lengths_whatever_the_engine_and_warm_up() {
    let lengths = |dialect: &str, warmups: usize| {
        let engine = Engine::start(&format!("--dialect {dialect} --ttft-ms 0 --tpot-ms 0"));
        engine.measure(&format!("--isl 500 --osl 50 --concurrency 1 --warmups {warmups}"));
        let measured = &engine.requests()[warmups..];
        (column(measured, "prompt_tokens"), column(measured, "max_tokens"))
    };
    let (inputs, outputs) = lengths("atom", 0);
    assert!(!inputs.iter().all_equal() && !outputs.iter().all_equal());
    assert_eq!(lengths("vllm", 3), (inputs, outputs));
}

#[test]
fn a_reused_server_never_sees_a_prefix_twice() {
    for dialect in ["atom", "vllm"] {
        let engine = Engine::start(&format!("--dialect {dialect} --ttft-ms 0 --tpot-ms 0"));
        for _ in 0..2 {
            engine.measure("--isl 64 --osl 4 --concurrency 8");
        }
        let shared = column(&engine.requests(), "shared_prefix");
        assert_eq!(shared.len(), 192);
        // By chance a word or two, and far from a cache's block of 16.
        assert!(shared.iter().all(|&tokens| tokens <= 3.0), "{shared:?}");
    }
}

#[test]
fn concurrency_is_as_asked_under_a_low_limit_on_open_files() {
    let engine = Engine::start("--ttft-ms 0 --tpot-ms 2000");
    let under = |limit: &str| {
        let line = format!(
            "ulimit {limit} 64; exec \"$0\" bench --url {} --isl 8 --osl 2 --range-ratio 1 \
             --concurrency 300 --num-prompts 300 --warmups 0",
            engine.url
        );
        let mut shell = engine.sandbox.program("sh");
        Finished::from(shell.args(["-c", &line, env!("CARGO_BIN_EXE_perfhound")]).output().unwrap())
    };
    under("-Sn").exits(0);
    assert_eq!(column(&engine.requests(), "in_flight").into_iter().fold(0.0, f64::max), 300.0);
    under("-n").exits(3).says("needs 728 open files");
}

#[test]
fn requests_carry_the_benchmarks_settings_and_the_users() {
    let engine = Engine::start("--dialect llama.cpp");
    engine.measure(&format!(r#"--isl 8 {FIXED} --extra-body '{{"top_k": 1, "temperature": 1}}'"#));
    let body = &engine.requests()[0]["body"];
    assert_eq!((&body["ignore_eos"], &body["stream"]), (&true.into(), &true.into()));
    assert_eq!((number(body, "top_k"), number(body, "temperature")), (1.0, 1.0));
    assert_eq!(body["grammar"], "root ::= [ -~]+");
}
