//! What an issue says, and what it must never do to its readers.

use perfhound::model::{Failure, Outcome};
use regex::Regex;

use super::nights::Nights;

#[test]
fn the_issue_and_its_comments() {
    let nights = Nights::new();
    nights.quiet().pass(&[20.0, 12.0]).report();
    nights.pass(&[20.0, 12.0]).report();
    let body = || nights.only_issue().body.replace(&nights.github.url, "SERVER");
    insta::assert_snapshot!("issue", body());
    nights.pass(&[20.0]).pass(&[20.0]).report();
    nights.pass(&[]).pass(&[]).report();
    assert_eq!(nights.news(), ["Partly recovered.", "Recovered."]);
    insta::assert_snapshot!("closed_issue", body());
    insta::assert_snapshot!("comments", nights.github.comments(1).join("\n\n"));
}

#[test]
fn two_thousand_configs_fit_with_the_worst_kept_and_the_rest_counted() {
    let mut nights = Nights::new();
    nights.models = (0..600).map(|model| format!("Modèle-{model:03}")).collect();
    let mut losses = [60.0; 600];
    losses[321] = 80.0;
    nights.pass(&[]).pass(&[]).pass(&losses).pass(&losses).run("report").exits(0);
    let issue = nights.only_issue();
    let listed: usize = issue.title.split(' ').nth(2).unwrap().parse().unwrap();
    assert!(listed >= 2000 && issue.body.len() <= 60_000, "{}", issue.title);
    let rows = Vec::from_iter(issue.body.lines().filter(|line| line.starts_with("| `Modèle")));
    assert!(rows[..4].iter().all(|row| row.contains("Modèle-321")), "{}", issue.body);
    let rest = perfhound::report::figures::count(listed - rows.len(), "more row");
    assert!(issue.body.contains(&rest) && issue.body.contains("/perf accept"), "{}", issue.body);
}

#[test]
fn names_subjects_and_logs_stay_text() {
    let hostile = "@team #1 <img src=x> | --> ``` ##[error]x\n::error::y";
    let mut nights = Nights::new();
    nights.models[0] = hostile.into();
    let mut night = nights.quiet().night(&[20.0]);
    night.info.subject = Some(hostile.into());
    night.info.commit = hostile.into();
    night.results[7].outcome =
        Outcome::Failed(Failure { cause: hostile.into(), log_tail: hostile.into() });
    nights.store().record(&night).unwrap();

    for line in ["report --dry-run", "report --dry-run --format json", "report --format markdown"] {
        let printed = nights.run(line).exits(0).stdout;
        let is_command = |line: &str| line.trim_start().starts_with("::") || line.contains("##[");
        assert!(!printed.lines().any(is_command), "{printed}");
    }
    let code = Regex::new(r"(?s)````text\n.*?\n````|```text\n.*?\n```|```` [^\n]*? ````|`[^`\n]*`");
    let code = code.unwrap();
    assert_eq!(nights.github.issues().len(), 2);
    for issue in nights.github.issues() {
        assert!(issue.body.contains("@team"));
        let prose = issue.title + &code.replace_all(issue.body.split_once('\n').unwrap().1, "");
        assert!(!["@team", "#1", "<img", "-->"].iter().any(|it| prose.contains(it)), "{prose}");
        let rows = issue.body.lines().filter(|line| line.starts_with('|'));
        let mut widths = rows.map(|row| row.replace(r"\|", "").matches('|').count());
        assert!(itertools::Itertools::all_equal(&mut widths), "{}", issue.body);
    }
}

#[test]
fn a_huge_run_fits_a_step_summary() {
    let mut nights = Nights::new();
    nights.models = (0..1000).map(|model| format!("{model:0250}")).collect();
    let summary = nights.pass(&[]).run("check --format markdown").exits(0).stdout;
    assert!(summary.len() < 1 << 20 && summary.contains(" more rows."), "{}", summary.len());
}

#[test]
fn suggested_commands_name_a_store_that_is_not_the_usual_one() {
    let nights = Nights::regressed();
    nights.run("check").exits(1).says("--reason TEXT\n");
    std::fs::rename(nights.sandbox.path("baselines"), nights.sandbox.path("my store")).unwrap();
    nights.run("check --store 'my store'").exits(1).says("--reason TEXT --store 'my store'\n");
}
