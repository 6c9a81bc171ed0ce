//! Runs and the ledger on disk.
//!
//! Every file outside `journal/` is written once, whole, under a name made from its content, so
//! writers need no lock and git never sees a conflict.

mod files;
mod journal;
mod sealed;

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::model::{Entry, Run, RunInfo};
pub use files::{FORMAT, digest, read_versioned, write_whole};
pub use journal::Journal;

pub struct Store {
    root: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct LedgerFile<'a> {
    format: u32,
    entries: Cow<'a, [Entry]>,
}

impl Store {
    /// Refuses a folder that does not exist, where every result would pass as `new`.
    pub fn open(path: &Path) -> Result<Self> {
        ensure!(
            path.is_dir(),
            "there is no store at `{}`; name one with --store, fetch it with `perfhound data pull`, or start one with `perfhound run`, `perfhound import` or an empty folder",
            path.display()
        );
        Ok(Self::at(path))
    }

    pub fn open_or_create(path: &Path) -> Result<Self> {
        files::create_folder(path)?;
        Self::open(path)
    }

    /// Reads as empty where there is no such folder.
    pub fn at(path: &Path) -> Self {
        Self { root: path.to_owned() }
    }

    pub fn path(&self) -> &Path {
        &self.root
    }

    /// Oldest first, with what interrupted runs had finished.
    pub fn runs(&self) -> Result<Vec<Run>> {
        // Journals go first: one that is sealed meanwhile is then found under `runs/`.
        let interrupted: Vec<Run> = self
            .journals()?
            .iter()
            .filter_map(|path| Journal::read_abandoned(path).transpose())
            .try_collect()?;
        let mut runs = sealed::read_all(&files::list(&self.root.join("runs"), "json")?)?;
        runs.extend(interrupted);
        Ok(Run::in_order(runs))
    }

    /// Seals a run. False if one with its id is there already, which then stands.
    pub fn record(&self, run: &Run) -> Result<bool> {
        let fresh = self.editions(&run.info)?.is_empty();
        if fresh {
            self.write_edition(run, 0)?;
        }
        Ok(fresh)
    }

    /// Seals a run, or adds to the one with its id. False if that had all of it already.
    pub fn amend(&self, run: &Run) -> Result<bool> {
        let editions = self.editions(&run.info)?;
        let mut known = Run { info: run.info.clone(), results: Vec::new() };
        for edition in sealed::read_all(&editions)? {
            known.merge(edition.results);
        }
        let mut amended = known.clone();
        amended.merge(run.results.iter().cloned());
        let adds = amended != known;
        if adds {
            self.write_edition(run, editions.len())?;
        }
        Ok(adds)
    }

    /// Oldest first.
    pub fn ledger(&self) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        for path in files::list(&self.root.join("ledger"), "json")? {
            entries.extend(read_versioned::<LedgerFile>(&path)?.entries.into_owned());
        }
        entries.sort_by_key(|entry| entry.at);
        Ok(entries)
    }

    pub fn append(&self, entries: &[Entry]) -> Result<()> {
        let Some(first) = entries.first() else { return Ok(()) };
        let content =
            serde_json::to_string(&LedgerFile { format: FORMAT, entries: entries.into() })? + "\n";
        let name =
            format!("{}.{}.json", first.at.format("%Y%m%dT%H%M%SZ"), files::digest(&content));
        write_whole(&self.root.join("ledger").join(name), &content)
    }

    /// Starts the journal of a run whose results are all still missing.
    pub fn begin(&self, planned: Run) -> Result<Journal> {
        let folder = self.root.join("journal");
        write_whole(&folder.join(".gitignore"), "*\n")?;
        Journal::create(&folder.join(format!("{}.jsonl", planned.info.id)), planned)
    }

    /// The journals that no living process holds, oldest first.
    pub fn interrupted(&self) -> Result<Vec<Journal>> {
        self.journals()?.iter().filter_map(|path| Journal::take_over(path).transpose()).collect()
    }

    pub fn seal(&self, journal: Journal) -> Result<()> {
        self.amend(journal.run())
            .with_context(|| format!("the results are kept in `{}`", journal.path().display()))?;
        journal.remove()
    }

    fn journals(&self) -> Result<Vec<PathBuf>> {
        files::list(&self.root.join("journal"), "jsonl")
    }

    fn month_folder(&self, info: &RunInfo) -> PathBuf {
        self.root.join("runs").join(info.timestamp.format("%Y-%m").to_string())
    }

    /// A run has several files when a CI job was run again and delivered more.
    fn editions(&self, info: &RunInfo) -> Result<Vec<PathBuf>> {
        let plain = info.id.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        ensure!(plain, "the run id `{}` may hold only letters, digits, `-` and `_`", info.id);
        let mut paths = files::list(&self.month_folder(info), "json")?;
        paths.retain(|path| path.file_prefix().is_some_and(|id| *id == *info.id));
        Ok(paths)
    }

    fn write_edition(&self, run: &Run, edition: usize) -> Result<()> {
        let content = sealed::render(run)?;
        let name = format!("{}.{edition:02}-{}.json", run.info.id, files::digest(&content));
        write_whole(&self.month_folder(&run.info).join(name), &content)
    }
}

#[cfg(test)]
mod tests;
