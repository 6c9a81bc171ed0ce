//! Results that were measured together.

use anyhow::{Result, bail};
use chrono::{DateTime, Utc};
use itertools::Itertools;

use super::repeats;
use crate::model::{ConfigResult, Origin, Run, RunInfo, digest};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Batch {
    /// The file that it came from.
    pub source: String,
    /// A whole run from a history file, rather than loose results that may be part of one.
    pub is_history: bool,
    /// One side of a table that holds a before and an after.
    pub is_side: bool,
    /// Holds only the rows that moved.
    pub is_selection: bool,
    pub commit: Option<String>,
    pub timestamp: Option<DateTime<Utc>>,
    /// Whether these two are what the file says, rather than what a flag does.
    pub has_own_commit: bool,
    pub has_own_time: bool,
    pub origin: Option<Origin>,
    pub subject: Option<String>,
    pub url: Option<String>,
    /// Dimensions that the file does not state. `compare` can do without them; a store cannot.
    pub lacks: Vec<&'static str>,
    /// Facts of the environment that serve only to tell results apart, such as a model's file.
    pub labels: Vec<String>,
    /// Input and output tokens for each request, of a serving result that states no lengths.
    pub mean_lengths: Option<[f64; 2]>,
    pub results: Vec<ConfigResult>,
}

impl Batch {
    pub(super) fn side() -> Self {
        Self { is_side: true, ..Self::default() }
    }

    /// The id follows from the testbed, the commit and the time, so that a run read twice is one.
    pub(super) fn into_run(mut self, testbed: &str) -> Result<Run> {
        repeats::merge(&mut self)?;
        let timestamp = self.timestamp.unwrap_or_default();
        let commit = self.commit.unwrap_or_default();
        let tag = digest(format!("{testbed}\n{commit}"), 4);
        let origin = self.origin.unwrap_or(Origin::Import);
        let info = RunInfo::new(timestamp, &tag, &commit, origin, testbed);
        let info = RunInfo { subject: self.subject, url: self.url, ..info };
        Ok(Run { info, results: self.results })
    }

    /// Refuses a batch that a store could not place, naming all that it lacks at once.
    pub(super) fn require(&self, commit_and_time: bool) -> Result<()> {
        let source = &self.source;
        if self.is_side {
            bail!("{source} holds a before and an after, and no run; use `perfhound compare`");
        }
        let mut lacks = self.lacks.clone();
        if commit_and_time {
            lacks.extend(self.commit.is_none().then_some("commit"));
            lacks.extend(self.timestamp.is_none().then_some("timestamp"));
        }
        if !lacks.is_empty() {
            let flags = lacks.iter().map(|name| format!("--{name}")).join(", ");
            bail!("{source} does not state its {}; give {flags}", lacks.join(", "));
        }
        Ok(())
    }

    /// Takes in the results of `other`, and what it knows and this batch does not.
    pub(super) fn absorb(&mut self, other: Self) {
        self.commit = self.commit.take().or(other.commit);
        self.timestamp = self.timestamp.into_iter().chain(other.timestamp).min();
        self.origin = self.origin.or(other.origin);
        self.labels = self.labels.drain(..).chain(other.labels).unique().collect();
        self.results.extend(other.results);
    }
}
