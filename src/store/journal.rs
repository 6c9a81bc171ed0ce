//! A run while it lasts: one line for the plan, then one for each result as it comes in.

use std::collections::HashMap;
use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use super::files::{self, FORMAT};
use crate::model::{Config, ConfigResult, Run, RunInfo};

/// Its file stays locked for as long as the writer lives, which tells a killed run from a live one.
pub struct Journal {
    path: PathBuf,
    file: File,
    /// Of the whole lines. A crash can leave a torn one beyond them.
    length: u64,
    run: Run,
    places: HashMap<Config, usize>,
}

#[derive(Serialize, Deserialize)]
struct Header {
    format: u32,
    run: RunInfo,
    planned: Vec<ConfigResult>,
}

impl Journal {
    pub fn create(path: &Path, planned: Run) -> Result<Self> {
        let header = Header { format: FORMAT, run: planned.info, planned: planned.results };
        let line = serde_json::to_string(&header)? + "\n";
        let file = files::publish(path, &line, File::lock)?;
        Ok(Self::new(path, file, header, line.len()))
    }

    /// Continues a journal. `None` if its writer is alive, or it is gone.
    pub fn take_over(path: &Path) -> Result<Option<Self>> {
        Self::open(path, File::options().read(true).write(true), File::try_lock)
    }

    /// What a journal holds. `None` if its writer is alive, or it is gone.
    pub fn read_abandoned(path: &Path) -> Result<Option<Run>> {
        Ok(Self::open(path, File::options().read(true), File::try_lock_shared)?
            .map(|journal| journal.run))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn run(&self) -> &Run {
        &self.run
    }

    pub fn result(&self, config: &Config) -> Option<&ConfigResult> {
        self.places.get(config).map(|at| &self.run.results[*at])
    }

    /// Replaces what the journal had for the result's config. It is on disk when this returns.
    pub fn write(&mut self, result: ConfigResult) -> Result<()> {
        let line = serde_json::to_string(&result)? + "\n";
        self.file
            .write_all_at(line.as_bytes(), self.length)
            .and_then(|()| self.file.sync_data())
            .with_context(|| files::cannot_write(&self.path))?;
        self.length += line.len() as u64;
        self.put(result);
        Ok(())
    }

    pub(super) fn remove(self) -> Result<()> {
        fs::remove_file(&self.path).with_context(|| files::cannot_write(&self.path))
    }

    fn new(path: &Path, file: File, header: Header, length: usize) -> Self {
        let run = Run { info: header.run, results: Vec::new() };
        let mut journal = Self {
            path: path.to_owned(),
            file,
            length: length as u64,
            run,
            places: HashMap::new(),
        };
        header.planned.into_iter().for_each(|result| journal.put(result));
        journal
    }

    fn open(
        path: &Path,
        options: &fs::OpenOptions,
        lock: fn(&File) -> Result<(), TryLockError>,
    ) -> Result<Option<Self>> {
        let cannot_open = || format!("cannot open `{}`", path.display());
        let file = match options.open(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            file => file.with_context(cannot_open)?,
        };
        match lock(&file) {
            Err(TryLockError::WouldBlock) => return Ok(None),
            locked => locked.with_context(cannot_open)?,
        }
        // Its writer sealed and removed it just before the lock came free.
        if file.metadata()?.nlink() == 0 {
            return Ok(None);
        }
        let content = files::read(path)?;
        let length = memchr::memrchr(b'\n', &content).map_or(0, |last| last + 1);
        let mut lines = content[..length].split_inclusive(|byte| *byte == b'\n');
        let Some(header) = lines.next() else { bail!(files::damaged(path)) };
        let mut journal = Self::new(path, file, files::parse_versioned(header, path)?, length);
        for line in lines {
            journal.put(serde_json::from_slice(line).with_context(|| files::damaged(path))?);
        }
        Ok(Some(journal))
    }

    fn put(&mut self, result: ConfigResult) {
        let at = *self.places.entry(result.config.clone()).or_insert(self.run.results.len());
        match self.run.results.get_mut(at) {
            Some(known) => *known = result,
            None => self.run.results.push(result),
        }
    }
}
