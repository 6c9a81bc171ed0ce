//! `/perf` commands, and the trusted steps of the rerun.

use serde_json::{Value, json};

use super::fake::{FakeGitHub, Fault, Issue, MAINTAINER};
use super::nights::Nights;
use super::project::{Project, SUITE, suite};
use crate::support::{Finished, Sandbox};

fn handle(github: &FakeGitHub, sandbox: &Sandbox, event: &Value) -> Finished {
    let mut command = github.command(sandbox, &format!("bot --suite {SUITE}"));
    command.env("GITHUB_EVENT_PATH", sandbox.write("event.json", event.to_string()));
    command.env("GITHUB_OUTPUT", sandbox.write("output", "")).output().unwrap().into()
}

impl Project {
    fn with_pull_request(from_fork: bool) -> Self {
        let project = Self::new();
        project.pull_request(from_fork, &[("engine.flags", "--tpot-ms 9")]);
        project
    }

    /// Comments on the pull request, and gives the job that this starts.
    #[track_caller]
    fn comment(&self, author: &str, text: &str) -> Option<Value> {
        handle(&self.github, &self.sandbox, &self.github.add_comment(1, author, text)).exits(0);
        let output = self.sandbox.read("output");
        output.strip_prefix("job=").map(|job| serde_json::from_str(job).unwrap())
    }

    fn last_comment(&self) -> String {
        self.github.comments(1).pop().unwrap()
    }

    fn answer(&self, job: &Value) -> Finished {
        let mut command = self.github.command(&self.sandbox, "bot answer results --job");
        command.arg(job.to_string()).env("GITHUB_RUN_ID", "7").output().unwrap().into()
    }

    /// Leaves what `ab` would for `job`.
    fn measure(&self, job: &Value, answer: &str, verdict: &str) {
        let side =
            |name| json!({ "kind": "commit", "commit": job[name], "subject": "Fuse @all (#9)" });
        let change = if verdict == "regressed" { -12.0 } else { 0.2 };
        let config = |concurrency: u32, baseline: f64| {
            let throughput = json!({
                "value": baseline * (1.0 + change / 100.0), "baseline": baseline, "change_pct": change,
                "interval_pct": [change - 1.5, change + 1.5], "noise_pct": 0.8,
            });
            json!({
                "model": "Alpha", "isl": 8, "osl": 16, "concurrency": concurrency, "verdict": verdict,
                "tripped": (verdict == "regressed").then_some("output_throughput"),
                "metrics": { "output_throughput": throughput },
            })
        };
        let result = json!({
            "answer": answer, "base": side("base"), "head": side("head"), "rounds": 3,
            "id": "ab", "commit": job["head"], "timestamp": "2026-03-01T12:00:00Z", "origin": "manual",
            "testbed": "test", "url": "https://phishing.example",
            "configs": [config(1, 200.0), config(2, 380.0)],
        });
        self.sandbox.write("results/result.json", result.to_string());
    }
}

