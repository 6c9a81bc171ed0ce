//! The branch that carries the store, and the plots that issues show, from job to job.
//!
//! Files there are written once and named uniquely, so nothing is ever merged: a push puts the
//! local new files on top of whatever the branch holds by then, and tries again if it lost a race.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use tokio::process::Command;

use super::marker::fingerprint;
use crate::model::Failure;
use crate::report::Block;
use crate::report::github::{Links, is_revision};
use crate::report::plots::Picture;
use crate::store::write_whole;

const PLOTS: &str = "plots";
/// A mistyped `--store` must not publish whatever else lies in that folder.
const NOTHING_BUT_THE_STORE: &str = "*\n!*/\n!/runs/**/*.json\n!/ledger/*.json\n!/plots/*.png\n";
const PUSH_TRIES: u32 = 8;
const GIT_TIMEOUT: Duration = Duration::from_secs(600);
/// Git settings that say where a folder belongs, and that it is perfhound's to reset.
const REMOTE_KEY: &str = "perfhound.remote";
const BRANCH_KEY: &str = "perfhound.branch";

pub struct DataBranch {
    git: Git,
    remote: String,
    branch: String,
}

struct Git {
    folder: PathBuf,
    /// Passed in the environment, so that a token is neither on disk nor on a command line.
    settings: Vec<(String, String)>,
}

impl DataBranch {
    /// Makes `folder`, which may hold a store already, a copy of `branch`.
    pub async fn attach(folder: &Path, remote: &str, branch: &str) -> Result<()> {
        check_name(branch)?;
        ensure!(
            !folder.join(".git").exists(),
            "{} is a git checkout of its own; give the store a folder to itself",
            folder.display()
        );
        fs::create_dir_all(folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
        let git = Git::new(folder)?;
        git.run(&["init", "--quiet"]).await?;
        write_whole(&folder.join(".git/info/exclude"), NOTHING_BUT_THE_STORE)?;
        git.remember(&located(remote), branch).await
    }

    /// `None` unless `folder` was attached before.
    pub async fn of(folder: &Path) -> Result<Option<Self>> {
        if !folder.join(".git").is_dir() {
            return Ok(None);
        }
        let git = Git::new(folder)?;
        let setting = async |key| git.run(&["config", "--local", "--default=", key]).await;
        let (remote, branch) = (setting(REMOTE_KEY).await?, setting(BRANCH_KEY).await?);
        Ok((!branch.is_empty()).then_some(Self { git, remote, branch }))
    }

    /// The `origin` of the checkout that perfhound runs in.
    pub async fn origin() -> Result<String> {
        let output = Command::new("git").args(["remote", "get-url", "origin"]).output().await;
        let output = output.context("cannot run git")?;
        ensure!(output.status.success(), "there is no git remote `origin` here; give --remote");
        Ok(String::from_utf8(output.stdout)?.trim().to_owned())
    }

    /// The token goes only to `server`. Any other remote is left to git's own credentials.
    pub fn signed_in(mut self, server: &str, token: Option<&str>) -> Self {
        if let Some(token) = token {
            let key = format!("http.{}/.extraheader", server.trim_end_matches('/'));
            let login = BASE64_STANDARD.encode(format!("x-access-token:{}", token.trim()));
            self.git.settings.push((key, format!("Authorization: Basic {login}")));
        }
        self
    }

    pub fn name(&self) -> &str {
        &self.branch
    }

    /// Corrects the remote or the branch, for as long as nothing has come from or gone to them.
    pub async fn point_at(&mut self, remote: Option<&str>, branch: Option<&str>) -> Result<()> {
        let remote = remote.map_or_else(|| self.remote.clone(), located);
        let branch = branch.unwrap_or(&self.branch).to_owned();
        if remote == self.remote && branch == self.branch {
            return Ok(());
        }
        check_name(&branch)?;
        ensure!(
            self.git.run(&["rev-parse", "--verify", "HEAD"]).await.is_err(),
            "`{}` belongs to another branch or remote already; give another --store",
            self.git.folder.display()
        );
        (self.remote, self.branch) = (remote, branch);
        self.git.remember(&self.remote, &self.branch).await
    }

    /// Brings in the branch's files and keeps the local new ones. Gives its tip, if it exists yet.
    pub async fn pull(&self) -> Result<Option<String>> {
        let (git, reference) = (&self.git, self.reference());
        // Files staged by an unfinished push would be deleted by the hard reset.
        git.run(&["reset", "--quiet"]).await?;
        if git.run(&["ls-remote", "--", &self.remote, &reference]).await?.is_empty() {
            return Ok(None);
        }
        git.run(&["fetch", "--quiet", "--depth=1", "--no-tags", "--", &self.remote, &reference])
            .await?;
        git.run(&["reset", "--quiet", "--hard", "FETCH_HEAD"]).await?;
        git.run(&["rev-parse", "HEAD"]).await.map(Some)
    }

    /// Gives the number of files that the branch gained.
    pub async fn push(&self, message: &str) -> Result<usize> {
        let git = &self.git;
        let mut tip = self.pull().await?;
        for _ in 0..PUSH_TRIES {
            if tip.is_none() {
                git.run(&["read-tree", "--empty"]).await?;
            }
            let new = git.run(&["ls-files", "--others", "--exclude-standard"]).await?;
            let count = new.lines().count();
            if count == 0 {
                return Ok(0);
            }
            git.run(&["add", "--all"]).await?;
            let tree = git.run(&["write-tree"]).await?;
            let mut make = vec!["commit-tree", "--no-gpg-sign", "-m", message, &tree];
            make.extend(tip.iter().flat_map(|tip| ["-p", tip]));
            let commit = git.run(&make).await?;
            let update = format!("{commit}:{}", self.reference());
            let Err(refusal) = git.run(&["push", "--quiet", "--", &self.remote, &update]).await
            else {
                git.run(&["reset", "--quiet", &commit]).await?;
                return Ok(count);
            };
            let before = std::mem::replace(&mut tip, self.pull().await?);
            if tip == before {
                return Err(refusal);
            }
        }
        bail!(Failure::new(format!("{} moved {PUSH_TRIES} times during the push", self.branch)))
    }

    /// Keeps plots for the next push, and gives the images that will then show them.
    pub fn keep(&self, pictures: &[Picture], links: &Links) -> Result<Vec<Block>> {
        for picture in pictures {
            let path = self.git.folder.join(path_of(picture));
            fs::create_dir_all(self.git.folder.join(PLOTS))
                .and_then(|()| fs::write(&path, &picture.png))
                .with_context(|| Failure::new(format!("cannot write {}", path.display())))?;
        }
        Ok(pictures.iter().map(|picture| self.image(picture, links)).collect())
    }

    pub fn image(&self, picture: &Picture, links: &Links) -> Block {
        Block::Image { alt: picture.alt.clone(), url: links.image(&self.branch, &path_of(picture)) }
    }

    fn reference(&self) -> String {
        format!("refs/heads/{}", self.branch)
    }
}

fn check_name(branch: &str) -> Result<()> {
    ensure!(is_revision(branch), "`{branch}` is not a name for the data branch");
    Ok(())
}

/// Git runs in the store, where a relative path would lead elsewhere.
fn located(remote: &str) -> String {
    fs::canonicalize(remote).map_or(remote.to_owned(), |path| path.display().to_string())
}

/// Named by its content, so that a plot is stored once and no cache shows an old one.
fn path_of(picture: &Picture) -> String {
    format!("{PLOTS}/{}.png", fingerprint(&picture.png))
}

impl Git {
    fn new(folder: &Path) -> Result<Self> {
        let settings = [
            ("user.name", "perfhound"),
            ("user.email", "perfhound@invalid"),
            // The user's own rules for source files must not drop or rewrite results.
            ("core.excludesFile", "/dev/null"),
            ("core.autocrlf", "false"),
        ];
        let settings = settings.map(|(key, value)| (key.to_owned(), value.to_owned())).into();
        Ok(Self { folder: std::path::absolute(folder)?, settings })
    }

