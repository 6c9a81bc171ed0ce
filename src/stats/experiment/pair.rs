//! One config's measurements on the two sides of an A/B, and what they allow one to say.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::Answer;
use super::contrast::Contrast;
use crate::model::{Config, Metric, Metrics, Policy, Role, Sensitivity};
use crate::stats::loss::{change_pct, cost, min_effect, value_at};
use crate::stats::robust::median;
use crate::stats::{JudgedConfig, JudgedMetric, Verdict};

/// Where an A/B gives up, unless it is told otherwise.
pub const MOST_ROUNDS: usize = 20;
/// Two starts of one side can fall into the same slow state, and then look free of noise.
const LEAST_ROUNDS: usize = 3;
/// A change counts as ruled out when none at all is this many times as likely.
const ODDS_OF_SAME: f64 = 20.0;
/// The other metrics are several, so each needs this many times the headline's odds.
const SECONDARY: f64 = 10.0;
/// With these odds a metric looks worse, and keeps its config from being cleared.
const DOUBT: f64 = 10.0;

#[derive(Clone, Debug)]
pub struct Pair {
    pub config: Config,
    pub policy: Policy,
    /// One for each engine start.
    pub base: Vec<Metrics>,
    pub head: Vec<Metrics>,
}

#[derive(Clone, Debug)]
pub struct Decided {
    pub answer: Answer,
    pub judged: JudgedConfig,
}

/// The odds that a change must reach. Their inverse bounds the chance of a false alarm.
fn needed_odds(sensitivity: Sensitivity) -> f64 {
    match sensitivity {
        Sensitivity::Low => 2000.0,
        Sensitivity::Normal => 400.0,
        Sensitivity::High => 80.0,
    }
}

impl Pair {
    pub fn new(config: Config, policy: Policy) -> Self {
        Self { config, policy, base: Vec::new(), head: Vec::new() }
    }

    pub fn rounds(&self) -> usize {
        self.base.len().min(self.head.len())
    }

    /// May be asked after every round. The chance of a false alarm is shared out among all the
    /// `configs` of the A/B. They pool no evidence, as one slow start slows them all.
    pub fn decide(&self, configs: usize) -> Decided {
        let contrasts =
            Metric::ALL.iter().filter_map(|&metric| Some((metric, self.contrast(metric)?)));
        let contrasts: BTreeMap<Metric, Contrast> = contrasts.collect();
        let metrics =
            Metric::ALL.iter().filter_map(|&it| Some((it, self.figures(it, contrasts.get(&it))?)));
        let unsettled = JudgedConfig::new(self.config.clone(), Verdict::Suspect);
        let mut judged = JudgedConfig { metrics: metrics.collect(), ..unsettled };
        let Some((&headline, lead)) =
            contrasts.first_key_value().filter(|_| self.rounds() >= LEAST_ROUNDS)
        else {
            return Decided { answer: Answer::CannotTell, judged };
        };

        let needed = needed_odds(self.policy.sensitivity) * configs as f64;
        let others = contrasts.iter().skip(1).filter(|(_, other)| other.odds_worse >= DOUBT);
        let doubted = others.max_by(|a, b| a.1.odds_worse.total_cmp(&b.1.odds_worse));
        let is_worse = lead.odds_worse >= needed
            || doubted.is_some_and(|(_, other)| other.odds_worse >= SECONDARY * needed);
        // The headline tells of a loss whenever it shows one, as it is the steadiest metric.
        let telling = doubted.filter(|_| lead.odds_worse < DOUBT).map_or(headline, |(it, _)| *it);
        let (answer, verdict, tripped) = if is_worse {
            (Answer::Worse, Verdict::Regressed, Some(telling))
        } else if doubted.is_some() || lead.odds_worse * ODDS_OF_SAME > 1.0 {
            (Answer::CannotTell, Verdict::Suspect, Some(telling))
        } else if lead.odds_better >= needed {
            (Answer::Better, Verdict::Improved, Some(headline))
        } else if lead.odds_better * ODDS_OF_SAME > 1.0 {
            (Answer::CannotTell, Verdict::Ok, None)
        } else {
            (Answer::Same, Verdict::Ok, None)
        };
        let Contrast { odds_worse, odds_better, .. } = contrasts[&telling];
        judged.chance_worse = 1.0 / (1.0 + (2.0 + odds_better) / odds_worse.min(f64::MAX));
        Decided { answer, judged: JudgedConfig { verdict, tripped, ..judged } }
    }

    /// One metric's values on the base and on the head.
    pub fn values(&self, metric: Metric) -> [Vec<f64>; 2] {
        [&self.base, &self.head].map(|side| {
            side.iter().filter_map(|metrics| metrics.get(&metric).copied()).collect_vec()
        })
    }

    pub(super) fn costs(&self, metric: Metric) -> [Vec<f64>; 2] {
        self.values(metric).map(|values| {
            values
                .into_iter()
                .filter(|value| *value > 0.0)
                .map(|value| cost(metric, value))
                .collect()
        })
    }

    fn contrast(&self, metric: Metric) -> Option<Contrast> {
        let [base, head] = self.costs(metric);
        let is_judged = metric.role() != Role::Context && base.len().min(head.len()) > 1;
        is_judged.then(|| Contrast::of(&base, &head, min_effect(metric, self.policy)))?
    }

    fn figures(&self, metric: Metric, contrast: Option<&Contrast>) -> Option<JudgedMetric> {
        let [base, head] = self.values(metric).map(median);
        let (base, head) = base.zip(head)?;
        let Some(contrast) = contrast else { return Some(JudgedMetric::beside(head, base)) };
        let [a, b] = <[f64; 2]>::from(contrast.interval).map(|loss| change_pct(metric, loss));
        Some(JudgedMetric {
            interval_pct: Some((a.min(b), a.max(b))),
            noise_pct: Some(100.0 * contrast.noise),
            ..JudgedMetric::beside(base * value_at(metric, contrast.loss), base)
        })
    }
}

impl Answer {
    /// The answer of a whole A/B, from those of its configs. With none, nothing can be told.
    pub fn of_all<'a>(configs: impl IntoIterator<Item = &'a Decided>) -> Self {
        let configs = Vec::from_iter(configs);
        let any = |answer| configs.iter().any(|config| config.answer == answer);
        let cleared =
            |config: &Decided| matches!(config.judged.verdict, Verdict::Ok | Verdict::Improved);
        if any(Self::Worse) {
            Self::Worse
        } else if any(Self::Better) && configs.iter().copied().all(cleared) {
            Self::Better
        } else if any(Self::Same) && !any(Self::CannotTell) {
            Self::Same
        } else {
            Self::CannotTell
        }
    }
}
