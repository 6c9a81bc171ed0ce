//! What each kind of engine is started with.

use std::io::{BufRead, BufReader};

use super::*;

fn started_with(kind: &str, args: &str) -> (Sandbox, Finished) {
    let engine =
        format!("kind: {kind}, binary: SCRIPTED, args: --dialect {kind} --journal JOURNAL");
    let sandbox = with_engine(&engine, &format!("path: model.gguf, args: [{args}]"));
    sandbox.write("model.gguf", "");
    let finished = run(&sandbox).exits(0);
    assert_eq!(events(&sandbox, "start").len(), 1, "one start serves every config");
    (sandbox, finished)
}

#[test]
fn each_kind_binds_loopback_and_counts_its_gpus() {
    for (kind, args, expected, gpus) in [
        ("atom", "-tp, 4, -dp, 2", "--host 127.0.0.1 --server-port", 8.0),
        ("vllm", "--tensor_parallel_size=2", "model.gguf --host 127.0.0.1 --port", 2.0),
        (
            "sglang",
            "--tp, 4, --dp, 4, --enable-dp-attention",
            "-m sglang.launch_server --model-path /",
            4.0,
        ),
    ] {
        let (sandbox, finished) = started_with(kind, args);
        assert_has(&arguments(&sandbox), expected);
        let value = |metric: &str| {
            finished.json()["configs"][0]["metrics"][metric]["value"].as_f64().unwrap()
        };
        assert_eq!(
            (value("output_throughput") / value("output_throughput_per_gpu")).round(),
            gpus,
            "{kind}"
        );
    }
}

#[test]
fn llama_cpp_is_awaited_while_it_loads_and_sized_for_the_whole_sweep() {
    let (sandbox, _) = started_with("llama.cpp", "--startup-ms, 300");
    assert_has(&arguments(&sandbox), "--parallel 1 --ctx-size 328");
    fs::remove_file(sandbox.path("journal")).unwrap();
    sandbox.run("run suite.yaml --out out --only isl=8 --no-record").exits(0);
    assert_has(&arguments(&sandbox), "--parallel 1 --ctx-size 328");
    assert!(sandbox.path("out/logs/m-engine-2.log").exists(), "the first run's log is kept");
}

#[test]
fn a_relative_command_runs_from_the_suites_folder() {
    let sandbox = with_engine("kind: custom, command: 'bin/server {port}'", "");
    script(&sandbox, "server", r#"test -f suite.yaml && exec SCRIPTED --port "$1""#);
    sandbox.write("elsewhere/file", "");
    finish(sandbox.command("run ../suite.yaml").current_dir(sandbox.path("elsewhere"))).exits(0);
}

#[test]
fn a_command_turns_the_bundled_llama_cpp_off() {
    let sandbox = with_engine("kind: llama.cpp, command: 'llama-server --port {port}'", "");
    script(&sandbox, "llama-server", r#"exec SCRIPTED --dialect llama.cpp "$@""#);
    run(&sandbox).exits(0);
    assert!(!sandbox.path("cache/perfhound/engines").exists());
}

#[test]
fn an_attached_server_is_measured_and_left_running() {
    let mut server = spawn(Command::new(scripted_engine()).args(["--api-key", "sesame-5"]));
    let mut lines = BufReader::new(server.stdout.take().unwrap()).lines().map(Result::unwrap);
    let url = lines.find_map(|line| Some(line.strip_prefix("listening on ")?.to_owned())).unwrap();
    let sandbox = with_engine(&format!("kind: vllm, url: '{url}/v1/', api_key_env: WORD"), "");
    let outcomes = [
        run(&sandbox),
        finish(run_command(&sandbox).env("WORD", "sesame-5").arg("--engine-arg=-x")),
        finish(run_command(&sandbox).env("WORD", "sesame-5")),
    ];
    assert!(server.try_wait().unwrap().is_none());
    interrupt(server, Signal::KILL);
    let [keyless, with_argument, fine] = outcomes;
    keyless.exits(3).says("names WORD, which is not set");
    with_argument.exits(2).says("cannot be given arguments");
    fine.exits(0);
}

#[test]
fn what_could_not_run_is_refused_by_plan() {
    for (engine, model, complaint) in [
        ("image: x", "", "needs a `kind`"),
        ("kind: custom", "", "needs a `command`"),
        ("kind: custom, command: server --port 80", "", "never uses `{port}`"),
        ("kind: custom, command: []", "", "is empty"),
        ("kind: custom, url: 'localhost:80'", "", "should look like http://"),
        ("kind: atom, url: 'http://127.0.0.1:1', image: x", "", "keep one"),
        ("kind: vllm, url: 'http://127.0.0.1:1'", "args: [-x]", "cannot be given arguments"),
        ("kind: llama.cpp, release: b1, checkout: .", "path: a/b", "keep one"),
        ("kind: atom, release: b1", "path: a/b", "are for llama.cpp"),
        ("kind: atom, fatal: ['(']", "path: a/b", "bad pattern"),
        ("kind: atom, checkout: nowhere", "path: a/b", "is not a folder"),
        ("kind: atom", "", "needs a `path`"),
        ("kind: llama.cpp", "path: models/absent.gguf", "there is no model at"),
        ("kind: llama.cpp", "path: .", "needs a GGUF file"),
    ] {
        with_engine(engine, model)
            .run("plan suite.yaml")
            .exits(2)
            .says(complaint)
            .says("suite.yaml");
    }
}

#[test]
fn the_shipped_suites_plan() {
    for (suite, configs) in [("quickstart", 4), ("llama-bench", 8), ("atom-mi355x", 120)] {
        let path = crate::support::repository(&format!("suites/{suite}.yaml"));
        let plan = finish(Sandbox::new().command("plan --format json").arg(path)).exits(0).json();
        assert_eq!(plan["configs"].as_array().unwrap().len(), configs, "{suite}");
    }
}
