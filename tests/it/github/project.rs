//! An engine's repository on the fake GitHub, with a suite for the scripted engine.

use super::fake::{FakeGitHub, Issue, Pull, git};
use crate::support::{Finished, Sandbox, scripted_engine};

pub const SUITE: &str = "perf/suite.yaml";

pub struct Project {
    pub sandbox: Sandbox,
    pub github: FakeGitHub,
}

impl Project {
    /// The engine's speed is set by the file `engine.flags`.
    pub fn new() -> Self {
        let project = Self { sandbox: Sandbox::new(), github: FakeGitHub::start() };
        project.sandbox.write(".gitignore", "*\n");
        project.git("init --quiet --initial-branch=main");
        project.commit(SUITE, &suite("[{name: Alpha, runner: [self-hosted, gpu]}]"));
        project.commit("engine.flags", "--tpot-ms 5");
        project
    }

    /// Commits a file on the current branch, pushes it, and gives the commit.
    pub fn commit(&self, path: &str, content: &str) -> String {
        self.sandbox.write(path, content);
        self.git(&format!("add --force {path}"));
        self.git(&format!("commit --quiet --message 'Change {path}'"));
        let origin = self.github.world().repository.clone();
        self.git(&format!("push --quiet '{}' HEAD", origin.display()));
        self.git("rev-parse HEAD")
    }

    /// A pull request that changes `files`, while the default branch moves on. Gives its number.
    pub fn pull_request(&self, from_fork: bool, files: &[(&str, &str)]) -> u64 {
        self.git("checkout --quiet -b proposal");
        let commits = files.iter().map(|(path, content)| self.commit(path, content));
        let head = commits.reduce(|_, last| last).unwrap();
        self.git("checkout --quiet main");
        let pull = Pull { base: self.commit("README", "Moved on."), head, from_fork };
        self.github.add_issue(Issue { pull: Some(pull), ..Issue::default() })
    }

    pub fn git(&self, line: &str) -> String {
        git(&self.sandbox.path(""), line)
    }

    pub fn run(&self, line: &str) -> Finished {
        self.github.run(&self.sandbox, line)
    }

    /// The states that commits were given, oldest first.
    pub fn statuses(&self) -> Vec<(String, String)> {
        let state = |status: &serde_json::Value| status["state"].as_str().unwrap().to_owned();
        self.github.world().statuses.iter().map(|(sha, it)| (sha.clone(), state(it))).collect()
    }
}

pub fn suite(models: &str) -> String {
    let engine = scripted_engine();
    format!(
        "name: nightly
testbed: test
engine: {{kind: custom, checkout: .., command: [{engine:?}, --port, '{{port}}', --flags-file, engine.flags]}}
sweep: {{shapes: [8/16], concurrency: [1, 2], prompts_per_slot: 2, warmups_per_slot: 0}}
models: {models}
"
    )
}
