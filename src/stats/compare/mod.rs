//! Results set side by side, with no history to learn their noise from.

mod across;
mod falloff;
mod matching;
mod noise;
mod place;
mod verdicts;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use itertools::Itertools;
use serde::Serialize;

pub use across::{PatternBreak, Standing};
pub use falloff::Falloff;
pub use noise::{NoiseEstimate, NoiseSource};
pub use place::{Condition, Finding};

use super::{Difference, JudgedConfig, JudgedRun};
use crate::model::{ConfigResult, Metric, Metrics, Policy, RunInfo};

#[derive(Clone, Debug)]
pub struct Side {
    pub name: String,
    /// One for each config.
    pub results: Vec<ConfigResult>,
    /// Its rows were picked for having moved, so their scatter is not the noise.
    pub is_selection: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    #[serde(flatten)]
    pub run: JudgedRun,
    /// Base and head, or the values of a dimension.
    pub sides: Vec<String>,
    #[serde(flatten)]
    pub outcome: Conclusion,
    /// Steepest first.
    pub falloff: Vec<Falloff>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum Conclusion {
    Change {
        findings: Vec<Finding>,
        noise: Vec<NoiseEstimate>,
        /// In how the sides were measured, and on what.
        differences: Vec<Difference>,
    },
    Across {
        by: String,
        standings: Vec<Standing>,
        pattern_breaks: Vec<PatternBreak>,
    },
}

impl Comparison {
    /// Judges `head` against `base`. Refuses sides that share no row, saying how they differ.
    pub fn of_change(info: RunInfo, base: &Side, head: &Side, policy: Policy) -> Result<Self> {
        let pairs = matching::pairs(base, head)?;
        let (configs, noise) = verdicts::judge(&pairs, policy, head.is_selection);
        let findings = place::findings(&configs);
        Ok(Self {
            run: run(info, configs),
            sides: vec![base.name.clone(), head.name.clone()],
            outcome: Conclusion::Change { findings, noise, differences: differences(base, head) },
            falloff: falloff::of(&matching::Grid::of(&[base, head], &[])),
        })
    }

    /// Sets the sides, which are the values of the dimension `by`, against each other.
    pub fn across(info: RunInfo, by: &str, sides: &[Side]) -> Result<Self> {
        let sides = sides.iter().collect_vec();
        let grid = matching::Grid::across(&sides, by)?;
        let (configs, pattern_breaks) = across::judge(&grid);
        let standings = across::standings(&grid);
        Ok(Self {
            run: run(info, configs),
            sides: sides.iter().map(|side| side.name.clone()).collect(),
            outcome: Conclusion::Across { by: by.to_owned(), standings, pattern_breaks },
            falloff: falloff::of(&grid),
        })
    }
}

fn run(info: RunInfo, configs: Vec<JudgedConfig>) -> JudgedRun {
    JudgedRun { info, configs, retired: Vec::new() }
}

/// The mean of each metric over a result's measurements.
fn means(result: &ConfigResult) -> Metrics {
    let mut sums: BTreeMap<Metric, (f64, f64)> = BTreeMap::new();
    for (metric, value) in result.outcome.measurements().iter().flat_map(|it| it.metrics.iter()) {
        let (sum, count) = sums.entry(*metric).or_default();
        (*sum, *count) = (*sum + value, *count + 1.0);
    }
    sums.into_iter().map(|(metric, (sum, count))| (metric, sum / count)).collect()
}

/// Facts that both sides state, and differently.
fn differences(base: &Side, head: &Side) -> Vec<Difference> {
    fn facts(side: &Side) -> BTreeMap<&String, BTreeSet<&String>> {
        let setups = side.results.iter().map(|result| &result.setup).dedup();
        let facts = setups.flat_map(|setup| setup.method.iter().chain(&setup.environment));
        facts.into_grouping_map().collect().into_iter().collect()
    }
    let after = facts(head);
    let difference = |(name, before): (&String, BTreeSet<&String>)| {
        let after = after.get(name)?;
        let only = |these: &BTreeSet<_>, those| these.difference(those).take(3).join(", ");
        let (before, after) = (only(&before, after), only(after, &before));
        (!before.is_empty() && !after.is_empty()).then(|| Difference {
            name: name.clone(),
            before: Some(before),
            after: Some(after),
        })
    };
    facts(base).into_iter().filter_map(difference).collect()
}

#[cfg(test)]
mod tests;
