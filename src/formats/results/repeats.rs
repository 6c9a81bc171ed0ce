//! Several results of one config in one run.

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use itertools::Itertools;

use super::Batch;
use crate::model::{ConfigResult, Failure, Outcome, fact};

/// Starts the caveat of figures whose repeats did not all succeed.
const FAILED: &str = "a repeat failed: ";

/// Facts that differ between true repeats.
const MAY_DIFFER: [&str; 2] = [fact::HOST, fact::COMPLETED_REQUESTS];

/// In the order of their configs, with repeats as further measurements, and without the labels.
pub fn merge(batch: &mut Batch) -> Result<()> {
    let mut results = std::mem::take(&mut batch.results);
    results.sort_by(|a, b| a.config.cmp(&b.config));
    for (_, repeats) in &results.into_iter().chunk_by(|result| result.config.clone()) {
        let mut result = merged(repeats).with_context(|| batch.source.clone())?;
        if !batch.labels.is_empty() {
            Arc::make_mut(&mut result.setup).environment.retain(|it, _| !batch.labels.contains(it));
        }
        batch.results.push(result);
    }
    Ok(())
}

fn merged(mut repeats: impl Iterator<Item = ConfigResult>) -> Result<ConfigResult> {
    let mut result = repeats.next().context("there is no result")?;
    let mut failure = None;
    for repeat in repeats {
        check_alike(&result, &repeat)?;
        for outcome in [&result.outcome, &repeat.outcome] {
            if let Outcome::Failed(cause) = outcome {
                failure = Some(format!("{FAILED}{cause}"));
            }
        }
        result.merge(repeat);
    }
    if let (Outcome::Measured(measurements), Some(failure)) = (&mut result.outcome, failure) {
        measurements[0].caveat = Some(failure);
    }
    Ok(result)
}

fn check_alike(one: &ConfigResult, other: &ConfigResult) -> Result<()> {
    for (name, this) in one.setup.method.iter().chain(&one.setup.environment) {
        let that = other.setup.method.get(name).or(other.setup.environment.get(name));
        if let Some(that) = that.filter(|that| *that != this && !MAY_DIFFER.contains(&&**name)) {
            bail!(
                "two results of `{}` differ in `{name}` ({this} and {that}), so they are not \
                 repeats; give them times of their own if they are two runs, read them apart under \
                 two names of --testbed or --model, or set them against each other with \
                 `perfhound compare --by {name}`",
                one.config
            );
        }
    }
    Ok(())
}

fn failed_repeat(outcome: &Outcome) -> Option<&str> {
    outcome.measurements().iter().find_map(|it| it.caveat.as_ref()?.strip_prefix(FAILED))
}

pub fn has_failure(outcome: &Outcome) -> bool {
    matches!(outcome, Outcome::Failed(_)) || failed_repeat(outcome).is_some()
}

/// The repeats that succeeded are judged, and one that did not is still a failure.
pub fn check_repeats<'a>(results: impl IntoIterator<Item = &'a ConfigResult>) -> Result<()> {
    let failed = results.into_iter().find_map(|it| Some((&it.config, failed_repeat(&it.outcome)?)));
    match failed {
        Some((config, cause)) => {
            bail!(Failure::new(format!("a repeat of `{config}` failed: {cause}")))
        }
        None => Ok(()),
    }
}
