//! Runs and the ledger on disk.

use std::path::Path;

use anyhow::Result;

use crate::model::{Entry, Run};

pub struct Store {}

impl Store {
    /// Refuses a folder that is not a store.
    pub fn open(_path: &Path) -> Result<Self> {
        todo!()
    }

    pub fn open_or_create(_path: &Path) -> Result<Self> {
        todo!()
    }

    /// Oldest first.
    pub fn runs(&self) -> Result<Vec<Run>> {
        todo!()
    }

    /// Seals a run. False if one with its id is there already, which then stands.
    pub fn record(&self, _run: &Run) -> Result<bool> {
        todo!()
    }

    /// Oldest first.
    pub fn ledger(&self) -> Result<Vec<Entry>> {
        todo!()
    }

    pub fn append(&self, _entries: &[Entry]) -> Result<()> {
        todo!()
    }
}
