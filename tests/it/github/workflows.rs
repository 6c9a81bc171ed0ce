//! The shipped workflows, linted, and run by `act` with stand-ins for the actions they download.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use itertools::Itertools;
use regex::Regex;
use serde_json::{Value, json};

use super::fake::{ACTIONS_TOKEN, MAINTAINER};
use super::project::{Project, SUITE, suite};
use crate::support::{Finished, Sandbox, repository};

const WORKFLOWS: [&str; 3] = ["nightly", "rerun", "bot"];

fn workflow(name: &str) -> std::path::PathBuf {
    repository(&format!("workflows/perfhound-{name}.yml"))
}

impl Project {
    /// Lays out what the stand-ins share. The composite action is the real one, with a `cargo` that
    /// notes each build and installs the binary under test.
    fn with_runners() -> Self {
        let project = Self::new();
        let sandbox = &project.sandbox;
        for folder in ["artifacts", "caches", "action/src", "action/suites", "action/workflows"] {
            sandbox.write(&format!("stand-ins/{folder}/keep"), "");
        }
        for file in ["action.yml", "Cargo.toml"] {
            fs::copy(repository(file), sandbox.path("stand-ins/action").join(file)).unwrap();
        }
        symlink(&project.github.world().repository, sandbox.path("stand-ins/origin.git")).unwrap();
        let cargo = format!(
            "#!/bin/sh\necho build >> \"$STAND_INS/builds\"\nuntil [ \"$1\" = --root ]; do shift; done\n\
             mkdir -p \"$2/bin\" && ln -sf '{}' \"$2/bin/\"\n",
            env!("CARGO_BIN_EXE_perfhound")
        );
        let cargo = sandbox.write("stand-ins/bin/cargo", cargo);
        fs::set_permissions(cargo, fs::Permissions::from_mode(0o755)).unwrap();
        project
    }

    /// Runs a workflow on the default branch. `runners` are the labels that have one.
    fn act(&self, name: &str, event: &str, payload: &Value, runners: &[&str]) -> Finished {
        let stand_ins = self.sandbox.path("stand-ins");
        fs::remove_dir_all(stand_ins.join("artifacts")).unwrap();
        fs::create_dir(stand_ins.join("artifacts")).unwrap();
        let mut act = self.sandbox.program("act");
        act.args([event, "--workflows"]).arg(workflow(name));
        act.arg("--eventpath").arg(self.sandbox.write("event.json", payload.to_string()));
        act.args("--no-cache-server --container-daemon-socket - --pull=false".split(' '));
        act.args("--action-offline-mode --no-skip-checkout --var PERFHOUND_PAGES=true".split(' '));
        act.args(["--github-instance", self.github.url.trim_start_matches("http://")]);
        act.args(["--actor", MAINTAINER, "--secret", &format!("GITHUB_TOKEN={ACTIONS_TOKEN}")]);
        for label in runners.iter().chain(&["ubuntu-latest"]) {
            act.args(["--platform", &format!("{label}=-self-hosted")]);
        }
        for (name, value) in self.github.variables().iter().filter(|it| it.0 != "GITHUB_TOKEN") {
            act.args(["--env", &format!("{name}={value}")]);
        }
        let text =
            [workflow(name), repository("action.yml")].map(|it| fs::read_to_string(it).unwrap());
        let (text, uses) =
            (text.concat(), Regex::new(r"uses: ([\w-]+)/([\w-]+)[\w/]*@(\w+)").unwrap());
        for (_, [owner, action, version]) in uses.captures_iter(&text).map(|it| it.extract()) {
            let folder = match owner {
                "actions" => repository("tests/it/github/stand_ins").join(action),
                _ => stand_ins.join("action"),
            };
            act.arg(format!("--local-repository={owner}/{action}@{version}={}", folder.display()));
        }
        let path =
            format!("{}:{}", stand_ins.join("bin").display(), std::env::var("PATH").unwrap());
        act.env("PATH", path).env("STAND_INS", &stand_ins).env("HOME", stand_ins.join("home"));
        act.env("ACT_DISABLE_VERSION_CHECK", "1").output().unwrap().into()
    }

