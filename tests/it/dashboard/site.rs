//! What `dashboard` writes, as far as that shows without a browser.

use std::fs;

use super::history;
use crate::support::Sandbox;

/// The first page whose name starts with `prefix` and that has `text`.
#[track_caller]
fn page_with(sandbox: &Sandbox, prefix: &str, text: &str) -> Option<String> {
    let names = fs::read_dir(sandbox.path("site")).unwrap().map(|entry| entry.unwrap().file_name());
    let names =
        names.map(|name| name.into_string().unwrap()).filter(|name| name.starts_with(prefix));
    names.map(|name| sandbox.read(&format!("site/{name}"))).find(|page| page.contains(text))
}

#[test]
fn the_pages_show_incidents_curves_and_noise() {
    let sandbox = history::sandbox();
    sandbox.run("dashboard --out site --repo octo/engine").exits(0).says("site/index.html");

    let index = sandbox.read("site/index.html");
    for text in ["2 open incidents", "cell regressed severe", "cell failed", "cell missing"] {
        assert!(index.contains(text), "{text}");
    }
    assert!(index.find("Open incidents") < index.find("Every config"));
    let range = format!("octo/engine/compare/{}...{}", history::commit(23), history::commit(24));
    for (prefix, text) in [
        ("model-jittery", "Throughput per GPU (tok/s)"),
        ("model-steady", "TTFT (ms)\n</text>"),
        ("model-steady", "rocm 7.2.3\n</text>"),
        ("model-small", "Context depth (tokens)"),
        ("incident-", "first bad c0ffee24"),
        ("incident-", &range),
        ("incident-", "HIP out of memory"),
        ("incident-", "paged_attention"),
    ] {
        assert!(page_with(&sandbox, prefix, text).is_some(), "no {prefix} page has {text}");
    }
    assert_eq!(page_with(&sandbox, "", "<script>document"), None);
    assert_eq!(page_with(&sandbox, "", "<img"), None);
    let noise = sandbox.read("site/noise.html");
    assert!(noise.find("Jittery").unwrap() < noise.find("Steady").unwrap());
}

#[test]
fn an_accepted_change_is_marked_and_no_longer_open() {
    let sandbox = history::sandbox();
    let replay = sandbox.run("replay --format json").exits(0).json();
    let id = replay["incidents"][0]["id"].as_str().unwrap();
    sandbox.run(&format!("baseline accept {id} --reason 'safer kernel'")).exits(0);
    sandbox.run("dashboard --out site").exits(0);
    let index = sandbox.read("site/index.html");
    assert!(index.contains("1 open incident<") && !index.contains("cell regressed"));
    assert!(page_with(&sandbox, "model-script", "accepted\n</text>").is_some());
    assert!(page_with(&sandbox, "incident-", "safer kernel").is_some());
}

#[test]
fn links_lead_to_the_server_of_the_api() {
    let sandbox = history::sandbox();
    let mut command = sandbox.command("dashboard --out site --repo octo/engine");
    assert!(
        command
            .env("GITHUB_API_URL", "https://git.example/api/v3")
            .output()
            .unwrap()
            .status
            .success()
    );
    assert!(page_with(&sandbox, "incident-", "https://git.example/octo/engine/compare/").is_some());
    assert_eq!(page_with(&sandbox, "", "github.com"), None);
}

#[test]
fn a_page_of_the_users_own_is_not_overwritten() {
    let sandbox = history::sandbox();
    sandbox.run("dashboard --out site").exits(0);
    sandbox.run("dashboard --out site").exits(0);
    sandbox.write("site/index.html", "my home page");
    sandbox.run("dashboard --out site").exits(2).says("not written by perfhound");
    assert_eq!(sandbox.read("site/index.html"), "my home page");
}

#[test]
fn no_runs_make_no_dashboard() {
    let sandbox = Sandbox::new();
    sandbox.run("dashboard --out site").exits(2);
    fs::create_dir(sandbox.path("baselines")).unwrap();
    sandbox.run("dashboard --out site").exits(2).says("has no run yet");
    assert!(!sandbox.path("site").exists());
}

#[test]
fn odd_histories_make_pages_too() {
    let header = "timestamp,commit,engine,model,isl,osl,concurrency,output_throughput\n";
    for (rows, answer) in [
        ("2026-01-01T00:00:00Z,a,e,m,1,1,1,5\n", "No baseline to judge against yet"),
        ("2026-01-01T00:00:00Z,a,e,m,1,1,1,0\n", "1 open incident"),
        (
            "2001-01-01T00:00:00Z,a,e,m,1,1,1,1e-300\n2026-01-01T00:00:00Z,b,e,m,1,1,1,1e300\n",
            "Nothing is wrong",
        ),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("history.csv", format!("{header}{rows}"));
        sandbox.run("import history.csv").exits(0);
        sandbox.run("dashboard --out site").exits(0);
        assert!(sandbox.read("site/index.html").contains(answer), "{rows}");
    }
}
