use std::process::Stdio;

use super::{BROKEN, FAST, Project, SLOW};
use crate::support::wait_until;

fn line(project: &Project) -> String {
    format!(
        "bisect suite.yaml --source engine --good {} --bad HEAD --format json",
        project.commits[0]
    )
}

#[test]
fn the_slow_commit_of_a_dozen_is_found_around_broken_ones() {
    let project =
        Project::new(&[FAST, FAST, FAST, FAST, FAST, BROKEN, "typo", FAST, SLOW, SLOW, SLOW, SLOW]);
    let result = project.run(&line(&project)).exits(0).json();
    assert_eq!(result["culprit"], project.commits[8]);
    let report = project.sandbox.read("perfhound-out/report.md");
    assert!(report.contains("`Change 8 | @team`") && report.contains("skipped"), "{report}");
    assert_eq!(project.git("status --porcelain --branch").lines().count(), 1);
}

#[test]
fn a_broken_neighbour_leaves_a_range() {
    let project = Project::new(&[FAST, FAST, BROKEN, SLOW, SLOW]);
    let result = project.run(&line(&project)).exits(3).json();
    assert_eq!((&result["culprit"], &result["ending"]), (&().into(), &"broken".into()));
    let suspects = result["suspects"].as_array().unwrap().iter().map(|it| &it["commit"]);
    assert!(suspects.eq(&project.commits[2..=3]), "{result}");
}

#[test]
fn ends_that_do_not_differ_are_not_searched() {
    let project = Project::new(&[FAST, SLOW, FAST]);
    let result = project.run(&line(&project)).exits(3).json();
    assert_eq!((&result["culprit"], &result["ending"]), (&().into(), &"not_reproduced".into()));
    assert_eq!(project.builds(), 2);
}

#[test]
fn ends_that_do_not_build_have_cleared_nothing() {
    let project = Project::new(&["typo", "typo"]);
    assert_eq!(project.run(&line(&project)).exits(3).json()["ending"], "not_measured");
}

#[test]
fn a_killed_search_goes_on_from_where_it_was() {
    let project = Project::new(&[FAST, FAST, FAST, SLOW, SLOW, SLOW, SLOW, SLOW, SLOW]);
    let mut command = project.sandbox.command(&line(&project));
    let mut first = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    wait_until("the search has begun", || project.builds() >= 4);
    first.kill().unwrap();
    first.wait().unwrap();

    let result = project.run(&line(&project)).exits(0).says("Resuming").json();
    assert_eq!(result["culprit"], project.commits[3]);
    let probes = result["search"]["probes"].as_array().unwrap();
    let values: usize = probes.iter().map(|probe| probe["values"].as_array().unwrap().len()).sum();
    assert!(project.starts().len() <= values + 1, "only the start that was killed is repeated");
}

#[test]
fn a_search_that_ran_out_of_time_can_be_given_more() {
    let project = Project::new(&[FAST, SLOW, SLOW]);
    let result = project.run(&format!("{} --budget 1ms", line(&project))).exits(3).json();
    assert_eq!(result["ending"], "out_of_budget");
    project.run(&line(&project)).exits(0).says("Resuming with 2 earlier measurements");
}

#[test]
fn an_incident_gives_the_range_and_the_config() {
    let project = Project::new(&[FAST, FAST, FAST, SLOW, SLOW, FAST]);
    let id = project.incident(&project.commits[1], &project.commits[4]);
    let stored = || project.run("replay --format json").stdout;
    let before = stored();
    let result = project
        .run(&format!("bisect suite.yaml --source engine --incident {id} --format json"))
        .exits(0)
        .json();
    assert_eq!(result["culprit"], project.commits[3]);
    assert_eq!(
        [&result["search"]["candidates"], &result["search"]["config"]["concurrency"]],
        [3, 2]
    );
    assert_eq!(stored(), before);
    project
        .run("bisect suite.yaml --issue 7")
        .exits(2)
        .says("no incident in the store has issue 7");
}

#[test]
fn a_range_that_is_none_is_refused() {
    let project = Project::new(&[FAST, SLOW]);
    for (range, cause) in [
        ("--good HEAD --bad HEAD~1", "swapped"),
        ("--good HEAD --bad HEAD", "nothing to bisect"),
        ("--good image:1 --bad image:2", "perfhound ab"),
        ("--good HEAD~1", "--bad"),
    ] {
        project.run(&format!("bisect suite.yaml --source engine {range}")).exits(2).says(cause);
    }
}
