//! What the measuring job handed on. The code that it ran could have written anything there.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::Job;
use crate::github::api::Status;
use crate::report::plots::{self, Picture};
use crate::report::{Block, Document, experiment};
use crate::stats::Verdict;
use crate::stats::experiment::{AbResult, Answer, BisectResult};

const LARGEST_FILE: u64 = 16 << 20;
const LOG_LINES: usize = 20;

pub enum Finding {
    Ab(Box<AbResult>),
    Bisect(Box<BisectResult>),
    Nothing { why: String, log_tail: Option<String> },
}

impl Finding {
    /// `folder` is the `--out` of `ab` or `bisect`, with what they printed in `job.log`.
    pub fn read(job: &Job, folder: &Path) -> Self {
        Self::result(job, folder).unwrap_or_else(|error| {
            let log_tail = read(folder, "job.log").ok().map(|log| {
                let skipped = log.lines().count().saturating_sub(LOG_LINES);
                log.split_inclusive('\n').skip(skipped).collect()
            });
            Self::Nothing { why: format!("{error:#}"), log_tail }
        })
    }

    fn result(job: &Job, folder: &Path) -> Result<Self> {
        let json = read(folder, "result.json")?;
        let check = |result: &mut AbResult| {
            let measured = [result.base.revision.id(), result.head.revision.id()];
            ensure!(
                job.as_recorded || measured == [&job.base, &job.head],
                "the result is of other commits"
            );
            // The only links in an answer are the bot's own.
            result.run.info.url = None;
            Ok(())
        };
        let damaged = "result.json is damaged";
        if job.bisect {
            let mut result: Box<BisectResult> = serde_json::from_str(&json).context(damaged)?;
            check(&mut result.check).map(|()| Self::Bisect(result))
        } else {
            let mut result: Box<AbResult> = serde_json::from_str(&json).context(damaged)?;
            check(&mut result).map(|()| Self::Ab(result))
        }
    }

    pub fn is_result(&self) -> bool {
        !matches!(self, Self::Nothing { .. })
    }

    pub fn pictures(&self) -> Result<Vec<Picture>> {
        match self {
            Self::Ab(result) => plots::run_pictures(&result.run),
            Self::Bisect(_) | Self::Nothing { .. } => Ok(Vec::new()),
        }
    }

    /// `run` is the address of the CI run.
    pub fn document(&self, job: &Job, plots: Vec<Block>, run: Option<&str>) -> Document {
        let mut document = match self {
            Self::Ab(result) => experiment::ab(result, run),
            Self::Bisect(result) => experiment::bisect(result),
            Self::Nothing { why, log_tail } => {
                return job.asked(run).no_result(why, log_tail.clone());
            }
        };
        document.blocks.extend(plots);
        job.asked(run).signed(document)
    }

    /// Success takes a number for every config, and a clear answer.
    pub(super) fn status(&self) -> (Status, String) {
        let Self::Ab(result) = self else { return (Status::Error, "No result".to_owned()) };
        let (run, total) = (&result.run, result.run.configs.len());
        let regressed = run.count(Verdict::Regressed);
        let lost = run.count(Verdict::Failed) + run.count(Verdict::Missing);
        if regressed > 0 || result.answer == Answer::Worse {
            (
                Status::Failure,
                format!("Slower than the merge base in {regressed} of {total} configs"),
            )
        } else if lost > 0 || total == 0 {
            (Status::Error, format!("{lost} of {total} configs could not be measured"))
        } else if result.answer == Answer::CannotTell {
            (Status::Error, "Too noisy to tell within the time allowed".to_owned())
        } else {
            (Status::Success, format!("No slower than the merge base in {total} config(s)"))
        }
    }
}

/// Never follows a link, which could lead to this job's secrets.
fn read(folder: &Path, name: &str) -> Result<String> {
    let path = folder.join(name);
    let found = fs::symlink_metadata(&path).ok().filter(fs::Metadata::is_file);
    let found = found.context("the measuring job failed, was cancelled or found no runner")?;
    ensure!(found.len() <= LARGEST_FILE, "{name} is larger than {} MiB", LARGEST_FILE >> 20);
    Ok(String::from_utf8_lossy(&fs::read(path)?).into_owned())
}