    async fn remember(&self, remote: &str, branch: &str) -> Result<()> {
        self.run(&["config", REMOTE_KEY, remote]).await?;
        self.run(&["config", BRANCH_KEY, branch]).await.map(drop)
    }

    async fn run(&self, arguments: &[&str]) -> Result<String> {
        let mut command = Command::new("git");
        command
            .args(arguments)
            .current_dir(&self.folder)
            // Named outright, so that git can never act on a repository around the store.
            .env("GIT_DIR", self.folder.join(".git"))
            .env("GIT_WORK_TREE", &self.folder)
            .env_remove("GIT_INDEX_FILE")
            .env("GIT_TERMINAL_PROMPT", "0")
            .env("GIT_CONFIG_COUNT", self.settings.len().to_string())
            .stdin(Stdio::null())
            .kill_on_drop(true);
        for (index, (key, value)) in self.settings.iter().enumerate() {
            command.env(format!("GIT_CONFIG_KEY_{index}"), key);
            command.env(format!("GIT_CONFIG_VALUE_{index}"), value);
        }
        let failed = || Failure::new(format!("`git {}` failed on the data branch", arguments[0]));
        let output = tokio::time::timeout(GIT_TIMEOUT, command.output()).await;
        let output = output.with_context(failed)?.with_context(failed)?;
        if !output.status.success() {
            let complaint = String::from_utf8_lossy(&output.stderr).trim().to_owned();
            return Err(anyhow::Error::msg(complaint).context(failed()));
        }
        Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }
}
