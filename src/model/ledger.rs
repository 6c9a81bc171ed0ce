//! What must outlive a better detector or a backfill: incident ids, issues and people's decisions.

use chrono::{DateTime, NaiveDate, Utc};
use serde::{Deserialize, Serialize};

use super::Config;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub at: DateTime<Utc>,
    pub testbed: String,
    #[serde(flatten)]
    pub event: Event,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    /// Names an incident. It is written again, with the same id, when the incident takes in more configs.
    Incident { id: String, kind: IncidentKind, first_bad_run: String, configs: Vec<Config> },
    /// What these configs measure up to and including `through_run` is their level from now on.
    Accept {
        incident: Option<String>,
        configs: Vec<Config>,
        through_run: String,
        /// The time of `through_run`, which places the decision in history.
        through: DateTime<Utc>,
        decision: Decision,
    },
    /// These configs are not listed in runs from the entry's time to the end of `until`.
    Mute { configs: Vec<Config>, until: NaiveDate, decision: Decision },
    /// Takes back the decision whose id is `undoes`.
    Undo { undoes: String, decision: Decision },
    /// The latest entry for an incident and repository stands.
    Issue(IssueRecord),
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum IncidentKind {
    Regression,
    /// Configs that failed or went missing.
    Failure,
}

/// Who decided, and why.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Decision {
    pub id: String,
    pub by: String,
    pub reason: String,
}

/// The GitHub issue of an incident.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct IssueRecord {
    pub incident: String,
    pub repo: String,
    pub number: u64,
    /// The incident was over and its issue closed, so GitHub need not be asked about it again.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub closed: bool,
}
