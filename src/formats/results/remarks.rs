//! What was left out or assumed while reading, so that none of it passes in silence.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use serde::Serialize;

/// How many names a line shows. JSON has them all.
const NAMES_SHOWN: usize = 4;

#[derive(Debug, Default, Serialize)]
pub struct Remarks {
    /// By the kind of thing, which is a plural noun with its reason.
    skipped: BTreeMap<&'static str, Skipped>,
    notes: BTreeSet<String>,
    /// The file that is being read.
    #[serde(skip)]
    pub(super) source: String,
}

#[derive(Debug, Default, Serialize)]
struct Skipped {
    count: usize,
    names: BTreeSet<String>,
}

impl Remarks {
    pub(super) fn skip(&mut self, kind: &'static str, name: impl ToString) {
        let skipped = self.skipped.entry(kind).or_default();
        skipped.count += 1;
        skipped.names.insert(name.to_string());
    }

    pub(super) fn skip_line(&mut self, kind: &'static str, line: usize) {
        self.skip(kind, format!("line {line} of {}", self.source));
    }

    pub(super) fn note(&mut self, note: impl Into<String>) {
        self.notes.insert(note.into());
    }

    pub(super) fn absorb(&mut self, other: Self) {
        for (kind, more) in other.skipped {
            let skipped = self.skipped.entry(kind).or_default();
            skipped.count += more.count;
            skipped.names.extend(more.names);
        }
        self.notes.extend(other.notes);
    }

    pub fn lines(&self) -> Vec<String> {
        let skipped = self.skipped.iter().map(|(kind, Skipped { count, names })| {
            let shown = names.iter().take(NAMES_SHOWN).join("; ");
            let more = match names.len().saturating_sub(NAMES_SHOWN) {
                0 => String::new(),
                more => format!("; and {more} more"),
            };
            format!("Skipped {kind} ({count}): {shown}{more}")
        });
        skipped.chain(self.notes.iter().cloned()).collect()
    }
}
