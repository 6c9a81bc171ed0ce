use itertools::Itertools;

use super::{BROKEN, FAST, Project, SLOW};

#[test]
fn a_slower_commit_is_worse_and_its_kernel_is_named() {
    let project = Project::new(&[FAST, SLOW]);
    project.sandbox.write("engine/source", "work in progress");
    let git_files = || walkdir::WalkDir::new(project.sandbox.path("engine")).into_iter().count();
    let files = git_files();

    let line = "ab suite.yaml --source engine --base HEAD~1 --format json";
    let result = project.run(line).exits(1).says("not committed").json();
    assert_eq!(
        (&result["answer"], &result["configs"][0]["verdict"]),
        (&"worse".into(), &"regressed".into())
    );
    assert_eq!(
        [&result["base"]["commit"], &result["commit"]],
        [&project.commits[0], &project.commits[1]]
    );
    let throughput = &result["configs"][0]["metrics"]["output_throughput"];
    assert!((-85.0..-50.0).contains(&throughput["change_pct"].as_f64().unwrap()), "{throughput}");

    let folders =
        project.starts().into_iter().map(|start| start["directory"].clone()).collect_vec();
    assert_eq!(folders.len() as u64, 2 * result["rounds"].as_u64().unwrap() + 2);
    assert!(folders.iter().tuple_windows().all(|(a, b)| a != b), "the sides take turns");
    let report = project.sandbox.read("perfhound-out/report.md");
    assert!(
        report.contains("Performance Summary") && report.contains("paged_attention"),
        "{report}"
    );
    let trace = result["profiles"]["head"]["traces"][0].as_str().unwrap();
    assert!(project.sandbox.path("perfhound-out").join(trace).exists());

    project.run("ab suite.yaml --source engine --base HEAD --head HEAD~1").exits(0).says("Better");
    assert_eq!(project.builds(), 2, "builds are cached");
    assert_eq!(
        (project.sandbox.read("engine/source").as_str(), git_files()),
        ("work in progress", files)
    );
    assert!(!project.sandbox.path("baselines").exists());
}

#[test]
fn an_unchanged_pair_is_the_same() {
    Project::new(&[]).run("ab suite.yaml").exits(0).says("Same: head is as fast as base");
}

#[test]
fn sides_may_differ_in_settings_alone_and_keep_their_secrets() {
    let project = Project::new(&[]);
    project.sandbox.write("slow", SLOW);
    project.edit_suite("--flags-file, flags, ", "");
    let sides = "--base-arg='--flags-file flags' --head-arg --flags-file --head-arg slow";
    let line = format!("ab suite.yaml {sides} --head-env MY_TOKEN=open-sesame --no-profile");
    let finished = project.run(&line).exits(1).says("head with MY_TOKEN=*** --flags-file slow");
    assert!(
        !format!("{finished:?}{}", project.sandbox.read("perfhound-out/result.json"))
            .contains("sesame")
    );
    assert!(!finished.stdout.contains("Performance Summary"));
}

#[test]
fn an_incident_with_no_new_commit_compares_its_images() {
    let project = Project::new(&[]);
    let id = project.incident("same-commit", "same-commit");
    project.edit_suite("kind: custom", "kind: custom\n  runtime: docker");
    project
        .run_in_images(&format!("ab suite.yaml --incident {id} --no-profile"))
        .exits(1)
        .says("head atom:new is worse than base atom:old");
}

#[test]
fn each_commit_of_an_incident_runs_in_its_own_image() {
    let project = Project::new(&[FAST, FAST]);
    let id = project.incident(&project.commits[0], &project.commits[1]);
    project.edit_suite("kind: custom", "kind: custom\n  runtime: docker\n  image: atom:today");
    let line = format!("suite.yaml --source engine --incident {id} --format markdown");
    project
        .run_in_images(&format!("ab {line} --no-profile"))
        .exits(1)
        .says("in `atom:new` is worse");
    project
        .run_in_images(&format!("bisect {line} --budget 1ms"))
        .exits(3)
        .says("The image changed too")
        .says("Every revision ran in `atom:new`");
    assert!(!project.sandbox.read("calls").contains("atom:today"));
}

