//! What is measured is the checkout's code, under `run` as under `ab`.

use super::{BROKEN, FAST, Project};
use crate::support::scripted_engine;

fn write_suite(project: &Project, engine: &str) {
    project.sandbox.write("m.gguf", "");
    let rest = "profile: false
sweep: {shapes: [8/4], concurrency: [1], prompts_per_slot: 1, warmups_per_slot: 0}
models: [{name: m, path: m.gguf}]";
    project.sandbox.write("suite.yaml", format!("engine: {{{engine}}}\n{rest}"));
}

#[test]
fn run_builds_the_checkout_once_and_files_it_under_its_hash() {
    let project = Project::new(&[FAST]);
    project.run("run suite.yaml --no-record").exits(0);
    assert_eq!(project.builds(), 0, "with no checkout there is nothing to build");

    project.edit_suite("kind: custom", "kind: custom\n  checkout: engine");
    project.edit_suite("[{name: m}]", "[{name: m}, {name: n}]");
    let run = project.run("run suite.yaml --commit HEAD --format json").exits(0).json();
    assert_eq!((project.builds(), &run["commit"]), (1, &project.commits[0].as_str().into()));

    project.sandbox.write("engine/source", "typo");
    project.run("run suite.yaml").exits(3).says("the build exited");
}

#[test]
fn a_commit_of_llama_cpp_runs_its_own_build_and_never_the_bundled_one() {
    let project = Project::new(&[FAST, BROKEN]);
    let server = format!(
        "#!/bin/sh\nexec '{}' --dialect llama.cpp --flags-file source \"$@\"",
        scripted_engine().display()
    );
    let server = project.sandbox.write("server", server);
    let build =
        format!("kind: llama.cpp, build: install -D {} build/bin/llama-server", server.display());
    write_suite(&project, &build);
    project.run("run suite.yaml").exits(2).says("`engine.checkout`");
    for more in ["", "release: b8149", "command: 'llama-server --port {port}'"] {
        write_suite(&project, &format!("{build}, {more}"));
        project
            .run("ab suite.yaml --source engine --base HEAD~1")
            .exits(3)
            .says("head: at start, the engine exited");
    }
}

#[test]
fn a_commit_of_vllm_is_first_on_python_s_path() {
    let project = Project::new(&[FAST, BROKEN]);
    let vllm = r#"[ "$PYTHONPATH" = . ] && exec SCRIPTED --dialect vllm --flags-file source "$@""#;
    for more in ["", "command: 'vllm serve {model} --port {port}'"] {
        write_suite(&project, &format!("kind: vllm, {more}"));
        project
            .run_with("vllm", vllm, "ab suite.yaml --source engine --base HEAD~1")
            .exits(3)
            .says("head: at start, the engine exited");
    }
}
