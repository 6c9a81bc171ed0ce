//! What a new run is called: its id, its commit and the CI job it belongs to.

use std::env;
use std::path::Path;

use anyhow::{Result, ensure};
use chrono::{SubsecRound, Utc};

use crate::model::{Origin, RunInfo, UNKNOWN_COMMIT, short_commit};
use crate::runner::experiment::git_command;
use crate::suite::Plan;

/// The commit is the one given, or else the head of the engine's checkout or of the current folder.
pub fn new_run(commit: Option<&str>, plan: Option<&Plan>, testbed: &str) -> RunInfo {
    let folder = plan.and_then(checkout).unwrap_or(Path::new("."));
    let found = describe(folder, commit.unwrap_or("HEAD"));
    let named = commit.map(|commit| lasting_name(folder, commit));
    let named =
        named.or_else(|| Some(found.as_ref()?.0.clone())).or_else(|| variable("GITHUB_SHA"));
    let origin = match variable("GITHUB_EVENT_NAME").as_deref() {
        Some("schedule") => Origin::Nightly,
        _ => Origin::Manual,
    };
    let tag = format!("{:08x}", fastrand::u32(..));
    RunInfo {
        subject: found.map(|(_, subject)| subject),
        url: job_url(),
        suite: plan.map(|plan| plan.name.clone()),
        suite_file: plan.map(|plan| plan.file.clone()),
        whole_suite: plan.is_some_and(|plan| plan.whole),
        ..RunInfo::new(
            Utc::now().trunc_subsecs(3),
            &tag,
            named.as_deref().unwrap_or(UNKNOWN_COMMIT),
            origin,
            testbed,
        )
    }
}

/// A branch's name will soon mean another commit, while a hash stays as other tools gave it.
pub fn lasting_name(folder: &Path, commit: &str) -> String {
    let is_hash = commit.bytes().all(|byte| byte.is_ascii_hexdigit());
    let found = if is_hash { None } else { describe(folder, commit) };
    found.map_or(commit.to_owned(), |(hash, _)| hash)
}

/// Refuses to file results under one commit while the engine's checkout is at another.
pub fn check_checkout(plan: &Plan, commit: &str) -> Result<()> {
    let Some(folder) = checkout(plan) else { return Ok(()) };
    if let (Some((named, _)), Some((head, _))) =
        (describe(folder, commit), describe(folder, "HEAD"))
    {
        ensure!(
            named == head,
            "the run is of commit {}, but `{}` is at {}; check that commit out, or use `perfhound ab`, which does",
            short_commit(commit),
            folder.display(),
            short_commit(&head)
        );
    }
    Ok(())
}

/// Who is at the keyboard, for the ledger.
pub fn user() -> Option<String> {
    variable("GITHUB_ACTOR")
        .or_else(|| git(Path::new("."), &["config", "user.name"]))
        .or_else(|| variable("USER"))
}

fn checkout(plan: &Plan) -> Option<&Path> {
    plan.variants.iter().find_map(|variant| variant.engine.checkout.as_deref())
}

/// The full hash and the subject of a revision.
fn describe(folder: &Path, revision: &str) -> Option<(String, String)> {
    let revision = &format!("{revision}^{{commit}}");
    let line = git(
        folder,
        &["log", "-1", "--no-show-signature", "--format=%H:%s", "--end-of-options", revision, "--"],
    )?;
    line.split_once(':').map(|(hash, subject)| (hash.to_owned(), subject.to_owned()))
}

fn git(folder: &Path, args: &[&str]) -> Option<String> {
    let output = git_command(folder).args(args).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

pub fn job_url() -> Option<String> {
    let [server, repo, id] =
        ["GITHUB_SERVER_URL", "GITHUB_REPOSITORY", "GITHUB_RUN_ID"].map(variable);
    Some(format!("{}/{}/actions/runs/{}", server?, repo?, id?))
}

pub fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}