#[test]
fn an_image_is_measured_as_it_is_unless_it_only_houses_the_checkout() {
    let project = Project::new(&[FAST]);
    project.edit_suite("kind: custom", "kind: custom\n  runtime: docker\n  checkout: engine");
    for (sides, mounted) in
        [("--base a:1 --head a:2", false), ("--base-image a:1 --head-image a:2", true)]
    {
        let line = format!("ab suite.yaml {sides} --max-rounds 1");
        project.run_in_images(&line).exits(3).says("a:2 against base");
        assert_eq!(project.sandbox.read("calls").contains("--workdir"), mounted);
    }
}

#[test]
fn a_budget_that_ends_first_cannot_tell() {
    let project = Project::new(&[]);
    for limit in ["--budget 1ms", "--max-rounds 1"] {
        let result = project.run(&format!("ab suite.yaml {limit} --format json")).exits(3).json();
        assert_eq!((&result["answer"], &result["rounds"]), (&"cannot_tell".into(), &1.into()));
    }
}

#[test]
fn a_head_that_does_not_build_or_start_is_never_fine() {
    let project = Project::new(&[FAST, "typo", BROKEN]);
    for (head, cause) in [("HEAD~1", "head: the build"), ("HEAD", "head: at start, the engine")] {
        project
            .run(&format!("ab suite.yaml --source engine --base HEAD~2 --head {head}"))
            .exits(3)
            .says(cause);
    }
}

#[test]
fn an_incident_gives_the_base_and_the_configs() {
    let project = Project::new(&[FAST, SLOW, FAST]);
    let id = project.incident(&project.commits[0], &project.commits[1]);
    let line = format!("ab suite.yaml --source engine --incident {id} --head HEAD --format json");
    let result = project.run(&line).exits(0).json();
    assert_eq!(
        [&result["base"]["commit"], &result["head"]["commit"]],
        [&project.commits[0], &project.commits[2]]
    );
    assert_eq!(
        result["configs"].as_array().unwrap().iter().map(|it| &it["concurrency"]).collect_vec(),
        [2]
    );
}

#[test]
fn what_cannot_be_compared_is_refused_before_anything_starts() {
    let project = Project::new(&[FAST]);
    let suite = |engine: &str| {
        format!(
            "name: s\nengine: {engine}\nsweep: {{shapes: [8/4], concurrency: [1]}}\nmodels: [{{name: m, path: a/b}}]"
        )
    };
    project.sandbox.write("url.yaml", suite("{kind: custom, url: 'http://127.0.0.1:1'}"));
    project.sandbox.write("installed.yaml", suite("{kind: vllm, env: {PYTHONPATH: /opt/vllm}}"));
    project.sandbox.write("opt.yaml", suite("{kind: llama.cpp, binary: /opt/llama-server}"));
    project.sandbox.write("unbuilt.yaml", suite("{kind: llama.cpp, build: make}"));
    let own = project.sandbox.path("engine/server");
    project
        .sandbox
        .write("own.yaml", suite(&format!("{{kind: llama.cpp, binary: '{}'}}", own.display())));
    let script =
        format!("{{kind: custom, checkout: .., command: 'sh {} {{port}}'}}", own.display());
    project.sandbox.write("engine/perf/own.yaml", suite(&script));
    for (line, cause) in [
        ("engine/perf/own.yaml --base HEAD", "write it as `./server`"),
        ("own.yaml --source engine/../engine --base HEAD", "write it as `./server`"),
        ("opt.yaml --source engine --base HEAD", "would run the installed llama-server"),
        ("unbuilt.yaml --head-arg=-x", "`engine.checkout`"),
        ("suite.yaml --source engine --base nowhere", "no commit `nowhere`"),
        ("suite.yaml --source engine --base=--all", "no commit `--all`"),
        ("suite.yaml --source engine --head HEAD", "--base"),
        ("suite.yaml --source nowhere --base HEAD", "no git repository"),
        ("suite.yaml --head-env FAST", "NAME=VALUE"),
        ("url.yaml", "started afresh"),
        ("installed.yaml --source engine --base HEAD", "would run the installed engine"),
        ("own.yaml --source engine --base HEAD", "write it as `./server`"),
    ] {
        project.run(&format!("ab {line}")).exits(2).says(cause);
    }
    assert!(project.starts().is_empty());
}
