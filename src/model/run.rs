//! A run: what was planned, and for each config its measurements or why it has none.

use std::collections::HashMap;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::{Config, Facts, Gate, KernelTable, Metrics, Policy};

/// The usual keys of [`Setup::method`] and [`Setup::environment`].
pub mod fact {
    pub const CLIENT: &str = "client";
    pub const RANGE_RATIO: &str = "range_ratio";
    pub const NUM_PROMPTS: &str = "num_prompts";
    pub const CHAT_TEMPLATE: &str = "chat_template";

    pub const IMAGE: &str = "image";
    pub const IMAGE_DIGEST: &str = "image_digest";
    pub const ENGINE_VERSION: &str = "engine_version";
    pub const ROCM: &str = "rocm";
    pub const GPU: &str = "gpu";
    pub const GPU_COUNT: &str = "gpu_count";
    pub const HOST: &str = "host";
    pub const ARGUMENTS: &str = "arguments";
    pub const VARIABLES: &str = "variables";
    pub const TENSOR_PARALLEL: &str = "tensor_parallel";
    pub const COMPLETED_REQUESTS: &str = "completed_requests";
}

#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    pub info: RunInfo,
    /// One for each planned config.
    pub results: Vec<ConfigResult>,
}

impl Run {
    /// Oldest first, with the deliveries that share an id merged into one run.
    pub fn in_order(mut runs: Vec<Self>) -> Vec<Self> {
        runs.sort_by(|a, b| (a.info.timestamp, &a.info.id).cmp(&(b.info.timestamp, &b.info.id)));
        runs.dedup_by(|edition, run| {
            let same = edition.info.id == run.info.id;
            if same {
                run.merge(std::mem::take(&mut edition.results));
            }
            same
        });
        runs
    }

    /// Takes in more results for this run. Numbers win over a failure, and a failure over
    /// nothing; measurements that both have count once.
    pub fn merge(&mut self, results: impl IntoIterator<Item = ConfigResult>) {
        let mut places: HashMap<Config, usize> = self
            .results
            .iter()
            .enumerate()
            .map(|(at, result)| (result.config.clone(), at))
            .collect();
        for new in results {
            let at = *places.entry(new.config.clone()).or_insert(self.results.len());
            match self.results.get_mut(at) {
                Some(known) => known.merge(new),
                None => self.results.push(new),
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunInfo {
    /// Unique, and safe as a file name.
    pub id: String,
    pub commit: String,
    pub timestamp: DateTime<Utc>,
    pub origin: Origin,
    pub testbed: String,
    /// The commit's subject line.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    /// The CI job that made the run, where its artifacts are.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub suite: Option<String>,
    /// The suite's file, for the commands that reports suggest.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub suite_file: Option<String>,
    /// Whether all of the suite was planned. Only such a run retires the configs that it lacks.
    #[serde(default)]
    pub whole_suite: bool,
}

impl RunInfo {
    /// An id is the time, so that files list in order, and a `tag` that tells runs apart.
    pub fn new(
        timestamp: DateTime<Utc>,
        tag: &str,
        commit: &str,
        origin: Origin,
        testbed: &str,
    ) -> Self {
        Self {
            id: format!("{}-{tag}", timestamp.format("%Y%m%dT%H%M%SZ")),
            commit: commit.to_owned(),
            timestamp,
            origin,
            testbed: testbed.to_owned(),
            subject: None,
            url: None,
            suite: None,
            suite_file: None,
            whole_suite: false,
        }
    }
}

/// Stands where nothing names a run's commit.
pub const UNKNOWN_COMMIT: &str = "unknown";

/// Eight digits of a full hash. Anything else, such as a release tag, stays whole.
pub fn short_commit(commit: &str) -> &str {
    let is_hash = commit.len() >= 12 && commit.bytes().all(|byte| byte.is_ascii_hexdigit());
    if is_hash { &commit[..8] } else { commit }
}

/// Tools print a hash at different lengths, git's shortest being seven digits.
pub fn is_same_commit(one: &str, other: &str) -> bool {
    let abbreviates = |short: &str, long: &str| {
        short.len() >= 7 && long.starts_with(short) && long.bytes().all(|it| it.is_ascii_hexdigit())
    };
    one == other || abbreviates(one, other) || abbreviates(other, one)
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Origin {
    #[strum(to_string = "nightly", serialize = "schedule")]
    Nightly,
    Manual,
    Import,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ConfigResult {
    pub config: Config,
    pub setup: Arc<Setup>,
    pub outcome: Outcome,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub profile: Option<KeptProfile>,
}

impl ConfigResult {
    pub fn new(config: Config, setup: Arc<Setup>, outcome: Outcome) -> Self {
        Self { config, setup, outcome, profile: None }
    }

    /// As [`Run::merge`] does for each config.
    pub fn merge(&mut self, mut new: Self) {
        match (&mut self.outcome, &mut new.outcome) {
            (Outcome::Measured(known), Outcome::Measured(more)) => {
                more.retain(|measurement| !known.contains(measurement));
                known.append(more);
                self.profile = self.profile.take().or(new.profile);
            }
            (Outcome::Measured(_), _) | (_, Outcome::Missing) => {}
            _ => *self = new,
        }
    }
}

/// Everything around a result but its numbers. Many results share one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Setup {
    /// How it was measured. A change here starts a new baseline for the metrics it bears on.
    #[serde(skip_serializing_if = "Facts::is_empty")]
    pub method: Facts,
    /// What was measured, and on what. A change here is shown, and keeps the baseline.
    #[serde(skip_serializing_if = "Facts::is_empty")]
    pub environment: Facts,
    pub policy: Policy,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub gates: Vec<Gate>,
    /// GitHub logins to assign when this config goes wrong.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub assignees: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// At least one measurement, each from an engine start of its own.
    Measured(Vec<Measurement>),
    Failed(Failure),
    /// Planned, and not delivered.
    Missing,
}

impl Outcome {
    pub fn measurements(&self) -> &[Measurement] {
        match self {
            Self::Measured(measurements) => measurements,
            Self::Failed(_) | Self::Missing => &[],
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Measurement {
    pub metrics: Metrics,
    /// Taken only because an earlier one looked bad, so it must not be counted as a fair draw.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub confirmation: bool,
    /// How long it took, warm-up included.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seconds: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spread: Option<Spread>,
    /// A reason to trust it less, such as a client that lagged.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub caveat: Option<String>,
}

impl From<Metrics> for Measurement {
    fn from(metrics: Metrics) -> Self {
        Self { metrics, ..Self::default() }
    }
}

/// How the headline metric scattered over repeats within one process.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spread {
    /// Standard deviation over mean.
    pub relative_sd: f64,
    pub repeats: u32,
}

/// Why a config has no number.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{cause}")]
pub struct Failure {
    pub cause: String,
    /// The end of the engine's log, with secrets taken out.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub log_tail: String,
}

impl Failure {
    pub fn new(cause: impl Into<String>) -> Self {
        Self { cause: cause.into(), log_tail: String::new() }
    }
}

/// A profile as a run keeps it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KeptProfile {
    /// Whether the config was healthy then, so that a later loss can be compared with it.
    pub good: bool,
    pub pass: Arc<Profile>,
}

/// What a separate, profiled pass of a config showed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    pub table: KernelTable,
    /// Trace files, relative to the run's output folder.
    pub traces: Vec<String>,
}
