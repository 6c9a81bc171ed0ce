//! A verdict for each row of a base and a head.

use std::collections::BTreeMap;
use std::f64::consts::SQRT_2;

use itertools::Itertools;
use statrs::distribution::{ContinuousCDF, Normal};

use super::matching::Pair;
use super::means;
use super::noise::{NoiseEstimate, NoiseSource, Scatter, TableNoise, critical};
use crate::model::{Config, ConfigResult, Metric, Outcome, Policy, Role};
use crate::stats::loss::{Precision, loss, min_effect};
use crate::stats::noise::listing_chance;
use crate::stats::robust::median;
use crate::stats::scopes::{Scope, Scopes};
use crate::stats::{JudgedConfig, JudgedMetric, Verdict};

/// A suspect is raised this many times more readily than a regression.
const SUSPICION: f64 = 10.0;
/// A latency of one config alone is only a suspect until it has grown this many times: one stall
/// among a few dozen requests multiplies their mean.
const LONE_LATENCY: f64 = 10.0;
/// Fewer rows than this are judged alone.
const FEWEST_POOLED: usize = 4;
const NEARLY_ALL: f64 = 0.8;

/// One metric of one row that both sides measured.
struct Change {
    row: usize,
    loss: f64,
    error: f64,
    source: NoiseSource,
    threshold: f64,
    verdict: Verdict,
    /// How many rows moved with it, where that settled its verdict.
    company: Option<usize>,
}

pub fn judge(
    pairs: &[Pair],
    policy: Policy,
    is_selection: bool,
) -> (Vec<JudgedConfig>, Vec<NoiseEstimate>) {
    let mut configs = pairs.iter().map(unjudged).collect_vec();
    let mut estimates = Vec::new();
    for &metric in Metric::ALL.iter().filter(|metric| metric.role() != Role::Context) {
        let changes = changes(metric, pairs, &configs, policy, is_selection);
        for change in &changes {
            apply(metric, change, &mut configs[change.row]);
        }
        estimates.extend(estimate(metric, &changes, &configs));
    }
    (configs, estimates)
}

/// A result with its figures, and the verdict that it has before any is weighed.
pub fn listed(result: &ConfigResult, verdict: Verdict) -> JudgedConfig {
    let mut judged = JudgedConfig::new(result.config.clone(), verdict);
    judged.setup = result.setup.clone();
    let metrics = means(result);
    judged.metrics =
        metrics.iter().map(|(it, value)| (*it, JudgedMetric::without_baseline(*value))).collect();
    judged.notes.extend(result.outcome.measurements().iter().filter_map(|it| it.caveat.clone()));
    if let Outcome::Failed(failure) = &result.outcome {
        (judged.verdict, judged.failure) = (Verdict::Failed, Some(failure.clone()));
    }
    judged
}

fn unjudged(pair: &Pair) -> JudgedConfig {
    let Some(head) = pair.head else {
        let notes = vec!["only the base has it".into()];
        return JudgedConfig { notes, ..JudgedConfig::new(pair.config.clone(), Verdict::Missing) };
    };
    let mut judged = listed(head, Verdict::New);
    match pair.base.map(|base| (base, &base.outcome)) {
        Some((base, Outcome::Measured(_))) => {
            for (metric, baseline) in means(base).iter() {
                if let Some(it) = judged.metrics.get_mut(metric) {
                    *it = JudgedMetric::beside(it.value, *baseline);
                }
            }
        }
        Some((_, Outcome::Failed(failure))) => {
            judged.notes.push(format!("the base failed: {failure}"))
        }
        _ => judged.notes.push("only the head has it".into()),
    }
    judged
}

