//! What judging gives: verdicts for runs, incidents across them, and baselines.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use chrono::{DateTime, NaiveDate, Utc};
use serde::{Deserialize, Serialize};

use crate::model::{
    ByMetric, Config, Decision, Failure, Gate, GateGroup, IncidentKind, Metric, RunInfo, Setup,
    fact,
};

/// Ordered as reports list them: what needs attention most comes first.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    Regressed,
    Failed,
    Missing,
    /// Looks worse, and is not settled.
    Suspect,
    Improved,
    /// Has no baseline yet.
    New,
    Ok,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JudgedRun {
    #[serde(flatten)]
    pub info: RunInfo,
    pub configs: Vec<JudgedConfig>,
    /// Configs that left the suite with this run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub retired: Vec<Config>,
}

impl JudgedRun {
    pub fn count(&self, verdict: Verdict) -> usize {
        self.configs.iter().filter(|judged| judged.verdict == verdict).count()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JudgedConfig {
    #[serde(flatten)]
    pub config: Config,
    pub verdict: Verdict,
    pub metrics: ByMetric<JudgedMetric>,
    /// The metric behind a verdict of `regressed`, `suspect` or `improved`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tripped: Option<Metric>,
    /// The chance, from 0 to 1, that the config is really worse than its baseline.
    #[serde(default)]
    pub chance_worse: f64,
    /// What else bears on the verdict, each a short clause: neighbours, accept length, a new baseline.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gates: Vec<JudgedGate>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub incident: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub muted_until: Option<NaiveDate>,
    /// Whether it is `regressed` for a broken gate, and for no loss against its history.
    #[serde(skip)]
    pub gate_alone: bool,
    #[serde(skip)]
    pub setup: Arc<Setup>,
}

impl JudgedConfig {
    pub fn new(config: Config, verdict: Verdict) -> Self {
        Self {
            config,
            verdict,
            metrics: ByMetric::new(),
            tripped: None,
            chance_worse: 0.0,
            notes: Vec::new(),
            failure: None,
            gates: Vec::new(),
            incident: None,
            muted_until: None,
            gate_alone: false,
            setup: Arc::default(),
        }
    }

    /// The metric that tripped the verdict, or else the headline one.
    pub fn telling(&self) -> Option<(Metric, &JudgedMetric)> {
        let metric = self.tripped.or_else(|| self.metrics.keys().next().copied())?;
        Some((metric, self.metrics.get(&metric)?))
    }
}

/// Percentages are of the baseline, and signed as the metric moved: a slower TPOT is positive.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct JudgedMetric {
    pub value: f64,
    pub baseline: Option<f64>,
    pub change_pct: Option<f64>,
    /// The 95% interval of the change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub interval_pct: Option<(f64, f64)>,
    /// One standard deviation of the usual noise.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub noise_pct: Option<f64>,
    /// The smallest loss that this config would be listed for on its own evidence. Positive.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub threshold_pct: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JudgedGate {
    #[serde(flatten)]
    pub gate: Gate,
    pub group: GateGroup,
    pub value: Option<f64>,
    pub passed: bool,
}

impl JudgedGate {
    /// Broken and enforced.
    pub fn fails_config(&self) -> bool {
        self.gate.enforce && !self.passed
    }
}

/// Configs that regressed, or failed, together.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Incident {
    pub id: String,
    pub kind: IncidentKind,
    pub state: IncidentState,
    pub last_good: Option<RunInfo>,
    pub first_bad: RunInfo,
    /// The newest run that measured, or should have measured, one of its open configs.
    pub latest: RunInfo,
    /// The run from which it counts as over.
    pub ended: Option<RunInfo>,
    /// What differs between the last good and first bad results, apart from the commit.
    pub differences: Vec<Difference>,
    /// Worst first.
    pub configs: Vec<IncidentConfig>,
    /// How often it came back after recovering.
    pub relapses: u32,
    /// The acceptances that bear on it.
    pub decisions: Vec<Decision>,
}

