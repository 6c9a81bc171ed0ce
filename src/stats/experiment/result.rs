//! What `ab` and `bisect` find.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::model::{Config, Failure, Metric, Profile, short_commit};
use crate::stats::JudgedRun;

/// How the head stands to the base.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Answer {
    Worse,
    Better,
    Same,
    #[strum(serialize = "cannot tell")]
    CannotTell,
}

/// Which build of the engine.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Revision {
    /// The engine as the suite has it.
    #[default]
    Suite,
    Commit {
        commit: String,
        subject: String,
    },
    Image {
        image: String,
    },
    /// Of llama.cpp, such as `b8149`.
    Release {
        release: String,
    },
}

impl Revision {
    /// The full hash, image or tag.
    pub fn id(&self) -> &str {
        match self {
            Self::Suite => "as configured",
            Self::Commit { commit, .. } => commit,
            Self::Image { image } => image,
            Self::Release { release } => release,
        }
    }

    pub fn is_commit(&self) -> bool {
        matches!(self, Self::Commit { .. })
    }

    pub fn subject(&self) -> Option<&str> {
        match self {
            Self::Commit { subject, .. } => Some(subject),
            _ => None,
        }
    }
}

impl fmt::Display for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(short_commit(self.id()))
    }
}

/// One side of an A/B, as it was really measured.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Side {
    #[serde(flatten)]
    pub revision: Revision,
    /// The image that a revision which is none itself ran in, where all configs had the same.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub in_image: Option<String>,
    /// The arguments and variables that this side alone was given, with secrets taken out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub settings: Vec<String>,
}

/// In `run`, a metric's `baseline` is the base's level and its `value` the head's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AbResult {
    pub answer: Answer,
    pub base: Side,
    pub head: Side,
    /// In a round, each side is started and measured once.
    pub rounds: usize,
    #[serde(flatten)]
    pub run: JudgedRun,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub profiles: Option<Profiles>,
}

/// Both sides' profiled passes of the worst config.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Profiles {
    pub config: Config,
    pub base: Profile,
    pub head: Profile,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BisectResult {
    /// The first slow revision's full hash or tag.
    pub culprit: Option<String>,
    pub ending: Ending,
    /// The culprit alone, or the range that holds it, oldest first.
    pub suspects: Vec<Revision>,
    /// The chance, from 0 to 1, that the culprit is among `suspects`.
    pub confidence: f64,
    /// The check that good and bad differ.
    pub check: AbResult,
    /// Absent where the check found no loss to search for.
    pub search: Option<Search>,
}

/// Why a bisection stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Found,
    /// The bad revision was not shown to be worse than the good one.
    NotReproduced,
    /// The good or the bad revision does not build, start or answer.
    NotMeasured,
    /// The revisions that would split the suspects do not build or start.
    Broken,
    /// No one revision holds much of the loss.
    Gradual,
    OutOfBudget,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Search {
    pub config: Config,
    pub metric: Metric,
    /// How many revisions could have been the culprit.
    pub candidates: usize,
    /// Every revision that was tried, oldest first, from the good one to the bad one.
    pub probes: Vec<Probe>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Probe {
    #[serde(flatten)]
    pub revision: Revision,
    /// One for each engine start.
    pub values: Vec<f64>,
    /// Of the median, against the good revision's.
    pub change_pct: Option<f64>,
    /// The chance that the loss is already there.
    pub chance_slow: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
}