fn changes(
    metric: Metric,
    pairs: &[Pair],
    configs: &[JudgedConfig],
    policy: Policy,
    is_selection: bool,
) -> Vec<Change> {
    let measured = pairs.iter().zip(configs).enumerate().filter_map(|(row, (pair, judged))| {
        let figures = judged.metrics.get(&metric)?;
        let loss = loss(metric, figures.baseline?, figures.value);
        Some((row, loss, [pair.base?, pair.head?].map(|side| Scatter::of(side, metric))))
    });
    let measured = measured.collect_vec();
    if measured.is_empty() {
        return Vec::new();
    }
    // The chance of a needless suspect is that of the whole table, however many rows it has.
    let doubt = (1.0 - listing_chance(policy.sensitivity)) / measured.len() as f64;
    let losses = measured.iter().map(|(_, loss, _)| *loss).filter(|_| !is_selection).collect_vec();
    let rows = measured.iter().map(|(row, ..)| &configs[*row].config).collect_vec();
    let noise = TableNoise::of(metric, &rows, &losses, doubt / SUSPICION);
    let (sure, doubtful) = (noise.critical(doubt / SUSPICION), noise.critical(doubt));
    let sure_alone = critical(doubt / SUSPICION, None);
    let least = min_effect(metric, policy);
    let changes = measured.into_iter().map(|(row, loss, sides)| {
        let (error, source) = noise.error(sides);
        let threshold = least.max(sure * error).max(sure_alone * noise.lone_error(sides));
        let is_latency = metric.role() == Role::Latency;
        let threshold = if is_latency { threshold.max(LONE_LATENCY.ln()) } else { threshold };
        let verdict = match loss {
            _ if loss >= threshold => Verdict::Regressed,
            _ if -loss >= threshold => Verdict::Improved,
            _ if loss
                >= least
                    .max(doubtful * if is_latency { noise.lone_error(sides) } else { error }) =>
            {
                Verdict::Suspect
            }
            _ => Verdict::Ok,
        };
        Change { row, loss, error, source, threshold, verdict, company: None }
    });
    let mut changes = changes.collect_vec();
    if !is_selection {
        pool(&mut changes, &rows, &noise, least, doubt * losses.len() as f64 / SUSPICION);
    }
    changes
}

/// Rows too weak alone are listed where nearly all of a scope moved with them. The scopes share
/// the table's `chance` of a false listing by their priors.
fn pool(changes: &mut [Change], rows: &[&Config], noise: &TableNoise, least: f64, chance: f64) {
    let Scopes(scopes) = Scopes::of(rows);
    for Scope { members, prior } in scopes.iter().filter(|it| it.members.len() >= FEWEST_POOLED) {
        let middle = |of: fn(&Change) -> f64| {
            median(members.iter().map(|at| of(&changes[*at]))).unwrap_or(0.0)
        };
        let (shift, error) = (middle(|it| it.loss), middle(|it| it.error));
        let part = least.max(shift.abs() / 2.0);
        let moved =
            members.iter().filter(|at| changes[**at].loss * shift.signum() >= part).collect_vec();
        if (moved.len() as f64) < NEARLY_ALL * members.len() as f64
            || shift.abs()
                < noise.critical(chance * prior) * noise.pooled_error(error, members.len())
        {
            continue;
        }
        for &&at in &moved {
            let change = &mut changes[at];
            if matches!(change.verdict, Verdict::Ok | Verdict::Suspect) {
                change.verdict = if shift > 0.0 { Verdict::Regressed } else { Verdict::Improved };
                change.company = Some(moved.len() - 1);
            }
        }
    }
}

/// Metrics come headline first. A later one can only make a verdict worse.
fn apply(metric: Metric, change: &Change, judged: &mut JudgedConfig) {
    let precision = Precision {
        standard_error: change.error,
        noise: change.error / SQRT_2,
        threshold: change.threshold,
    };
    if let Some(it) = judged.metrics.get_mut(&metric) {
        *it = JudgedMetric::judged(metric, it.value, it.baseline.unwrap_or(it.value), precision);
    }
    let verdict = match (judged.verdict, change.verdict) {
        (Verdict::New, first) => first,
        (Verdict::Ok | Verdict::Suspect, Verdict::Regressed) => Verdict::Regressed,
        (Verdict::Ok, Verdict::Suspect) => Verdict::Suspect,
        // More speed for more latency is a trade, which a person must weigh.
        (Verdict::Improved, Verdict::Regressed) => {
            judged.notes.extend(judged.tripped.map(|gain| format!("{gain} improved")));
            Verdict::Suspect
        }
        _ => return,
    };
    judged.verdict = verdict;
    judged.tripped = (verdict != Verdict::Ok).then_some(metric);
    judged.chance_worse = Normal::standard().cdf(change.loss / change.error);
    judged.notes.extend(change.company.map(|others| format!("{others} rows like it moved too")));
}

fn estimate(metric: Metric, changes: &[Change], configs: &[JudgedConfig]) -> Vec<NoiseEstimate> {
    let mut by_source: BTreeMap<NoiseSource, Vec<&JudgedMetric>> = BTreeMap::new();
    for change in changes {
        by_source.entry(change.source).or_default().push(&configs[change.row].metrics[&metric]);
    }
    let estimate = |(source, rows): (NoiseSource, Vec<&JudgedMetric>)| {
        let noise_pct = median(rows.iter().filter_map(|it| it.noise_pct))?;
        let threshold_pct = median(rows.iter().filter_map(|it| it.threshold_pct))?;
        Some(NoiseEstimate { source, metric, rows: rows.len(), noise_pct, threshold_pct })
    };
    by_source.into_iter().filter_map(estimate).collect()
}
