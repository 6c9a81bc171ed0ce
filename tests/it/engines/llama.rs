//! The real llama.cpp and a real model.

use super::*;
use crate::support::repository;

#[test]
#[ignore = "needs conda-forge and Hugging Face"]
fn the_shipped_suites_run_from_an_empty_cache() {
    let sandbox = Sandbox::new();
    let run = |suite: &str, more: &str| {
        let line = format!("run --format json --store {suite} {more}");
        finish(sandbox.command(&line).arg(repository(&format!("suites/{suite}.yaml"))))
    };
    let first = run("quickstart", "").exits(0).says("Converting the model");
    assert_eq!(verdicts(&first), ["new"; 4]);
    assert_eq!(verdicts(&run("llama-bench", "--only depth=0").exits(0)), ["new"; 4]);
    run("quickstart", "--engine-arg=-ub --engine-arg=1").exits(1);
    let github = crate::github::fake::FakeGitHub::start();
    for _ in 0..3 {
        github.run(&sandbox, "report --store quickstart").exits(0);
    }
    assert_eq!(github.issues().len(), 1);

    // A mistake in the conversion would still give timings, but no sense.
    let cache = sandbox.path("cache/perfhound");
    let mut complete =
        Command::new(cache.join("engines/llama.cpp-b9222-conda-forge/bin/llama-simple"));
    complete
        .arg("-m")
        .arg(cache.join("models/smollm2-135m-instruct/SmolLM2-135M-Instruct-Q8_0.gguf"));
    finish(complete.args(["-n", "4", "The capital of France is"])).exits(0).says("Paris");
}
