//! Starting, watching and ending engines, and installing the bundled one.

mod containers;
mod downloads;
mod faults;
mod gpus;
mod leftovers;
mod llama;
mod profiling;
mod recipes;
mod secrets;
mod tools;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::support::{Finished, Sandbox, scripted_engine, wait_until};

const RUN: &str = "run suite.yaml --out out --format json";
const TWO_CONFIGS: &str =
    "{shapes: [8/8, 64/8], concurrency: [1], num_prompts: 2, warmups_per_slot: 0}";

/// `SCRIPTED` stands for the scripted engine, and `JOURNAL` for its journal.
fn write_suite(sandbox: &Sandbox, yaml: &str) {
    let yaml = yaml.replace("SCRIPTED", scripted_engine().to_str().unwrap());
    sandbox.write("suite.yaml", yaml.replace("JOURNAL", sandbox.path("journal").to_str().unwrap()));
}

fn with_engine(engine: &str, model: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let yaml = format!(
        "engine: {{{engine}}}\nsweep: {TWO_CONFIGS}\nprofile: false\nmodels: [{{name: m, {model}}}]"
    );
    write_suite(&sandbox, &yaml);
    sandbox
}

/// The scripted engine with `flags`, as a custom one with more `keys`.
fn scripted(flags: &str, keys: &str) -> Sandbox {
    let command = format!("SCRIPTED --port {{port}} --journal JOURNAL {flags}");
    with_engine(&format!("kind: custom, command: '{command}', {keys}"), "")
}

/// A shell script in the sandbox's `bin`, which [`run_command`] puts first on PATH.
fn script(sandbox: &Sandbox, name: &str, body: &str) {
    let body = body.replace("SCRIPTED", scripted_engine().to_str().unwrap());
    let body = body.replace("SANDBOX/", sandbox.path("").to_str().unwrap());
    let path = sandbox.write(&format!("bin/{name}"), format!("#!/bin/sh\n{body}\n"));
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

fn run_command(sandbox: &Sandbox) -> Command {
    let mut command = sandbox.command(RUN);
    command.env(
        "PATH",
        format!("{}:{}", sandbox.path("bin").display(), std::env::var("PATH").unwrap()),
    );
    command
}

fn finish(command: &mut Command) -> Finished {
    command.output().unwrap().into()
}

fn run(sandbox: &Sandbox) -> Finished {
    finish(&mut run_command(sandbox))
}

fn spawn(command: &mut Command) -> Child {
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

/// Starts a run, and returns once its engine has answered.
fn start_run(sandbox: &Sandbox) -> Child {
    let child = spawn(&mut run_command(sandbox));
    wait_until("the engine has answered", || !events(sandbox, "request").is_empty());
    child
}

fn interrupt(child: Child, signal: Signal) -> Finished {
    kill_process(Pid::from_child(&child), signal).unwrap();
    child.wait_with_output().unwrap().into()
}

fn events(sandbox: &Sandbox, kind: &str) -> Vec<Value> {
    let journal = fs::read_to_string(sandbox.path("journal")).unwrap_or_default();
    let all = journal.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    all.filter(|event| event["event"] == kind).collect()
}

/// The engine's first command line, without the program.
fn arguments(sandbox: &Sandbox) -> String {
    let words: Vec<String> =
        serde_json::from_value(events(sandbox, "start")[0]["arguments"].take()).unwrap();
    words.join(" ")
}

fn verdicts(finished: &Finished) -> Vec<String> {
    let run = finished.json();
    let configs = run["configs"].as_array().unwrap();
    configs.iter().map(|config| config["verdict"].as_str().unwrap().to_owned()).collect()
}

/// All that the files under `folder` hold.
fn contents(sandbox: &Sandbox, folder: &str) -> String {
    let files = walkdir::WalkDir::new(sandbox.path(folder)).into_iter().flatten();
    files.filter_map(|file| fs::read_to_string(file.path()).ok()).collect()
}

#[track_caller]
fn assert_has(text: &str, wanted: &str) {
    assert!(text.contains(wanted), "no `{wanted}` in\n{text}");
}
