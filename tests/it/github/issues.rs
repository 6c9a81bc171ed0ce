//! The life of an incident's issue.

use perfhound::github::issues::History;
use perfhound::model::{Failure, Outcome};
use perfhound::report::plots::{incident_pictures, sweeps};
use perfhound::stats::Replay;

use super::fake::{Issue, MAINTAINER};
use super::nights::Nights;

#[test]
fn twenty_nights_with_a_five_night_regression_leave_one_closed_issue() {
    let nights = Nights::new();
    let mut writes = 0;
    nights.twenty(|night| {
        nights.report();
        let wrote = nights.github.writes() - std::mem::replace(&mut writes, nights.github.writes());
        match night {
            ..12 | 19.. => assert_eq!(wrote, 0, "quiet night {night}"),
            12..=16 => assert_eq!((wrote, nights.only_issue().closed), (1, false), "night {night}"),
            _ => {}
        }
    });
    let issue = nights.only_issue();
    assert_eq!(issue.title, "[Perf Regression] 4 config(s) regressed @ 000c000c");
    assert_eq!(issue.labels, ["performance", "regression"]);
    assert_eq!(issue.assignees, [MAINTAINER]);
    assert_eq!((issue.closed, issue.state_reason.as_deref()), (true, Some("completed")));
    assert_eq!(nights.news(), ["Recovered."]);
}

#[test]
fn only_a_change_of_state_is_commented_on() {
    let nights = Nights::new();
    nights.quiet();
    let phases: [&[f64]; 4] = [&[20.0, 20.0], &[35.0, 35.0], &[35.0], &[]];
    for losses in phases {
        nights.pass(losses).report();
        nights.pass(losses).report();
    }
    assert_eq!(nights.news(), ["Worse.", "Partly recovered.", "Recovered."]);
}

#[test]
fn more_configs_are_commented_on() {
    let nights = Nights::new();
    let mut partial = nights.quiet().night(&[30.0]);
    partial.info.whole_suite = false;
    partial.results.remove(0);
    nights.store().record(&partial).unwrap();
    nights.report();
    nights.pass(&[30.0]).pass(&[30.0]).report();
    assert_eq!(nights.news(), ["Wider."]);
}

#[test]
fn a_relapse_reopens_the_issue() {
    let nights = Nights::regressed();
    nights.pass(&[20.0]).report();
    nights.pass(&[]).pass(&[]).report();
    nights.pass(&[20.0]).pass(&[20.0]).report();
    assert_eq!(nights.only_issue().state_reason.as_deref(), Some("reopened"));
    assert_eq!(nights.news(), ["Recovered.", "It is back."]);
}

#[test]
fn what_people_add_is_kept() {
    let nights = Nights::regressed();
    nights.report();
    nights.github.add_comment(1, "reader", "Looking into it.");
    nights.github.world().issues[0].labels.push("p0".into());
    nights.github.world().issues[0].assignees = vec!["reader".into()];
    nights.pass(&[45.0]).pass(&[45.0]).report();
    assert_eq!(nights.only_issue().labels, ["performance", "regression", "p0"]);
    assert_eq!(nights.only_issue().assignees, ["reader"]);
    assert_eq!(nights.github.comments(1)[0], "Looking into it.");
}

#[test]
fn an_issue_that_a_person_closed_stays_closed_until_things_get_worse() {
    let nights = Nights::regressed();
    nights.report();
    nights.github.world().issues[0].closed = true;
    let writes = nights.github.writes();
    nights.pass(&[21.0]).report().says("left closed");
    assert_eq!(nights.github.writes(), writes);
    nights.run("check").exits(1);

    nights.pass(&[45.0]).pass(&[45.0]).report();
    assert!(!nights.only_issue().closed);
    assert_eq!(nights.news(), ["Worse."]);
}

#[test]
fn an_issue_that_a_person_reopened_stays_open() {
    let nights = Nights::regressed();
    nights.report();
    nights.pass(&[]).pass(&[]).report();
    nights.github.world().issues[0].closed = false;
    nights.lose_issue_numbers();
    nights.pass(&[]).report();
    assert!(!nights.only_issue().closed);
}

#[test]
fn accepting_closes_the_issue() {
    let nights = Nights::regressed();
    let id = nights.run("report --format json").exits(0).json()["issues"][0]["incident"].clone();
    nights.run(&format!("baseline accept {id} --reason 'exact softmax'")).exits(0);
    nights.report();
    assert_eq!(nights.only_issue().state_reason.as_deref(), Some("not_planned"));
    assert!(nights.github.comments(1)[0].contains("exact softmax"));
}

#[test]
fn the_first_report_of_old_history_opens_only_what_is_open_now() {
    let nights = Nights::regressed();
    nights.pass(&[20.0]).quiet().pass(&[0.0, 30.0]).report();
    assert!(nights.only_issue().body.contains("Beta"));
}

#[test]
fn failed_and_missing_configs_get_an_issue_of_their_own() {
    let nights = Nights::new();
    let mut night = nights.quiet().night(&[20.0]);
    let failure =
        Failure { cause: "the engine exited".into(), log_tail: "HIP out of memory".into() };
    night.results[6].outcome = Outcome::Failed(failure);
    night.results[7].outcome = Outcome::Missing;
    nights.store().record(&night).unwrap();
    nights.report();
    let failures = || {
        let mut issues = nights.github.issues();
        assert_eq!(issues.len(), 2);
        issues.retain(|issue| issue.labels == ["performance", "benchmark-failure"]);
        issues.remove(0)
    };
    assert_eq!(failures().title, "[Perf Failure] 2 config(s) failed or missing @ 000b000b");
    insta::assert_snapshot!("failure_issue", failures().body.replace(&nights.github.url, "SERVER"));
    nights.pass(&[20.0]).report();
    assert!(failures().closed);
}

