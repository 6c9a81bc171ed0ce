//! llama-bench and test-backend-ops as workloads, against stand-ins that print as they do.

use super::*;

fn with_sweep(sweep: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("model.gguf", "");
    let engine = "{kind: llama.cpp, binary: bin/llama-server, profile: {}}";
    write_suite(
        &sandbox,
        &format!("engine: {engine}\nsweep: {{{sweep}}}\nmodels: [{{name: m, path: model.gguf}}]"),
    );
    sandbox
}

/// Prints a row for each `-ub`, twice as slow for 1.
fn llama_bench(sandbox: &Sandbox) {
    let body = r#"echo "$@" >> calls
row() { echo "{\"build_commit\": \"abc\", \"model_type\": \"llama\", \"backends\": \"CPU\", \"n_ubatch\": $1, \"n_prompt\": 64, \"n_gen\": 0, \"avg_ts\": $2, \"stddev_ts\": 1, \"samples_ts\": [$(($2 - 1)), $2, $(($2 + 1))]}"; }
case "$*" in
  *"-ub 1 "*"-ub 8 "*) row 1 100; row 8 200;;
  *"-ub 1 "*) row 1 100;;
  *) row 512 200;;
esac"#;
    script(sandbox, "llama-bench", body);
}

#[test]
fn llama_bench_is_swept_stored_and_judged() {
    let sandbox = with_sweep(
        "llama_bench: {tests: [pp64, pp64+tg8], depth: [0, 32], fa: [on], repetitions: 3}",
    );
    llama_bench(&sandbox);
    let first = run(&sandbox).exits(0);
    assert_eq!(verdicts(&first), ["new"; 4]);
    assert_eq!(first.json()["configs"][0]["metrics"]["tokens_per_second"]["value"], 200.0);
    assert_has(&sandbox.read("calls"), "-p 0 -n 0 -pg 64,8 -d 32 -fa 1 -r 3 -m /");
    let slow = finish(run_command(&sandbox).args(["--engine-arg=-ub", "--engine-arg=1"])).exits(1);
    assert_eq!(verdicts(&slow), ["regressed"; 4]);
}

#[test]
fn a_setting_given_twice_is_a_failure_and_not_a_guess() {
    let sandbox = with_sweep("llama_bench: {tests: [pp64], ubatch: [8]}");
    llama_bench(&sandbox);
    finish(run_command(&sandbox).args(["--engine-arg=-ub", "--engine-arg=1"]))
        .exits(3)
        .says("ran 2 tests for one config, differing in ubatch");
}

#[test]
fn a_program_that_fails_is_a_failure_with_its_log() {
    let sandbox = with_sweep("llama_bench: {tests: [tg8]}");
    script(&sandbox, "llama-bench", "echo failed to load model >&2; exit 1");
    run(&sandbox).exits(3).says("llama-bench exited with code 1").says("failed to load model");
}

#[test]
fn a_case_must_single_out_one_operation() {
    let cases = "['MUL_MAT(n=1|512, bs=[1,1])', 'MUL_MAT(bs=[1,1])', 'MUL_MAT(n=51)']";
    let sandbox = with_sweep(&format!("backend_ops: {{backend: [ROCm0], cases: {cases}}}"));
    let body = r#"echo "Backend 1/2: $3"
row() { echo "  $OP(type_a=f16,n=$1,bs=[1,1]):  2000 runs -  $2.00 us/run - 117.44 MFLOP/run -  2.35 TFLOPS"; }
OP=$5
case "$7" in
  *"n=1(,"*) row 1 50;;
  *"n=512(,"*) row 512 900;;
  '^(?=(.*,)?bs=\[1,1\](,|$))') row 1 50; row 512 900;;
esac"#;
    script(&sandbox, "test-backend-ops", body);
    let finished = run(&sandbox)
        .exits(3)
        .says("matches 2 of test-backend-ops; add n to it")
        .says("timed nothing");
    let run = finished.json();
    let wide = run["configs"].as_array().unwrap().iter().find(|config| config["n"] == 512).unwrap();
    assert_eq!(wide["metrics"]["time_us"]["value"], 900.0);
}

#[test]
fn a_bad_sweep_is_refused() {
    for (sweep, complaint) in [
        ("llama_bench: {tests: [pp]}", "`pp` is not a test"),
        ("llama_bench: {fa: [2]}", "0, 1 or auto"),
        ("backend_ops: {backend: [CPU], cases: ['ADD(f32']}", "is not a case"),
    ] {
        with_sweep(sweep).run("plan suite.yaml").exits(2).says(complaint);
    }
}
