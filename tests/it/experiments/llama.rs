//! On the bundled llama.cpp, where a micro-batch of one token is a dependable slowdown.

use super::Project;

const SUITE: &str = "name: real
engine: {kind: llama.cpp, args: [--threads, 1]}
sweep: {shapes: [96/4], concurrency: [1], num_prompts: 4, warmups_per_slot: 1}
models: [{name: SmolLM2-135M, path: HuggingFaceTB/SmolLM2-135M-Instruct}]";

#[test]
#[ignore = "needs conda-forge and Hugging Face"]
fn a_real_slowdown_is_found_and_traced_to_its_commit() {
    let flags = [&["-ub 512"; 5][..], &["--no-such-flag", "-ub 512"], &["-ub 1"; 5]].concat();
    let project = Project::new(&flags);
    project.sandbox.write("suite.yaml", SUITE);
    project.run("ab suite.yaml --head-arg='-ub 1'").exits(1);
    let unchanged = project.run("ab suite.yaml --max-rounds 5 --format json").json();
    assert!(
        unchanged["answer"] != "worse" && unchanged["rounds"].as_u64() >= Some(3),
        "{unchanged}"
    );

    let server = project
        .sandbox
        .path("cache/perfhound/engines/llama.cpp-b9222-conda-forge/bin/llama-server");
    let command = format!(
        "command: [sh, -c, 'exec \"$0\" \"$@\" $(cat source)', '{}', --model, '{{model}}', --port, '{{port}}', --cache-ram, 0], args",
        server.display()
    );
    project.edit_suite("args", &command);
    let result =
        project.run("bisect suite.yaml --source engine --good HEAD~11 --bad HEAD --format json");
    assert_eq!(result.exits(0).json()["culprit"], project.commits[7]);
}