#[test]
fn results_that_a_rerun_job_delivers_withdraw_the_issue() {
    let nights = Nights::new();
    let whole = nights.quiet().night(&[]);
    let mut part = whole.clone();
    part.results[0].outcome = Outcome::Missing;
    nights.store().record(&part).unwrap();
    nights.report();
    nights.store().amend(&whole).unwrap();
    nights.report();
    assert!(nights.only_issue().closed);
    assert_eq!(nights.news(), ["Withdrawn."]);
}

#[test]
fn a_dry_run_writes_nothing_and_needs_no_token() {
    let nights = Nights::regressed();
    nights.run("report --dry-run").exits(0).says("4 config(s) regressed").says("Last good");
    assert_eq!((nights.github.writes(), nights.store().ledger().unwrap().len()), (0, 0));

    nights.github.world().requests.clear();
    let without_token = |line| {
        let mut command = nights.github.command(&nights.sandbox, line);
        crate::support::Finished::from(command.env_remove("GITHUB_TOKEN").output().unwrap())
    };
    without_token("report --dry-run").exits(0).says("4 config(s) regressed");
    without_token("report").exits(2).says("set GITHUB_TOKEN");
    without_token("report --repo engine").exits(2).says("OWNER/NAME");
    without_token("report --store absent").exits(2).says("no store");
    assert!(nights.github.world().requests.is_empty());
}

#[test]
fn a_recorded_number_that_is_now_another_issue_is_left_alone() {
    let nights = Nights::regressed();
    nights.report();
    let theirs = Issue { title: "Theirs".into(), author: "reader".into(), ..Issue::default() };
    nights.github.world().issues[0] = theirs;
    nights.report();
    let titles = Vec::from_iter(nights.github.issues().into_iter().map(|issue| issue.title));
    assert_eq!(titles, ["Theirs", "[Perf Regression] 4 config(s) regressed @ 000b000b"]);
}

#[test]
fn a_later_fall_is_not_laid_at_an_older_incident_s_door() {
    let nights = Nights::new();
    nights.quiet();
    (0..8).fold(&nights, |nights, _| nights.pass(&[7.0])).report();
    nights.pass(&[53.5]).report();
    nights.pass(&[53.5]).report();
    let [small, collapse] = nights.github.issues().try_into().unwrap();
    assert!(small.body.contains("`Alpha`, throughput up to -7."), "{}", small.body);
    assert!(collapse.body.contains("`Alpha`, throughput up to -50."), "{}", collapse.body);
    for issue in [small, collapse] {
        assert!(
            issue.body.contains("together, in 4 configs: throughput up to -5"),
            "{}",
            issue.body
        );
    }
    nights.pass(&[7.0]).pass(&[7.0]).report();
    assert!(!nights.github.issues()[0].body.contains("leave out"));
    assert_eq!(nights.news(), [""; 0]);
}

#[test]
fn accepting_one_issue_leaves_another_on_the_same_configs_open() {
    for (accepted, rest_pct) in [(0, 50.0), (1, 7.0)] {
        let nights = Nights::new();
        (0..8).fold(nights.quiet(), |nights, _| nights.pass(&[7.0])).pass(&[53.5]);
        let issue = &nights.run("report --format json").exits(0).json()["issues"][accepted];
        nights.run(&format!("baseline accept {} --reason known", issue["incident"])).exits(0);
        let closed = || Vec::from_iter(nights.github.issues().iter().map(|it| it.closed));
        nights.run("check").exits(1);
        nights.pass(&[53.5]).report();
        assert_eq!(closed(), [accepted == 0, accepted == 1]);
        let judged = &nights.run("check --format json").exits(1).json()["configs"][0];
        let change = judged["metrics"]["output_throughput"]["change_pct"].as_f64().unwrap();
        assert!((change + rest_pct).abs() < 1.5, "{change}");

        // The other loss is mended, and the accepted one stays.
        let level = [57.0 - rest_pct];
        nights.pass(&level).pass(&level).pass(&level).report();
        assert_eq!(closed(), [true, true]);
        nights.run("check").exits(0);
    }
}

#[test]
fn a_store_with_no_run_is_not_called_fine() {
    let nights = Nights::new();
    nights.store();
    nights.run("report").exits(2).says("has no run yet");
}

#[test]
fn a_report_keeps_few_verdicts_and_draws_what_all_would_show() {
    let nights = Nights::new();
    let losses = |night| [if night < 440 { 0.0 } else { 20.0 }, if night < 60 { 0.0 } else { 9.0 }];
    let runs = Vec::from_iter((0..450).map(|night| nights.night(&losses(night))));
    let (all, history) = (Replay::of(&runs, &[]), History::of(&runs, &[]));
    assert_eq!((history.verdicts(&[]).len(), all.incidents.len()), (0, 2));
    for (incident, most) in all.incidents.iter().zip([2100, 800]) {
        let kept = history.verdicts(&[incident]);
        assert!(kept.iter().map(|run| run.configs.len()).sum::<usize>() <= most);
        let drawn = |runs| {
            let pictures = incident_pictures(incident, &sweeps(runs)).unwrap();
            Vec::from_iter(pictures.into_iter().map(|picture| picture.png))
        };
        assert!(drawn(&kept) == drawn(&all.runs));
    }
}
