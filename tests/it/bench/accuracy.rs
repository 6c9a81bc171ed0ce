//! Reported times against the times at which the server wrote its chunks.

use serde_json::Value;

use super::{DIALECTS, Engine, column, number};

/// A busy machine can hold a client up at any moment, whereas a fault in it shows on every try.
#[track_caller]
fn eventually(engine_flags: &str, bench_flags: &str, check: impl Fn(&Value, &Truth) -> bool) {
    let mut misses = Vec::new();
    for _ in 0..5 {
        let engine = Engine::start(engine_flags);
        let result = engine.measure(bench_flags);
        let truth = Truth::of(&engine.requests()[number(&result, "num_warmups") as usize..]);
        if check(&result, &truth) {
            return;
        }
        misses.push(format!("{truth:?}, but {result}"));
    }
    panic!("{engine_flags}: {misses:#?}");
}

#[derive(Debug)]
struct Truth {
    ttft_ms: f64,
    tpot_ms: f64,
}

impl Truth {
    fn of(requests: &[Value]) -> Self {
        let mean = |values: Vec<f64>| values.iter().sum::<f64>() / values.len() as f64;
        let tpot = |request: &Value| {
            let decoding = number(request, "e2el_ms") - number(request, "ttft_ms");
            decoding / (number(request, "completion_tokens") - 1.0)
        };
        Self {
            ttft_ms: mean(column(requests, "queued_ms")) + mean(column(requests, "ttft_ms")),
            tpot_ms: mean(requests.iter().map(tpot).collect()),
        }
    }

    fn has_tpot_of(&self, result: &Value) -> bool {
        (number(result, "mean_tpot_ms") / self.tpot_ms - 1.0).abs() < 0.005
    }

    fn has_ttft_of(&self, result: &Value) -> bool {
        (0.0..25.0).contains(&(number(result, "mean_ttft_ms") - self.ttft_ms))
    }
}

#[test]
fn tpot_counts_tokens_and_itl_counts_chunks_in_every_dialect() {
    std::thread::scope(|scope| {
        for (dialect, per_chunk) in DIALECTS.into_iter().zip([4.0, 1.0, 3.0, 2.0]) {
            let flags = format!("--dialect {dialect} --tpot-ms 10 --tokens-per-chunk {per_chunk}");
            scope.spawn(move || {
                let load = "--isl 32 --osl 121 --range-ratio 1 --concurrency 4 --num-prompts 4";
                eventually(&flags, &format!("{load} --warmups 0"), |result, truth| {
                    let itl = number(result, "mean_itl_ms") / (per_chunk * truth.tpot_ms);
                    truth.has_tpot_of(result) && (itl - 1.0).abs() < 0.005
                });
            });
        }
    });
}

/// Most of these streams are read in batches.
#[test]
fn ttft_and_tpot_hold_at_concurrency_128() {
    eventually(
        "--dialect atom --ttft-ms 50 --tpot-ms 12 --tokens-per-chunk 2",
        "--isl 1024 --osl 128 --concurrency 128 --num-prompts 128 --warmups 1",
        |result, truth| truth.has_ttft_of(result) && truth.has_tpot_of(result),
    );
}

const BATCHED: &str =
    "--isl 16 --osl 129 --range-ratio 1 --concurrency 64 --num-prompts 64 --warmups 1";

/// The warm-up request leads the client to expect twice as many chunks.
#[test]
fn a_stream_that_ends_inside_a_batch_is_still_timed() {
    let flags = "--tpot-ms 5 --tokens-per-chunk 2 --fault merge --fault-after 1";
    eventually(flags, BATCHED, |result, truth| truth.has_tpot_of(result));
}

/// The warm-up request has a chunk for each token, so connections are kept.
#[test]
fn an_ending_that_could_not_be_timed_is_a_caveat() {
    let flags = "--tpot-ms 2 --fault merge --fault-after 1";
    let caveat = |result: &Value| result["caveat"].as_str().unwrap_or_default().to_owned();
    eventually(flags, BATCHED, |result, _| caveat(result).contains("TPOT may be up to"));
    eventually(flags, &format!("{BATCHED} --every-gap"), |result, _| caveat(result).is_empty());
}

#[test]
fn the_chunk_that_announces_the_role_is_not_the_first_token() {
    eventually(
        "--dialect llama.cpp --ttft-ms 100",
        "--isl 32 --osl 4 --concurrency 2 --num-prompts 2 --warmups 0 --chat-template",
        |result, truth| truth.has_ttft_of(result),
    );
}

#[test]
fn accept_length_comes_from_each_engines_own_account() {
    for dialect in DIALECTS {
        let load = "--isl 16 --osl 13 --range-ratio 1 --concurrency 2 --num-prompts 2";
        let engine = Engine::start(&format!("--dialect {dialect} --tokens-per-chunk 4"));
        let result = engine.measure(load);
        assert_eq!(number(&result, "accept_length"), 4.0, "{dialect}");
        assert_eq!(result["acceptance_rate"].as_f64(), (dialect != "sglang").then_some(0.75));

        let plain = Engine::start(&format!("--dialect {dialect}")).measure(load);
        assert_eq!(plain.get("accept_length"), None, "{dialect}");
    }
}

#[test]
fn accept_length_leaves_out_what_the_server_did_before() {
    for dialect in ["atom", "vllm"] {
        let engine = Engine::start(&format!("--dialect {dialect} --tokens-per-chunk 4"));
        let load = "--isl 16 --range-ratio 1 --concurrency 2 --num-prompts 2";
        assert_eq!(number(&engine.measure(&format!("{load} --osl 3")), "accept_length"), 2.0);
        assert_eq!(number(&engine.measure(&format!("{load} --osl 13")), "accept_length"), 4.0);
    }
}
