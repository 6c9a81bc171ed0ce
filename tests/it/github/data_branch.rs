//! The store on its branch, and the plots that reach issues through it.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::fake::{ACTIONS_TOKEN, Fault, REPO, git};
use super::nights::Nights;

fn runs_on_branch(nights: &Nights) -> usize {
    nights.github.files("perfhound-data").iter().filter(|path| path.starts_with("runs/")).count()
}

#[test]
fn a_store_goes_up_and_comes_down() {
    let nights = Nights::new();
    nights.run("data pull").exits(0).says("no branch");
    nights.sandbox.write("baselines/notes/.env", "SECRET=1");
    nights.pass(&[]).pass(&[]).run("data push").exits(0).says("gained 2 files");
    nights.run("data push").exits(0).says("gained 0 files");
    nights.run("data pull --store copy").exits(0);
    assert_eq!(
        nights.run("replay --store copy --format json").json()["runs"][1]["commit"],
        "0002".repeat(10)
    );
    assert!(!nights.sandbox.read("baselines/.git/config").contains(ACTIONS_TOKEN));
    nights.run("data pull --branch other").exits(2).says("another branch");
}

#[test]
fn a_push_that_loses_a_race_tries_again_and_keeps_both() {
    let nights = Nights::new();
    nights.run("data pull").exits(0);
    // The rival creates the branch after this push has looked for it, and before it arrives.
    let origin = nights.github.world().repository.clone();
    nights.sandbox.write("rival/runs/theirs.json", "theirs");
    let rival = format!(
        "#!/bin/sh\nrm \"$0\"\n'{}' data push --store ../rival --remote '{}'\n",
        env!("CARGO_BIN_EXE_perfhound"),
        origin.display()
    );
    let hook = nights.sandbox.write("baselines/.git/hooks/pre-push", rival);
    fs::set_permissions(&hook, fs::Permissions::from_mode(0o755)).unwrap();
    nights.pass(&[]).run("data push").exits(0);
    assert!(!hook.exists());
    assert_eq!(runs_on_branch(&nights), 2);
}

#[test]
fn a_failed_push_loses_nothing() {
    let nights = Nights::new();
    nights.pass(&[]).run("data push").exits(0);
    nights.github.fail("POST", "git-receive-pack", Fault::status(500, "Server Error"));
    nights.pass(&[]).run("data push").exits(3);
    nights.run("data pull").exits(0);
    nights.github.fail("POST", "git-receive-pack", Fault::BadGateway);
    nights.run("data push").exits(0);
    assert_eq!(runs_on_branch(&nights), 2);
}

#[test]
fn a_checkout_of_the_user_s_own_is_never_reset() {
    let nights = Nights::new();
    git(&nights.sandbox.path(""), "init --quiet work");
    nights.run("data pull --store work").exits(2).says("checkout of its own");
}

#[test]
fn plots_and_issue_numbers_reach_the_branch() {
    let nights = Nights::regressed();
    nights.run("data pull").exits(0);
    nights.report();
    let files = nights.github.files("perfhound-data");
    let plots = Vec::from_iter(files.iter().filter(|path| path.ends_with(".png")));
    assert_eq!(plots.len(), 2);
    for plot in plots {
        let url = format!("({}/{REPO}/blob/perfhound-data/{plot}?raw=true)", nights.github.url);
        assert!(nights.only_issue().body.contains(&url));
    }
    git(&nights.github.world().repository, r#"grep --quiet '"number":1' perfhound-data"#);
    assert!(nights.only_issue().body.contains("--reason TEXT\nperfhound data push\n"));
    nights.run("report --dry-run").exits(0).says("GitHub is up to date");
}

#[test]
fn an_issue_does_not_wait_for_plots_that_cannot_be_pushed() {
    let nights = Nights::regressed();
    nights.run("data push").exits(0);
    nights.github.fail("POST", "git-receive-pack", Fault::status(403, "Protected branch"));
    nights.run("report").exits(3).says("without plots");
    assert!(!nights.only_issue().body.contains("!["));
    nights.report();
    assert!(nights.only_issue().body.contains("!["));
}

#[test]
fn no_issue_is_written_while_the_branch_is_out_of_reach() {
    let nights = Nights::regressed();
    nights.run("data pull").exits(0);
    for (method, path) in [("POST", "git-receive-pack"), ("GET", "info/refs")] {
        nights.github.fail(method, path, Fault::status(403, "Protected branch"));
        nights.run("report").exits(3).says("no issue is written");
        assert_eq!(nights.github.writes(), 0);
    }
    nights.report();
    assert_eq!((runs_on_branch(&nights), nights.github.issues().len()), (11, 1));
}

#[test]
fn a_mistyped_remote_can_be_corrected() {
    let nights = Nights::new();
    nights.pass(&[]).run("data push --remote ./orign.git").exits(3);
    nights.run(&format!("data push --remote {}/{REPO}.git", nights.github.url)).exits(0);
    nights.pass(&[]).run("data push").exits(0);
    assert_eq!(runs_on_branch(&nights), 2);
}
