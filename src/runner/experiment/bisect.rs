//! Finds the first slow revision of a range.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;

use super::ab::{self, Trial};
use super::notebook::Notebook;
use super::{Arm, Event, Lab};
use crate::model::{Failure, Metric, RunInfo};
use crate::stats::experiment::{
    Answer, BisectResult, Bisection, Ending, Finding, MOST_ROUNDS, Probe, Revision, Search, Step,
};
use crate::stats::loss::cost;
use crate::stats::robust::median;
use crate::store::digest;

/// A revision that fails once may only have been unlucky.
const MOST_FAILURES: usize = 2;

#[derive(Default)]
struct Tried {
    values: Vec<f64>,
    /// Since its last value.
    failures: Vec<Failure>,
}

/// `range` runs from the good revision to the bad one.
pub async fn bisect(lab: &mut Lab<'_>, range: &[Revision], info: RunInfo) -> Result<BisectResult> {
    let job = digest(&format!("{:?}", (&lab.plan.variants, range, &info.testbed)));
    let notebook = Notebook::open(lab.out.join(format!("bisect-{job}.jsonl")))?;
    if notebook.unread() > 0 {
        (lab.tell)(Event::Resuming(notebook.unread()));
    }
    lab.notebook = Some(notebook);

    let ends = [&range[0], &range[range.len() - 1]].map(Arm::of);
    let trials = ab::alternate(lab, &ends, MOST_ROUNDS).await?;
    let ending = match trials.iter().any(|trial| trial.decided.judged.failure.is_some()) {
        _ if lab.out_of_time => Ending::OutOfBudget,
        true => Ending::NotMeasured,
        false => Ending::NotReproduced,
    };
    let mut result = BisectResult {
        culprit: None,
        ending,
        suspects: Vec::new(),
        confidence: 0.0,
        check: ab::result(lab, &ends, &trials, info),
        search: None,
    };
    if let Some((trial, metric)) = cheapest(&trials) {
        let (Finding { ending, suspects, confidence }, search) =
            search(lab, range, trial, metric).await?;
        let culprit = (ending == Ending::Found).then(|| range[*suspects.end()].id().to_owned());
        let (suspects, search) = (range[suspects].to_vec(), Some(search));
        result = BisectResult { culprit, ending, suspects, confidence, search, ..result };
    }
    if let Some(notebook) = lab.notebook.take_if(|_| !lab.out_of_time) {
        notebook.discard();
    }
    Ok(result)
}

/// The worse config that gave its evidence in the least time.
fn cheapest<'a>(trials: &'a [Trial<'a>]) -> Option<(&'a Trial<'a>, Metric)> {
    let time = |trial: &Trial| trial.seconds * trial.pair.rounds() as f64;
    let worse = trials.iter().filter(|trial| trial.decided.answer == Answer::Worse);
    let trial = worse.min_by(|a, b| time(a).total_cmp(&time(b)))?;
    Some((trial, trial.decided.judged.tripped?))
}

async fn search(
    lab: &mut Lab<'_>,
    range: &[Revision],
    trial: &Trial<'_>,
    metric: Metric,
) -> Result<(Finding, Search)> {
    let (config, last) = (&trial.point.config, range.len() - 1);
    let mut bisection = Bisection::new(last, &trial.pair, metric);
    let ends = trial.pair.values(metric).map(|values| Tried { values, failures: Vec::new() });
    let mut tried = BTreeMap::from_iter([0, last].into_iter().zip(ends));
    let mut probe_time = Duration::ZERO;
    let finding = loop {
        let at = match bisection.next() {
            Step::Measure(at) if lab.has_time_for(probe_time) => at,
            Step::Measure(_) => break bisection.give_up(),
            Step::Stop(finding) => break finding,
        };
        (lab.tell)(Event::Searching(config, bisection.give_up().suspects.count()));
        let began = lab.measuring_time();
        let outcome =
            lab.measure(&Arm::of(&range[at]), trial.variant, &[trial.point]).await?.remove(0);
        probe_time = lab.measuring_time().saturating_sub(began);
        let value = outcome.and_then(|measurement| {
            let value = measurement.metrics.get(&metric).copied().filter(|value| *value > 0.0);
            value.ok_or_else(|| Failure::new(format!("it gave no {metric}")))
        });
        let Tried { values, failures } = tried.entry(at).or_default();
        match value {
            Ok(value) => {
                bisection.record(at, cost(metric, value));
                values.push(value);
                failures.clear();
            }
            Err(failure) => failures.push(failure),
        }
        if failures.len() == MOST_FAILURES {
            bisection.skip(at);
        }
    };

    let (chances, good) = (bisection.chances_slow(), median(tried[&0].values.clone()));
    let probes = tried.into_iter().map(|(at, Tried { values, mut failures })| Probe {
        revision: range[at].clone(),
        change_pct: median(values.clone()).zip(good).map(|(it, good)| 100.0 * (it / good - 1.0)),
        values,
        chance_slow: chances[at],
        failure: failures.pop(),
    });
    Ok((
        finding,
        Search { config: config.clone(), metric, candidates: last, probes: probes.collect() },
    ))
}
