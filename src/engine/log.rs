//! An engine's output: written to a file without secrets, and watched for signs of its end.
//!
//! A thread of its own reads it, so that a chatty engine cannot delay the load generator's clock.

use std::fs::File;
use std::io::{self, PipeReader, Read, Write};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use itertools::Itertools;
use regex::bytes::Regex;
use tokio::sync::watch;

use super::Secrets;

const MIB: usize = 1 << 20;
/// Past this, a log file gets only the end of the output.
const FILE_LIMIT: usize = 32 * MIB;
/// Far more than a logged prompt of a million tokens.
const LINE_LIMIT: usize = 16 * MIB;
const FLOOD_PER_MINUTE: usize = 256 * MIB;
/// Much more than a tail, so that a secret cut in two at its start is never shown.
const RECENT: usize = 64 << 10;
const TAIL_LINES: usize = 40;
const TAIL_BYTES: usize = 4000;

pub struct Log {
    recent: Arc<Mutex<Vec<u8>>>,
    /// What the output shows to be wrong. Closes when the output ends.
    fault: watch::Receiver<Option<String>>,
    secrets: Secrets,
}

struct Recorder {
    file: File,
    written: usize,
    fatal: Option<Regex>,
    recent: Arc<Mutex<Vec<u8>>>,
    fault: watch::Sender<Option<String>>,
    secrets: Secrets,
}

impl Log {
    pub fn record(output: PipeReader, file: File, fatal: Option<Regex>, secrets: Secrets) -> Self {
        let (sender, fault) = watch::channel(None);
        let log = Self { recent: Arc::default(), fault, secrets: secrets.clone() };
        let recent = log.recent.clone();
        let mut recorder = Recorder { file, written: 0, fatal, recent, fault: sender, secrets };
        std::thread::spawn(move || {
            if let Err(error) = recorder.drain(output) {
                recorder.report(format!("could not have its log written: {error}"));
            }
        });
        log
    }

    pub fn fault(&self) -> Option<String> {
        self.fault.borrow().clone()
    }

    /// Never returns for a healthy engine.
    pub async fn until_fault(&mut self) {
        if self.fault.wait_for(Option::is_some).await.is_err() {
            std::future::pending().await
        }
    }

    pub fn has_ended(&self) -> bool {
        self.fault.has_changed().is_err()
    }

    pub fn tail(&self) -> String {
        tail(&self.recent, &self.secrets)
    }
}

impl Recorder {
    fn drain(&mut self, mut output: PipeReader) -> io::Result<()> {
        let mut buffer = vec![0; RECENT];
        let mut unfinished = Vec::new();
        let (mut minute, mut volume) = (Instant::now(), 0);
        while let fresh @ [_, ..] = { output.read(&mut buffer).map(|length| &buffer[..length])? } {
            self.remember(fresh);
            if minute.elapsed() > Duration::from_secs(60) {
                (minute, volume) = (Instant::now(), 0);
            }
            volume += fresh.len();
            if volume > FLOOD_PER_MINUTE {
                self.report(format!(
                    "flooded its log with {} MiB in a minute",
                    FLOOD_PER_MINUTE / MIB
                ));
            }
            // Only whole lines go on, or a secret could be cut in two and missed.
            let whole = memchr::memrchr2(b'\n', b'\r', fresh).map_or(0, |end| end + 1);
            if whole > 0 {
                unfinished.extend(&fresh[..whole]);
                self.take(&std::mem::take(&mut unfinished))?;
            }
            if unfinished.len() < LINE_LIMIT {
                unfinished.extend(&fresh[whole..]);
            } else {
                self.report(format!(
                    "logged a line that had not ended after {} MiB",
                    LINE_LIMIT / MIB
                ));
            }
        }
        unfinished.truncate(RECENT);
        self.take(&unfinished)?;
        if self.written >= FILE_LIMIT {
            let end = tail(&self.recent, &self.secrets);
            writeln!(self.file, "\n[perfhound left out what came before these last lines]\n{end}")?;
        }
        Ok(())
    }

    fn remember(&self, fresh: &[u8]) {
        let mut recent = self.recent.lock().unwrap_or_else(PoisonError::into_inner);
        recent.extend(fresh);
        let excess = recent.len().saturating_sub(RECENT);
        recent.drain(..excess);
    }

    fn take(&mut self, lines: &[u8]) -> io::Result<()> {
        if let Some(found) = self.fatal.as_ref().and_then(|fatal| fatal.find(lines)) {
            let start =
                memchr::memrchr2(b'\n', b'\r', &lines[..found.start()]).map_or(0, |at| at + 1);
            let line =
                lines[start..].split(|byte| b"\n\r".contains(byte)).next().unwrap_or_default();
            self.report(format!("logged a fatal error: {:.300}", self.secrets.hide(line).trim()));
        }
        if self.written < FILE_LIMIT {
            self.written += lines.len();
            self.file.write_all(self.secrets.hide(lines).as_bytes())?;
        }
        Ok(())
    }

    /// The first fault stands, as later ones follow from it.
    fn report(&self, fault: String) {
        self.fault.send_if_modified(|known| known.is_none() && known.replace(fault).is_none());
    }
}

fn tail(recent: &Mutex<Vec<u8>>, secrets: &Secrets) -> String {
    let text = secrets.hide(&*recent.lock().unwrap_or_else(PoisonError::into_inner));
    let end = &text[text.ceil_char_boundary(text.len().saturating_sub(TAIL_BYTES))..];
    end.split(['\n', '\r']).filter(|line| !line.trim().is_empty()).tail(TAIL_LINES).join("\n")
}