    fn nightly(&self, runners: &[&str]) -> Finished {
        self.act("nightly", "schedule", &json!({}), runners)
    }

    fn newest_verdicts(&self) -> Vec<String> {
        self.run("data pull").exits(0);
        let run = self.run("check --format json").json();
        let configs = run["configs"].as_array().unwrap().iter();
        configs
            .map(|it| format!("{} {}", it["model"], it["verdict"]).replace('"', ""))
            .sorted()
            .dedup()
            .collect()
    }

    fn runs_on_branch(&self) -> Vec<String> {
        self.github
            .files("perfhound-data")
            .into_iter()
            .filter(|it| it.starts_with("runs/"))
            .collect()
    }
}

#[test]
fn the_jobs_that_run_an_engine_get_no_secret_and_cannot_write() {
    for name in WORKFLOWS {
        let text = fs::read_to_string(workflow(name)).unwrap();
        let parsed: Value = yaml_serde::from_str(&text).unwrap();
        let measure = &parsed["jobs"]["measure"];
        assert_eq!(measure["permissions"], json!({ "contents": "read" }), "{name}");
        assert_eq!(parsed["env"], json!({ "SUITE": SUITE }), "{name}");
        assert!(!text.contains("secrets."), "{name}");
        assert!(name != "bot" || !measure.to_string().contains("token"));
    }
}

#[test]
fn no_build_script_sees_a_token() {
    for name in WORKFLOWS {
        let text = fs::read_to_string(workflow(name)).unwrap();
        let parsed: Value = yaml_serde::from_str(&text).unwrap();
        for (job, fields) in parsed["jobs"].as_object().unwrap() {
            assert_eq!(fields["env"], Value::Null, "{name}: {job}");
        }
    }
}

#[test]
#[ignore = "needs actionlint and zizmor"]
fn the_linters_pass() {
    let sandbox = Sandbox::new();
    let files = WORKFLOWS.map(workflow);
    Finished::from(sandbox.program("actionlint").args(&files).output().unwrap()).exits(0);
    let mut zizmor = sandbox.program("zizmor");
    zizmor.args(["--offline", "--strict-collection"]).args(&files).arg(repository("action.yml"));
    Finished::from(zizmor.output().unwrap()).exits(0);
}

#[test]
#[ignore = "needs act"]
fn the_nightly_names_what_a_dead_shard_did_not_deliver() {
    let project = Project::with_runners();
    let models = |beta: &str| {
        suite(&format!("[{{name: Alpha, runner: [big]}}, {{name: Beta, runner: [small]{beta}}}]"))
    };
    // This engine kills the perfhound that started it.
    project.commit(SUITE, &models(", engine: {command: [sh, -c, 'kill -9 $PPID', '{port}']}"));
    project.nightly(&["big", "small"]).exits(1).says("2 missing");
    assert_eq!(project.newest_verdicts(), ["Alpha new", "Beta missing"]);
    let issue = project.github.issues().remove(0);
    assert!(issue.title.contains("2 config(s) failed or missing") && issue.body.contains("Beta"));
    assert_eq!(
        project.run("report --dry-run --format json").json()["issues"][0]["action"],
        "up_to_date"
    );
    assert!(project.sandbox.read("stand-ins/pages/index.html").contains("Beta"));

    project.commit(SUITE, &models(""));
    project.nightly(&["big", "small"]);
    assert!(project.newest_verdicts().contains(&"Beta new".to_owned()));
    assert!(project.github.issues()[0].closed);
    assert_eq!(project.sandbox.read("stand-ins/builds"), "build\n", "later jobs use the cache");
}

