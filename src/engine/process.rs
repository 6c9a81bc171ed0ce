//! The life of one command: started in a group of its own, logged, watched and ended.

use std::fs::File;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use humantime::format_duration;
use regex::bytes::Regex;
use rustix::process::Signal;
use tokio::time::{sleep, timeout};

use super::claim::{Claim, pause, wait_until};
use super::gpu::Lease;
use super::log::Log;
use super::secrets::{self, Secrets};
use crate::model::Failure;

/// How long the last words of a failing process, such as a traceback, are waited for.
const LAST_WORDS: Duration = Duration::from_millis(200);

/// Dropping it kills the command and all that the command started.
pub struct Process {
    /// As the subject of a sentence: `the engine`.
    what: String,
    child: tokio::process::Child,
    log: Log,
    pub log_file: PathBuf,
    claim: Option<Claim>,
    /// Dropped last, as it waits for the memory that the processes held.
    pub gpus: Option<Lease>,
}

/// Where a command's output goes, and what is looked for in it.
pub struct Capture {
    pub log: (PathBuf, File),
    /// Takes standard output, which otherwise joins the log.
    pub stdout: Option<File>,
    pub fatal: Option<Regex>,
    pub secrets: Secrets,
}

impl Process {
    pub fn spawn(what: &str, mut command: Command, claim: Claim, capture: Capture) -> Result<Self> {
        for (name, _) in secrets::inherited().filter(|(name, _)| secrets::is_withheld(name)) {
            if command.get_envs().all(|(set, _)| set != name.as_str()) {
                command.env_remove(name);
            }
        }
        claim.cover(&mut command);
        let (reader, writer) = std::io::pipe()?;
        let stdout: Stdio = match capture.stdout {
            Some(file) => file.into(),
            None => writer.try_clone()?.into(),
        };
        command.stdin(Stdio::null()).stdout(stdout).stderr(writer);
        let program = command.get_program().display().to_string();
        let child = tokio::process::Command::from(command)
            .kill_on_drop(true)
            .spawn()
            .with_context(|| format!("cannot start {what}, `{program}`"))?;
        let (log_file, file) = capture.log;
        let log = Log::record(reader, file, capture.fatal, capture.secrets);
        Ok(Self { what: what.to_owned(), child, log, log_file, claim: Some(claim), gpus: None })
    }

    /// Does `work` that needs the process, and fails as soon as the process does.
    pub async fn during<T>(
        &mut self,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        let outcome = tokio::select! {
            biased;
            () = self.log.until_fault() => None,
            _ = self.child.wait() => None,
            outcome = work => Some(outcome),
        };
        match outcome {
            Some(Ok(value)) => Ok(value),
            Some(Err(failure)) => Err(self.explain(failure.cause).await),
            None => Err(self.explain(format!("{} was lost", self.what)).await),
        }
    }

    /// Waits for a command that should end by itself, and end well. `source` says where the limit is from.
    pub async fn finish(&mut self, limit: Duration, source: &str) -> Result<(), Failure> {
        let ended = tokio::select! {
            biased;
            () = self.log.until_fault() => false,
            status = self.child.wait() => status.is_ok_and(|status| status.success()),
            () = sleep(limit) => false,
        };
        if ended {
            self.drain();
        }
        if ended && self.log.fault().is_none() {
            return Ok(());
        }
        let limit = format_duration(limit);
        Err(self.explain(format!("{} did not end within {limit} ({source})", self.what)).await)
    }

    /// Asks the processes to end, and kills those that are left after `grace`.
    pub async fn stop(&mut self, grace: Duration) {
        if let Some(claim) = &self.claim {
            claim.signal(Signal::TERM);
            let start = Instant::now();
            let _ = timeout(grace, self.child.wait()).await;
            while claim.is_in_use() && start.elapsed() < grace {
                sleep(pause(start)).await;
            }
        }
        self.drain();
    }

    /// Kills what is left, and lets the log take the rest of its output.
    fn drain(&mut self) {
        if self.claim.take().is_some() {
            wait_until(Duration::from_secs(2), || self.log.has_ended());
        }
    }

    /// A broken request is often only the `symptom` of what happened to the process.
    async fn explain(&mut self, symptom: String) -> Failure {
        let status = timeout(LAST_WORDS, self.child.wait()).await.ok().and_then(Result::ok);
        if status.is_some() {
            self.drain();
        }
        let log_tail = self.log.tail();
        let fault = self.log.fault().or(status.map(ending));
        Failure { cause: fault.map_or(symptom, |fault| format!("{} {fault}", self.what)), log_tail }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.drain();
    }
}

fn ending(status: ExitStatus) -> String {
    match (status.code(), status.signal()) {
        (Some(code), _) => format!("exited with code {code}"),
        (_, Some(9)) => "exited on SIGKILL, perhaps for lack of memory".into(),
        _ => format!("exited on {status}"),
    }
}