impl Incident {
    /// Its open configs, but for those that only broke a gate, which they would break again.
    pub fn acceptable(&self) -> impl Iterator<Item = &Config> {
        let open = self.configs.iter().filter(|it| it.state.is_open() && !it.judged.gate_alone);
        open.map(|listed| &listed.judged.config)
    }

    /// Whether its last good and first bad run are of one commit.
    pub fn same_commit(&self) -> bool {
        self.last_good.as_ref().is_some_and(|good| good.commit == self.first_bad.commit)
    }

    /// Whether it began with another image, be it under the same tag.
    pub fn has_new_image(&self) -> bool {
        let known = self.differences.iter().filter(|it| it.before.is_some() && it.after.is_some());
        known
            .map(|it| it.name.as_str())
            .any(|name| [fact::IMAGE, fact::IMAGE_DIGEST].contains(&name))
    }
}

/// A config's newest result in `runs` is no longer something wrong once a person has accepted all
/// of its losses.
pub fn clear_accepted(runs: &mut [JudgedRun], incidents: &[Incident]) {
    let mut states = HashMap::<_, HashMap<_, Vec<_>>>::new();
    for incident in incidents.iter().filter(|it| it.kind == IncidentKind::Regression) {
        let configs = states.entry(&incident.first_bad.testbed).or_default();
        for listed in &incident.configs {
            configs.entry(&listed.judged.config).or_default().push((&incident.id, listed.state));
        }
    }
    for run in runs.iter_mut().rev() {
        let Some(configs) = states.get_mut(&run.info.testbed) else { continue };
        for judged in &mut run.configs {
            let (Some(states), Some(id)) = (configs.remove(&judged.config), &judged.incident)
            else {
                continue;
            };
            let gated = judged.gates.iter().any(JudgedGate::fails_config);
            let is_accepted = states.contains(&(id, IncidentState::Accepted))
                && states.iter().all(|(_, state)| !state.is_open());
            if judged.verdict == Verdict::Regressed && is_accepted && !gated {
                (judged.verdict, judged.tripped) = (Verdict::Ok, None);
                judged.notes = vec!["its loss has been accepted".to_owned()];
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum IncidentState {
    Open,
    /// Still open, but some configs are back or the loss has shrunk.
    #[strum(serialize = "partly recovered")]
    PartlyRecovered,
    Recovered,
    Accepted,
    Retired,
}

impl IncidentState {
    pub fn is_open(self) -> bool {
        matches!(self, Self::Open | Self::PartlyRecovered)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct IncidentConfig {
    pub state: IncidentState,
    /// Its judgement in the newest run where it was still bad, without other incidents' losses.
    #[serde(flatten)]
    pub judged: JudgedConfig,
    /// The largest loss it has shown in this incident. Positive.
    pub worst_loss_pct: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub overlap: Option<Overlap>,
}

/// The other incidents that a config has lost to, and where it stands with all their losses.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Overlap {
    pub incidents: Vec<String>,
    pub in_all: JudgedConfig,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Difference {
    pub name: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

/// What is expected of a config now.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Baseline {
    #[serde(flatten)]
    pub config: Config,
    pub testbed: String,
    /// How many runs the level rests on, and the time of the first.
    pub runs: usize,
    pub since: DateTime<Utc>,
    pub metrics: BTreeMap<Metric, Expectation>,
    pub muted_until: Option<NaiveDate>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Expectation {
    pub level: f64,
    pub noise_pct: f64,
    /// The smallest lasting loss that this config can reveal on its own.
    pub smallest_loss_pct: f64,
}

/// A whole history, judged.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Replay {
    /// Oldest first.
    pub runs: Vec<JudgedRun>,
    /// Oldest first.
    pub incidents: Vec<Incident>,
    #[serde(skip)]
    pub baselines: Vec<Baseline>,
}