#[test]
#[ignore = "needs act"]
fn the_nightly_reports_when_no_runner_came() {
    let project = Project::with_runners();
    project.nightly(&[]).exits(1);
    assert_eq!(project.newest_verdicts(), ["Alpha missing"]);
    assert_eq!(project.github.issues().len(), 1);
}

#[test]
#[ignore = "needs act"]
fn the_nightly_records_only_the_default_branch_s_newest_commit() {
    let project = Project::with_runners();
    let by_hand = || {
        let payload = json!({ "repository": { "default_branch": "main" } });
        project.act("nightly", "workflow_dispatch", &payload, &["gpu"])
    };
    let newest = project.commit("a", "");
    project.git("checkout --quiet -b topic");
    project.commit("b", "");
    by_hand().exits(1).says("Only the default branch");
    // As when all jobs of an old night are run again.
    project.git("checkout --quiet -B main main~");
    by_hand().exits(0);
    assert_eq!(project.newest_verdicts(), ["Alpha new"]);
    assert_eq!(project.run("check --format json").json()["commit"], newest);
}

#[test]
#[ignore = "needs act"]
fn the_rerun_compares_and_bisects_an_incident_and_answers_on_its_issue() {
    let project = Project::with_runners();
    for _ in 0..4 {
        project.run(&format!("run {SUITE} --out out"));
    }
    project.commit("a", "");
    let culprit = project.commit("engine.flags", "--tpot-ms 40");
    project.commit("b", "");
    let first_bad = project.commit("c", "");
    project.run(&format!("run {SUITE} --out out")).exits(1);
    project.run("data push").exits(0);
    let reported = project.run("report --format json").exits(0).json();
    let issue = reported["issues"].as_array().unwrap().last().unwrap()["number"].as_u64().unwrap();
    let runs = project.runs_on_branch();
    project.commit("d", "");

    let rerun = |inputs: Value| {
        let finished =
            project.act("rerun", "workflow_dispatch", &json!({ "inputs": inputs }), &["gpu"]);
        project.github.comments(issue).pop().unwrap_or_else(|| panic!("{}", finished.stdout))
    };
    let answer = rerun(
        json!({ "commit": &first_bad[..9], "base": project.git(&format!("rev-parse {culprit}~")), "only": "c=1|7" }),
    );
    assert!(
        answer.contains(&format!("Head `{first_bad}`")) && answer.contains("**Worse**"),
        "{answer}"
    );
    let answer = rerun(json!({ "issue": issue.to_string(), "bisect": "true" }));
    assert!(answer.lines().nth(2).unwrap().contains(&culprit[..8]), "{answer}");
    assert_eq!((project.github.comments(issue).len(), project.runs_on_branch()), (2, runs));
}

#[test]
#[ignore = "needs act"]
fn the_bot_measures_a_fork_with_the_default_branch_s_suite() {
    let project = Project::with_runners();
    let files = [("engine.flags", "--tpot-ms 40"), (SUITE, "not a suite")];
    let number = project.pull_request(true, &files);
    let head = project.git("rev-parse proposal");
    let comment = |author: &str, text: &str| {
        project.act(
            "bot",
            "issue_comment",
            &project.github.add_comment(number, author, text),
            &["gpu"],
        )
    };
    comment("stranger", &format!("/perf run {head}")).exits(0);
    assert_eq!(project.statuses(), []);

    let finished = comment(MAINTAINER, &format!("/perf run {head} c=1|2;model=$(touch x)"));
    let states = ["pending", "failure"].map(|state| (head.clone(), state.to_owned()));
    assert_eq!(project.statuses(), states, "{}", finished.stdout);
    let answer = project.github.comments(number).pop().unwrap();
    let merge_base = project.git("rev-parse main~");
    assert!(answer.contains(&merge_base) && answer.contains("?raw=true"), "{answer}");
    assert!(project.runs_on_branch().is_empty());
}
