//! `ab` and `bisect`, on git histories whose commits set the scripted engine's speed.

mod ab;
mod bisect;
mod checkouts;
mod llama;

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use serde_json::Value;

use crate::support::{Finished, Sandbox, scripted_engine};

const FAST: &str = "--ttft-ms 40 --tpot-ms 10";
const SLOW: &str = "--ttft-ms 160 --tpot-ms 40";
const BROKEN: &str = "--fault exit-at-start";

/// `suite.yaml`, and a repository in `engine` with one commit for each of `flags`.
struct Project {
    sandbox: Sandbox,
    commits: Vec<String>,
}

impl Project {
    /// A build turns the file `source` into the engine's flags, and leaves a line in `builds`.
    fn new(flags: &[&str]) -> Self {
        let mut project = Self { sandbox: Sandbox::new(), commits: Vec::new() };
        let path = |name| project.sandbox.path(name).display().to_string();
        let suite = format!(
            "name: hunt
engine:
  kind: custom
  build: [sh, -c, 'git rev-parse HEAD >> \"$0\"; ! grep typo source && cp source flags', '{}']
  command: ['{}', --port, '{{port}}', --flags-file, flags, --journal, '{}']
  profile: {{args: [--torch-profiler-dir, '{{traces}}'], routes: true}}
min_effect_pct: 40
sweep: {{shapes: [8/4], concurrency: [1], prompts_per_slot: 1, warmups_per_slot: 0}}
models: [{{name: m}}]
",
            path("builds"),
            scripted_engine().display(),
            path("journal"),
        );
        project.sandbox.write("suite.yaml", suite);
        project.sandbox.write("flags", FAST);
        project.sandbox.write("builds", "");
        project.sandbox.write("engine/source", "");
        project.git("init");
        for (number, flags) in flags.iter().enumerate() {
            project.sandbox.write("engine/source", flags);
            project.git("add source");
            project.git(&format!("commit --allow-empty -m 'Change {number} | @team'"));
            project.commits.push(project.git("rev-parse HEAD"));
        }
        project
    }

    fn git(&self, line: &str) -> String {
        let mut git = self.sandbox.program("git");
        git.args(["-C", "engine", "-c", "user.name=test", "-c", "user.email=test@example.com"]);
        git.env("GIT_CONFIG_GLOBAL", "/dev/null").args(shell_words::split(line).unwrap());
        Finished::from(git.output().unwrap()).exits(0).stdout.trim().to_owned()
    }

    fn run(&self, line: &str) -> Finished {
        self.sandbox.run(line)
    }

    /// With a shell script of this name first on PATH. `SCRIPTED` stands for the scripted engine.
    fn run_with(&self, program: &str, script: &str, line: &str) -> Finished {
        let script = script.replace("SCRIPTED", scripted_engine().to_str().unwrap());
        let file = self.sandbox.write(&format!("bin/{program}"), format!("#!/bin/sh\n{script}"));
        fs::set_permissions(file, Permissions::from_mode(0o755)).unwrap();
        let path =
            format!("{}:{}", self.sandbox.path("bin").display(), std::env::var("PATH").unwrap());
        self.sandbox.command(line).env("PATH", path).output().unwrap().into()
    }

    /// With a `docker` whose image `atom:new` has a slow engine, and which notes its calls.
    fn run_in_images(&self, line: &str) -> Finished {
        let docker = format!(
            r#"echo "$@" >> calls
case "$*" in
  image*) echo "[{{\"Id\": \"$4\"}}]";;
  run*--entrypoint=sh*) ;;
  run*atom:new*) exec SCRIPTED "$@" {SLOW};;
  run*) exec SCRIPTED "$@";;
esac"#
        );
        self.run_with("docker", &docker, line)
    }

    fn edit_suite(&self, from: &str, to: &str) {
        let suite = self.sandbox.read("suite.yaml");
        assert!(suite.contains(from), "{suite}");
        self.sandbox.write("suite.yaml", suite.replace(from, to));
    }

    fn builds(&self) -> usize {
        self.sandbox.read("builds").lines().count()
    }

    /// Of every engine start so far.
    fn starts(&self) -> Vec<Value> {
        let journal = fs::read_to_string(self.sandbox.path("journal")).unwrap_or_default();
        let events = journal.lines().flat_map(serde_json::from_str::<Value>);
        events.filter(|event| event["event"] == "start").collect()
    }

    /// Stores ten good nights at one commit and image, then three at another where the
    /// concurrency of 2 has half its speed, and gives the incident's id.
    fn incident(&self, good: &str, bad: &str) -> String {
        self.edit_suite("concurrency: [1]", "concurrency: [1, 2]");
        let mut history =
            "timestamp,commit,engine,model,isl,osl,concurrency,output_throughput,image\n"
                .to_owned();
        for day in 1..=13 {
            let (commit, image, loss) =
                if day <= 10 { (good, "old", 0) } else { (bad, "new", 500) };
            for (concurrency, value) in [(1, 500 + day % 3), (2, 1000 + day % 4 - loss)] {
                history += &format!(
                    "2026-03-{day:02}T02:00:00Z,{commit},custom,m,8,4,{concurrency},{value},atom:{image}\n"
                );
            }
        }
        self.sandbox.write("history.csv", history);
        self.run("import history.csv").exits(0);
        self.run("replay --format json").json()["incidents"][0]["id"].as_str().unwrap().to_owned()
    }
}
