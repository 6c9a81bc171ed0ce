//! Stores that are old, shared, damaged or cannot be written.

use std::fs;
use std::process::Stdio;

use super::*;
use crate::support::repository;

fn run_files(sandbox: &Sandbox) -> Vec<std::path::PathBuf> {
    let entries =
        walkdir::WalkDir::new(sandbox.path("baselines/runs")).sort_by_file_name().into_iter();
    entries.map(|entry| entry.unwrap().into_path()).filter(|path| path.is_file()).collect()
}

#[test]
fn writers_at_once_lose_nothing_and_double_nothing() {
    let sandbox = with_suite("[{name: a}]", "");
    sandbox.write("first.csv", history_csv(1, &[1.0; 20]));
    sandbox.write("second.csv", history_csv(1, &[1.0; 28]));
    let lines = [
        "import first.csv",
        "import second.csv",
        "run suite.yaml --out a",
        "run suite.yaml --out b",
    ];
    let children = lines.map(|line| {
        sandbox.command(line).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    });
    for child in children {
        Finished::from(child.wait_with_output().unwrap()).exits(0);
    }
    let sizes: Vec<_> = stored_runs(&sandbox).iter().map(|run| configs(run).len()).collect();
    assert_eq!(sizes, [[3; 28].as_slice(), &[2; 2]].concat());
}

#[test]
fn a_damaged_or_newer_run_stops_every_command_before_it_measures() {
    let sandbox = with_suite("[{name: a}]", "");
    import(&sandbox, 1, &[1.0]);
    let file = run_files(&sandbox).remove(0);
    let whole = fs::read_to_string(&file).unwrap();
    for (content, cause) in [
        (&whole[..100], "is damaged"),
        (&whole.replace("\"format\":1", "\"format\":2"), "upgrade perfhound"),
    ] {
        fs::write(&file, content).unwrap();
        for line in ["check", "run suite.yaml", "import history.csv", "baseline show"] {
            sandbox
                .run(line)
                .exits(2)
                .says(cause)
                .says(file.file_name().unwrap().to_str().unwrap());
        }
        assert_eq!(fs::read_to_string(&file).unwrap(), content);
    }
    assert!(!sandbox.path("engine.jsonl").exists());
}

/// Runs `script` where the store is a file system of 64 KiB that nothing else sees.
fn on_a_tiny_disk(sandbox: &Sandbox, script: &str) -> Finished {
    let script = format!(
        "set -e; mkdir baselines; mount -t tmpfs -o size=64k tmpfs baselines
        perfhound() {{ \"$0\" \"$@\" && echo \"$1: 0\" || echo \"$1: $?\"; }}
        {script}"
    );
    let line = ["--map-root-user", "--mount", "sh", "-c", &script, env!("CARGO_BIN_EXE_perfhound")];
    Finished::from(sandbox.program("unshare").args(line).output().unwrap()).exits(0)
}

#[test]
#[ignore = "needs a mount namespace"]
fn a_full_disk_is_named_and_a_second_try_completes_the_work() {
    let sandbox = Sandbox::new();
    sandbox.write("history.csv", history_csv(1, &[1.0; 28]));
    let script = "perfhound import history.csv; perfhound replay >/dev/null
        mount -o remount,size=1m baselines; perfhound import history.csv; perfhound replay";
    on_a_tiny_disk(&sandbox, script)
        .says("No space left on device")
        .says("import: 3")
        .says("import: 0")
        .says("28 runs");
}

#[test]
#[ignore = "needs a mount namespace"]
fn a_run_that_cannot_be_sealed_stays_in_its_journal() {
    let sandbox = with_suite("[{name: a}]", "");
    let script = "mkdir -p baselines/runs; mount -t tmpfs -o ro tmpfs baselines/runs; perfhound run suite.yaml; perfhound check";
    on_a_tiny_disk(&sandbox, script)
        .says("the results are kept in")
        .says("run: 3")
        .says("2 new")
        .says("check: 0");
}

#[test]
#[ignore = "needs a mount namespace"]
fn a_read_only_store_can_be_read_and_refuses_a_run_before_it_measures() {
    let sandbox = with_suite("[{name: a}]", "");
    sandbox.write("history.csv", history_csv(1, &[1.0; 3]));
    let script = "perfhound import history.csv; mount -o remount,ro baselines; perfhound check; perfhound run suite.yaml";
    on_a_tiny_disk(&sandbox, script).says("check: 0").says("Read-only file system").says("run: 3");
    assert!(!sandbox.path("engine.jsonl").exists());
}

/// Never regenerate a fixture: a new format gets a new one, and the old ones must still pass.
#[test]
fn a_store_of_format_1_opens_whole() {
    let store = perfhound::store::Store::open(&repository("tests/fixtures/store-1")).unwrap();
    let runs = store.runs().unwrap();
    let runs: Vec<_> = runs.iter().map(|run| (&run.info, &run.results)).collect();
    let content = serde_json::json!({"runs": runs, "ledger": store.ledger().unwrap()});
    let expected = fs::read_to_string(repository("tests/fixtures/store-1.json")).unwrap();
    assert_eq!(content, serde_json::from_str::<Value>(&expected).unwrap());
    Sandbox::new()
        .run(&format!("replay --store '{}'", store.path().display()))
        .exits(0)
        .says("6 runs");
}
