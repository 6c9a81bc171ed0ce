//! A request to measure, fixed by a trusted job and handed on to the one that has the GPU.

use anyhow::{Result, ensure};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::model::{Config, Filter};
use crate::report::github::replies::Asked;

#[derive(Debug, Serialize, Deserialize)]
pub struct Job {
    /// Full hashes, so that a later push changes nothing.
    pub base: String,
    pub head: String,
    pub only: Option<String>,
    /// The regression whose configs are measured.
    pub incident: Option<String>,
    /// `ab` or `bisect` takes its two sides from the incident, which knows their images too.
    pub as_recorded: bool,
    pub bisect: bool,
    /// The labels of the runner to measure on. None where no suite was given.
    pub runner: Vec<String>,
    pub by: Option<String>,
    pub answer_on: Thread,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Thread {
    /// `request` is the id of the comment that asked.
    PullRequest {
        number: u64,
        request: u64,
    },
    Issue(u64),
    Nowhere,
}

/// A suite's configs, each with the labels of the runners that can hold it.
pub struct Catalog(pub Vec<(Config, Vec<String>)>);

impl Job {
    pub fn asked<'a>(&'a self, run: Option<&'a str>) -> Asked<'a> {
        let (only, by) = (self.only.as_deref(), self.by.as_deref());
        Asked { base: &self.base, head: &self.head, only, by, run }
    }
}

impl Catalog {
    /// The runner for the `wanted` configs that `only` selects. Refuses here what would
    /// otherwise wait in a queue for hours, only to fail.
    pub fn runner(
        &self,
        only: Option<&str>,
        wanted: impl Fn(&Config) -> bool,
    ) -> Result<Vec<String>> {
        let filter = only.map(str::parse::<Filter>).transpose()?;
        if let Some(filter) = &filter {
            filter.check(self.0.iter().map(|(config, _)| config))?;
        }
        let chosen = self.0.iter().filter(|(config, _)| {
            wanted(config) && filter.as_ref().is_none_or(|filter| filter.matches(config))
        });
        let runners = chosen.map(|(_, runner)| runner).unique().collect_vec();
        ensure!(
            !runners.is_empty(),
            "the suite has none of the incident's configs that are asked for"
        );
        ensure!(
            runners.len() == 1,
            "these configs need different runners ({}); choose some with a filter",
            runners.iter().map(|labels| labels.join("+")).join(", ")
        );
        Ok(runners[0].clone())
    }
}
