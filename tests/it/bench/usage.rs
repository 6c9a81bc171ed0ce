//! The command line and what it prints.

use super::{Engine, number};
use crate::support::{Finished, Sandbox};

const LOAD: &str = "--isl 16 --osl 8 --concurrency 2";

#[test]
fn json_has_benchmark_servings_fields() {
    let result = Engine::start("--model org/tiny").measure(&format!("{LOAD} --gpus 4"));
    assert_eq!(result["model_id"], "org/tiny");
    for (name, expected) in [
        ("random_input_len", 16.0),
        ("random_output_len", 8.0),
        ("max_concurrency", 2.0),
        ("num_prompts", 20.0),
        ("completed", 20.0),
        ("failed", 0.0),
        ("output_throughput", number(&result, "total_output_tokens") / number(&result, "duration")),
        ("output_throughput_per_gpu", number(&result, "output_throughput") / 4.0),
    ] {
        assert!((number(&result, name) - expected).abs() < 1e-6, "{name} in {result}");
    }
    for timing in ["ttft", "tpot", "itl", "e2el"] {
        let [median, p99] =
            ["median", "p99"].map(|it| number(&result, &format!("{it}_{timing}_ms")));
        assert!(0.0 < median && median <= p99, "{timing} in {result}");
    }
}

#[test]
fn other_commands_read_the_json() {
    let sandbox = Sandbox::new();
    for (file, tpot) in [("base.json", 2), ("head.json", 40)] {
        let engine = Engine::start(&format!("--model org/tiny --tpot-ms {tpot}"));
        let result = engine.measure(&format!("{LOAD} --num-prompts 2 --warmups 0"));
        sandbox.write(file, result.to_string());
    }
    let compared = sandbox.run("compare base.json head.json --format json").json();
    let config = &compared["configs"][0];
    assert_eq!(["isl", "osl", "concurrency"].map(|it| number(config, it)), [16.0, 8.0, 2.0]);
    assert_eq!(config["engine"], "vllm");
    assert!(number(&config["metrics"]["output_throughput"], "change_pct") < 0.0, "{config}");
    sandbox.run("import base.json --commit abc1234").exits(0);
}

#[test]
fn the_table_has_throughput_and_latency() {
    let finished = Engine::start("").bench(LOAD).exits(0);
    finished.says("at 16/8, concurrency 2: 20 requests").says("tok/s").says("TPOT").says("p99");
}

#[test]
fn an_address_works_as_people_copy_it() {
    let engine = Engine::start("--ttft-ms 0 --tpot-ms 0");
    let host = engine.url.strip_prefix("http://").unwrap();
    for url in [host.to_owned(), format!("HTTP://{host}/v1/"), format!("{host}/v1/completions")] {
        engine.sandbox.run(&format!("bench --url {url} {LOAD}")).exits(0);
    }
}

#[test]
fn the_key_is_sent_and_a_proxy_is_not_followed() {
    let (engine, proxy) = (Engine::start("--api-key secret"), Engine::start("--fault http-error"));
    let mut command = engine.sandbox.command(&format!("bench --url {} {LOAD}", engine.url));
    command.env("PERFHOUND_API_KEY", "secret").env("http_proxy", &proxy.url);
    Finished::from(command.env_remove("no_proxy").env_remove("NO_PROXY").output().unwrap())
        .exits(0);
    assert_eq!(engine.requests().len(), 24);
}

#[test]
fn bad_flags_are_bad_usage() {
    let engine = Engine::start("");
    engine.bench("--isl 0 --osl 8 --concurrency 1").exits(2).says("--isl");
    for (flags, message) in [
        ("--range-ratio 0", "1 fixes the lengths"),
        ("--num-prompts 0", "--num-prompts"),
        (r#"--extra-body '{"max_tokens": 1}'"#, "may not set `max_tokens`"),
        ("--extra-body [1]", "--extra-body"),
    ] {
        engine.bench(&format!("{LOAD} {flags}")).exits(2).says(message);
    }
    let url = engine.url.replace("http", "ftp");
    Sandbox::new().run(&format!("bench --url {url} {LOAD}")).exits(2).says("http:// or https://");
}

#[test]
fn a_server_that_finishes_loading_between_two_probes_is_still_recognised() {
    let engine = Engine::start("--dialect llama.cpp --late-listing");
    assert_eq!(engine.measure("--isl 8 --osl 2 --concurrency 1")["model_id"], "scripted");
}
