//! Whatever GitHub does, each incident has one issue.

use std::time::Duration;

use super::fake::{FORMER_NAME, Fault, Issue, MAINTAINER, PERSONAL_TOKEN, Pull};
use super::nights::Nights;
use crate::support::Finished;

fn rate_limit(status: u16, headers: &[(&'static str, String)]) -> Fault {
    Fault::Refuse { status, message: "You have exceeded a rate limit", headers: headers.into() }
}

fn report_with(nights: &Nights, name: &str, value: &str) -> Finished {
    nights.github.command(&nights.sandbox, "report").env(name, value).output().unwrap().into()
}

/// The time between the first two writes.
fn wait(nights: &Nights) -> Duration {
    let world = nights.github.world();
    let writes = Vec::from_iter(world.requests.iter().filter(|request| request.method != "GET"));
    writes[1].at - writes[0].at
}

#[test]
fn twenty_nights_with_every_fault_leave_one_closed_issue() {
    let nights = Nights::new();
    let github = &nights.github;
    let busy = |author: &str| Issue { author: author.into(), ..Issue::default() };
    let mut ours = 0;
    nights.twenty(|night| {
        match night {
            12 => {
                // A stranger and a pull request carry the very marker, and the list never catches up.
                let dry_run = nights.run("report --dry-run --format json").json();
                let body = dry_run["issues"][0]["body"].as_str().unwrap().to_owned();
                let pull = Pull { base: "a".into(), head: "b".into(), from_fork: false };
                github.add_issue(Issue { body: body.clone(), ..busy("stranger") });
                github.add_issue(Issue { body, pull: Some(pull), ..busy("github-actions[bot]") });
                ours = github.add_issue(busy("")) + 1;
                github.world().listed_through = Some(ours - 1);
                github.fail("POST", "/issues", rate_limit(403, &[]));
                github.fail("POST", "/issues", Fault::status(500, "Server Error"));
                github.fail("POST", "/issues", Fault::BadGateway);
            }
            13 => github.fail("PATCH", "", Fault::HangUp),
            14 => {
                github.world().listed_through = None;
                for _ in 0..12 {
                    github.add_issue(busy("reader"));
                    github.add_comment(ours, "reader", "Same here.");
                }
                github.fail("GET", "/issues", rate_limit(429, &[("retry-after", "0".into())]));
            }
            15 => {
                (0..4).for_each(|_| github.fail("GET", "", Fault::status(503, "Unavailable")));
                nights.run("report").exits(3);
            }
            16 => github.fail("POST", "/comments", Fault::HangUp),
            _ => {}
        }
        nights.lose_issue_numbers();
        report_with(
            &nights,
            "GITHUB_TOKEN",
            if night == 14 { PERSONAL_TOKEN } else { "actions-token" },
        )
        .exits(0);
        nights.lose_issue_numbers();
        nights.report();
    });
    let issues = github.issues();
    let titled = Vec::from_iter((1..).zip(&issues).filter(|(_, issue)| !issue.title.is_empty()));
    assert!(
        matches!(titled[..], [(number, issue)] if number == ours && issue.closed),
        "{titled:#?}"
    );
    assert_eq!(github.comments(ours).len(), 12 + 1);
    assert!(github.world().faults.is_empty(), "a fault never struck");
}

#[test]
fn a_personal_token_finds_its_own_issue_after_a_lost_reply() {
    let nights = Nights::regressed();
    nights.github.world().listed_through = Some(0);
    nights.github.fail("POST", "/issues", Fault::HangUp);
    for _ in 0..2 {
        report_with(&nights, "GITHUB_TOKEN", PERSONAL_TOKEN).exits(0);
        nights.lose_issue_numbers();
    }
    assert_eq!(nights.only_issue().author, MAINTAINER);
}

#[test]
fn an_empty_list_in_a_busy_repository_is_not_believed() {
    let nights = Nights::regressed();
    nights.github.world().issues = vec![Issue::default(); 60];
    nights.github.world().listed_through = Some(0);
    nights.run("report").exits(3).says("far behind");
    assert_eq!(nights.github.writes(), 0);
}

#[test]
fn a_report_that_is_cut_short_after_its_comment_does_not_repeat_it() {
    let nights = Nights::regressed();
    nights.report();
    nights.pass(&[]).pass(&[]);
    (0..4).for_each(|_| nights.github.fail("PATCH", "", Fault::status(502, "Bad Gateway")));
    nights.run("report").exits(3);
    nights.report();
    assert!(nights.only_issue().closed);
    assert_eq!(nights.news(), ["Recovered."]);
}

#[test]
fn out_of_reach_is_exit_3_and_the_next_report_catches_up() {
    let nights = Nights::regressed();
    // Bound and not listening: connections are refused, and no other test can take the port.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = format!("http://{}", closed.local_addr().unwrap());
    report_with(&nights, "GITHUB_API_URL", &url).exits(3).says("cannot reach GitHub");
    let refused = report_with(&nights, "GITHUB_TOKEN", "expired").exits(3).says("Bad credentials");
    assert!(!refused.stderr.contains("expired"));
    nights.report();
    nights.only_issue();
}

#[test]
fn a_wrong_repository_shows_on_a_quiet_night_too() {
    Nights::new().pass(&[]).run("report --repo example/typo").exits(3).says("repository's name");
}

#[test]
fn waits_as_long_as_it_is_told() {
    let in_seconds = |seconds: i64| (chrono::Utc::now().timestamp() + seconds).to_string();
    let exhausted = |seconds: i64| {
        let reset = ("x-ratelimit-reset", in_seconds(seconds));
        rate_limit(403, &[("x-ratelimit-remaining", "0".into()), reset])
    };
    let nights = Nights::regressed();
    nights.github.fail("POST", "/issues", rate_limit(403, &[("retry-after", "1".into())]));
    nights.report();
    assert!(wait(&nights) >= Duration::from_secs(1));

    let nights = Nights::regressed();
    nights.github.fail("POST", "/issues", exhausted(3600));
    nights.run("report").exits(3).says("try again in");
    let reset = chrono::Utc::now().timestamp() + 2;
    nights.github.fail("POST", "/issues", exhausted(2));
    nights.report();
    assert!(chrono::Utc::now().timestamp() >= reset);
    nights.only_issue();
}

#[test]
fn writes_are_a_second_apart_by_default() {
    let nights = Nights::regressed();
    nights.report();
    nights.pass(&[]).pass(&[]).github.world().requests.clear();
    let mut report = nights.github.command(&nights.sandbox, "report");
    Finished::from(report.env_remove("PERFHOUND_PAUSE").output().unwrap()).exits(0);
    assert!(wait(&nights) >= Duration::from_secs(1));
}

#[test]
fn a_refusal_is_not_tried_again() {
    let nights = Nights::regressed();
    nights.github.fail("POST", "/issues", Fault::status(403, "Resource not accessible"));
    nights.run("report").exits(3).says("Resource not accessible");
    assert_eq!(nights.github.writes(), 1);
}

#[test]
fn a_renamed_repository_is_followed() {
    let nights = Nights::regressed();
    report_with(&nights, "GITHUB_REPOSITORY", FORMER_NAME).exits(0);
    nights.pass(&[]).pass(&[]);
    report_with(&nights, "GITHUB_REPOSITORY", FORMER_NAME).exits(0);
    assert!(nights.only_issue().closed);
}

#[test]
fn an_unknown_assignee_or_a_lock_does_not_stop_the_issue() {
    let mut nights = Nights::new();
    nights.assignee = "left-the-company";
    nights.quiet().pass(&[20.0]).report().says("no assignee");
    nights.github.world().issues[0].locked = true;
    nights.pass(&[]).pass(&[]).report().says("locked");
    assert!(nights.only_issue().closed);
}

#[test]
fn a_deleted_issue_is_opened_anew_and_an_edited_one_is_mended() {
    let nights = Nights::regressed();
    nights.report();
    let body = std::mem::take(&mut nights.github.world().issues[0].body);
    nights.report();
    assert_eq!(nights.only_issue().body, body);
    nights.github.world().issues[0].deleted = true;
    nights.report();
    assert_eq!(nights.github.issues().len(), 2);
}

#[test]
fn pull_requests_that_the_token_cannot_see_do_not_stop_the_issue() {
    let nights = Nights::regressed();
    let pull = Some(Pull { base: "a".into(), head: "b".into(), from_fork: false });
    nights.github.world().issues = vec![Issue { pull, ..Issue::default() }; 60];
    nights.github.world().hides_pulls = true;
    for path in ["/issues/2", "/issues/3", "/issues/4"] {
        nights.github.fail("GET", path, Fault::status(403, "Resource not accessible"));
    }
    nights.report();
    assert!(nights.github.issues()[60].title.starts_with("[Perf Regression]"));
}

#[test]
fn a_transferred_issue_s_new_number_is_not_used_here() {
    let nights = Nights::regressed();
    nights.report();
    let theirs = nights.github.add_issue(Issue { title: "Theirs".into(), ..Issue::default() });
    nights.github.world().issues[0].transferred = Some(theirs);
    nights.pass(&[20.0]).report();
    nights.pass(&[]).pass(&[]).report();
    let [_, theirs, anew] = nights.github.issues().try_into().unwrap();
    assert_eq!((&*theirs.title, theirs.closed, anew.closed), ("Theirs", false, true));
}
