//! Reads the user's repository, and never writes to it.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::stats::experiment::Revision;

/// A hook or a CI job may have set these, and they would send git to another repository.
const REDIRECTS: [&str; 4] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY"];

pub struct Repository {
    pub folder: PathBuf,
    /// The folder's place in the work tree.
    prefix: String,
    git_dir: String,
}

impl Repository {
    pub async fn open(folder: &Path) -> Result<Self> {
        let places = git(folder, &["rev-parse", "--absolute-git-dir", "--show-prefix"]).await;
        let places = places.with_context(|| {
            format!("`{}` is no git repository; name the engine's with --source", folder.display())
        })?;
        let (git_dir, prefix) = places.split_once('\n').unwrap_or((&places, ""));
        Ok(Self { folder: folder.canonicalize()?, prefix: prefix.into(), git_dir: git_dir.into() })
    }

    pub async fn commit(&self, name: &str) -> Result<Revision> {
        let found = self.log("--max-count=1", &format!("{name}^{{commit}}")).await;
        found.ok().filter(|_| !name.contains("..")).and_then(|mut commits| commits.pop()).with_context(|| {
            format!(
                "`{}` has no commit `{name}`; fetch it (in a workflow, check out with fetch-depth: 0)",
                self.folder.display()
            )
        })
    }

    /// What came after `good` up to `bad`, oldest first. A merge stands for all that it brought.
    pub async fn since(&self, good: &Revision, bad: &Revision) -> Result<Vec<Revision>> {
        git(&self.folder, &["merge-base", "--is-ancestor", good.id(), bad.id()]).await.ok().with_context(|| {
            format!("{good} is not an ancestor of {bad}; are good and bad swapped, or is the clone shallow?")
        })?;
        self.log("--first-parent", &format!("{}..{}", good.id(), bad.id())).await
    }

    pub async fn has_changes(&self) -> bool {
        let status = git(&self.folder, &["status", "--porcelain", "--untracked-files=no"]).await;
        status.is_ok_and(|changes| !changes.is_empty())
    }

    /// Makes `tree` a repository of its own, so that it works inside a container too.
    pub async fn check_out(&self, commit: &str, tree: &Path) -> Result<()> {
        let format = git(&self.folder, &["rev-parse", "--show-object-format"]).await?;
        git(tree, &["init", "--object-format", &format]).await?;
        git(tree, &["fetch", "--depth=1", "--no-recurse-submodules", "--", &self.git_dir, commit])
            .await?;
        git(tree, &["checkout", "--detach", commit]).await?;
        if tree.join(".gitmodules").exists() {
            // A submodule's address may be relative to its parent's.
            let origin = git(&self.folder, &["remote", "get-url", "origin"]).await;
            let origin = origin.unwrap_or_else(|_| self.git_dir.trim_end_matches("/.git").into());
            let origin = format!("remote.origin.url={origin}");
            git(tree, &["-c", &origin, "submodule", "update", "--init", "--recursive"]).await?;
        }
        Ok(())
    }

    /// The place in another work tree that matches the folder.
    pub fn folder_in(&self, tree: &Path) -> PathBuf {
        tree.join(&self.prefix).components().collect()
    }

    async fn log(&self, option: &str, range: &str) -> Result<Vec<Revision>> {
        let format = ["--no-show-signature", "--reverse", "--format=%H:%s", "--end-of-options"];
        let lines =
            git(&self.folder, &[&["log", option][..], &format, &[range, "--"]].concat()).await?;
        let commit = |(commit, subject): (&str, &str)| Revision::Commit {
            commit: commit.into(),
            subject: subject.into(),
        };
        Ok(lines.lines().filter_map(|line| line.split_once(':')).map(commit).collect())
    }
}

/// git, on the repository that holds `folder`.
pub fn git_command(folder: &Path) -> Command {
    let mut command = Command::new("git");
    command.args(["--no-optional-locks", "-c", "core.hooksPath=/dev/null", "-C"]).arg(folder);
    command.env("GIT_TERMINAL_PROMPT", "0").stdin(Stdio::null());
    for name in REDIRECTS {
        command.env_remove(name);
    }
    command
}

async fn git(folder: &Path, args: &[&str]) -> Result<String> {
    let mut command = tokio::process::Command::from(git_command(folder));
    command.args(args).kill_on_drop(true);
    let output = command.output().await.context("cannot run git")?;
    ensure!(output.status.success(), "git: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8_lossy(&output.stdout).trim_end().to_owned())
}