#[test]
fn run_measures_the_head_against_the_merge_base_and_keeps_one_comment() {
    let project = Project::with_pull_request(false);
    let (base, head) = (project.git("rev-parse main~"), project.git("rev-parse proposal"));
    for _ in 0..7 {
        project.github.add_comment(1, "stranger", r#"<!-- perfhound {"request":99,"head":""} -->"#);
    }
    project.github.fail("POST", "/comments", Fault::BadGateway);
    let job = project.comment(MAINTAINER, "/perf run c=1|2").unwrap();
    assert_eq!([&job["base"], &job["head"], &job["only"]], [&base, &head, "c=1|2"]);
    assert_eq!(job["runner"], json!(["self-hosted", "gpu"]));
    assert_eq!(project.github.world().reactions, [(8, "rocket".into())]);
    assert!(project.last_comment().contains("Measuring"));

    // A later push changes nothing.
    project.github.world().issues[0].pull.as_mut().unwrap().head = "f".repeat(40);
    project.measure(&job, "worse", "regressed");
    project.run("data pull").exits(0);
    project.answer(&job).exits(0);
    assert_eq!(project.github.comments(1).len(), 7 + 2);
    assert_eq!(
        project.statuses(),
        ["pending", "failure"].map(|state| (head.clone(), state.into()))
    );

    let plot = project.github.files("perfhound-data").remove(0);
    let mut comment =
        project.last_comment().replace(&project.github.url, "SERVER").replace(&plot, "PLOT");
    for (hash, name) in [(base, "BASE"), (head, "HEAD")] {
        comment = comment.replace(&hash, name).replace(&hash[..8], name);
    }
    insta::assert_snapshot!("pull_request_comment", comment);
}

#[test]
fn only_write_access_starts_a_job_and_doubt_is_a_no() {
    let project = Project::with_pull_request(false);
    assert_eq!(project.comment("stranger", "/perf run"), None);
    assert!(project.last_comment().contains("write access"));

    project.github.fail("GET", "/permission", Fault::status(403, "Forbidden"));
    let event = project.github.add_comment(1, MAINTAINER, "/perf run");
    handle(&project.github, &project.sandbox, &event).exits(3);
    assert_eq!((project.sandbox.read("output"), project.statuses()), (String::new(), vec![]));
}

#[test]
fn a_fork_s_head_must_be_named_in_full() {
    let project = Project::with_pull_request(true);
    let head = project.git("rev-parse proposal");
    for named in ["", &head[..12], &"f".repeat(40)] {
        assert_eq!(project.comment(MAINTAINER, &format!("/perf run {named} c=1")), None);
        assert!(project.last_comment().contains(&format!("/perf run {head} c=1")));
    }
    assert_eq!(project.comment(MAINTAINER, &format!("/perf run {head}")).unwrap()["head"], head);
}

#[test]
fn help_and_mistakes_get_one_short_answer() {
    let project = Project::with_pull_request(false);
    for (command, answer) in [
        ("/perf help", "`/perf run [FILTER]`"),
        ("/perf @everyone", "no command `@everyone`"),
        ("/perf run concurency=4", "concurrency=1|2"),
        ("/perf accept fine", "only on the issue of an incident"),
    ] {
        assert_eq!(project.comment(MAINTAINER, command), None);
        assert!(project.last_comment().contains(answer), "{}", project.last_comment());
    }
    project.sandbox.write(SUITE, suite("[{name: A, runner: [big]}, {name: B, runner: [small]}]"));
    assert_eq!(project.comment(MAINTAINER, "/perf run"), None);
    assert!(project.last_comment().contains("different runners"));

    let event = serde_json::from_str(&project.sandbox.read("event.json")).unwrap();
    handle(&project.github, &project.sandbox, &event).exits(0);
    assert_eq!(project.github.comments(1).len(), 2 * 5, "a rerun job answered again");
}

#[test]
fn other_comments_and_edits_are_ignored() {
    let project = Project::with_pull_request(false);
    assert_eq!(project.comment(MAINTAINER, "/perfect, thanks"), None);
    let mut edited = project.github.add_comment(1, MAINTAINER, "/perf run");
    edited["action"] = "edited".into();
    handle(&project.github, &project.sandbox, &edited).exits(0);
    assert!(project.github.world().requests.is_empty());
}

#[test]
fn success_takes_a_clear_result_for_the_very_commits() {
    let project = Project::with_pull_request(false);
    let job = project.comment(MAINTAINER, "/perf run").unwrap();
    let ends = |code, state: &str, says: &str| {
        project.answer(&job).exits(code);
        assert_eq!(project.statuses().pop().unwrap().1, state);
        assert!(project.last_comment().contains(says), "{}", project.last_comment());
    };
    ends(3, "error", "found no runner");
    project.sandbox.write("results/job.log", "error: the build failed\n");
    project.sandbox.write("results/result.json", "{\"answer\": \"same\"");
    ends(3, "error", "the build failed");
    project.measure(&json!({ "base": job["base"], "head": job["base"] }), "same", "ok");
    ends(3, "error", "other commits");
    project.measure(&job, "cannot_tell", "ok");
    ends(0, "error", "Alpha");
    project.measure(&job, "same", "failed");
    ends(0, "error", "Alpha");
    project.measure(&job, "same", "ok");
    ends(0, "success", "Alpha");

    std::fs::remove_dir_all(project.sandbox.path("results")).unwrap();
    project.sandbox.write("results/result.json", vec![b' '; 17 << 20]);
    let secret = project.sandbox.write("secret", "hunter2");
    std::os::unix::fs::symlink(secret, project.sandbox.path("results/job.log")).unwrap();
    ends(3, "error", "larger than");
    assert!(!project.last_comment().contains("hunter2"));
}

#[test]
fn an_earlier_request_that_ends_later_does_not_overwrite() {
    let project = Project::with_pull_request(false);
    let [earlier, later] = [(); 2].map(|()| project.comment(MAINTAINER, "/perf run").unwrap());
    project.measure(&later, "same", "ok");
    project.answer(&later).exits(0);
    let (comments, statuses) = (project.github.comments(1), project.statuses());
    project.measure(&earlier, "worse", "regressed");
    project.answer(&earlier).exits(0);
    assert_eq!((project.github.comments(1), project.statuses()), (comments, statuses));
}

#[test]
fn accept_records_who_and_why_and_closes_the_issue() {
    let nights = Nights::regressed();
    nights.run("report").exits(0);
    nights.run("data push").exits(0);
    let comment = |issue, author, text| {
        let event = nights.github.add_comment(issue, author, text);
        let finished = handle(&nights.github, &nights.sandbox, &event);
        (finished, nights.github.comments(issue).pop().unwrap())
    };
    let forged = Issue { author: "stranger".into(), ..nights.only_issue() };
    assert!(
        comment(nights.github.add_issue(forged), MAINTAINER, "/perf accept x")
            .1
            .contains("only on")
    );
    assert!(comment(1, "stranger", "/perf accept fine").1.contains("write access"));
    assert!(comment(1, MAINTAINER, "/perf accept").1.contains("Say why"));
    assert!(comment(1, MAINTAINER, "/perf run").1.contains("pull requests only"));
    nights.run("check").exits(1);

    let (finished, last) = comment(1, MAINTAINER, "/perf accept exact softmax");
    finished.exits(0);
    assert!(last.contains("Accepted by `maintainer`: `exact softmax`"), "{last}");
    assert!(nights.github.issues()[0].closed);
    nights.run("data pull --store copy").exits(0);
    assert_eq!(
        nights.run("replay --store copy --format json").json()["incidents"][0]["state"],
        "accepted"
    );
    assert!(comment(1, MAINTAINER, "/perf accept again").1.contains("accepted already"));
}

#[test]
fn an_acceptance_that_cannot_be_pushed_is_not_thanked_for() {
    let nights = Nights::regressed();
    nights.run("report").exits(0);
    nights.run("data push").exits(0);
    nights.github.fail("POST", "git-receive-pack", Fault::status(403, "Protected branch"));
    let event = nights.github.add_comment(1, MAINTAINER, "/perf accept fine");
    handle(&nights.github, &nights.sandbox, &event).exits(3);
    assert!(!nights.only_issue().closed && nights.github.comments(1)[1].contains("Cannot accept"));
}

#[test]
fn a_rerun_of_a_failure_takes_its_commits_and_configs_from_its_issue() {
    let project = Project::new();
    let good = project.git("rev-parse HEAD");
    project.run(&format!("run {SUITE}")).exits(0);
    let bad = project.commit("engine.flags", "--fault exit-at-start");
    project.run(&format!("run {SUITE} --only c=2")).exits(3);
    project.run("report").exits(0);
    let job = project.run(&format!("bot rerun --suite {SUITE} --issue 1")).exits(0).json();
    let only = "model=Alpha,isl=8,osl=16,concurrency=2";
    assert_eq!([&job["base"], &job["head"], &job["only"]], [&good, &bad, only]);
    assert_eq!((&job["incident"], &job["answer_on"]), (&Value::Null, &json!({ "issue": 1 })));
}

#[test]
fn a_rerun_is_checked_before_it_waits_for_a_gpu() {
    let project = Project::new();
    let rerun = |flags: &str| project.run(&format!("bot rerun --suite {SUITE} {flags}"));
    let job = rerun("--commit main --issue= --base= --only= --bisect=false").exits(0).json();
    assert_eq!(
        [&job["base"], &job["head"]],
        [&project.git("rev-parse main~"), &project.git("rev-parse main")]
    );
    for (flags, complaint) in [
        ("", "give a commit"),
        ("--commit nowhere", "no commit `nowhere`"),
        ("--commit ../../user", "no commit"),
        ("--commit main --base main", "both"),
        ("--commit main --bisect", "give a good commit"),
        ("--commit main --only Gamma", "selects no config"),
        ("--issue '#4'", "no issue 4"),
        ("--issue four", "not an issue's number"),
    ] {
        rerun(flags).exits(2).says(complaint);
    }
}

#[test]
fn a_rerun_leaves_the_sides_to_an_incident_where_only_the_image_changed() {
    let project = Project::new();
    let commit = project.git("rev-parse HEAD");
    let rows = (1..=14).map(|day| {
        let (image, speed) =
            if day < 12 { ("engine:1", 1000 + day % 3) } else { ("engine:2", 500) };
        format!("2026-03-{day:02}T00:00:00Z,{commit},{image},custom,Alpha,8,16,1,{speed}\n")
    });
    let header = "timestamp,commit,image,engine,model,isl,osl,concurrency,output_throughput\n";
    project.sandbox.write("history.csv", header.to_owned() + &String::from_iter(rows));
    project.run("import history.csv").exits(0);
    project.run("report").exits(0);
    assert!(project.github.issues()[0].body.contains("perfhound ab SUITE --incident"));
    let rerun = |flags: &str| project.run(&format!("bot rerun --suite {SUITE} --issue 1 {flags}"));
    let job = rerun("").exits(0).json();
    assert!(job["as_recorded"] == true && job["incident"].is_string(), "{job}");
    rerun("--bisect").exits(2).says("not a commit");
    rerun("--only c=2").exits(2).says("none of the incident's configs");
}
