//! Measures two sides in turn until there is an answer.

use std::time::Duration;

use anyhow::Result;
use itertools::Itertools;

use super::{Arm, Event, Lab};
use crate::model::{Failure, Measurement, RunInfo};
use crate::stats::experiment::{AbResult, Answer, Decided, Pair, Profiles};
use crate::stats::loss::loss;
use crate::stats::{JudgedRun, Verdict};
use crate::suite::{Point, Variant};

/// One config's part in an A/B.
pub(super) struct Trial<'a> {
    pub variant: &'a Variant,
    pub point: &'a Point,
    pub pair: Pair,
    pub decided: Decided,
    /// How long its latest measurement took.
    pub seconds: f64,
    /// What its measurements warned of.
    caveats: Vec<String>,
}

/// Profiles the worst config too, if the head is worse and the plan asks for profiles.
pub async fn ab(
    lab: &mut Lab<'_>,
    arms: &[Arm; 2],
    most_rounds: usize,
    info: RunInfo,
) -> Result<AbResult> {
    let trials = alternate(lab, arms, most_rounds).await?;
    let mut result = result(lab, arms, &trials, info);
    let worse = trials.iter().filter(|trial| trial.decided.answer == Answer::Worse);
    if let Some(worst) =
        worse.max_by(|a, b| a.loss().total_cmp(&b.loss())).filter(|_| lab.plan.profile)
        && let Some(base) = lab.profile(&arms[0], worst.variant, worst.point).await
        && let Some(head) = lab.profile(&arms[1], worst.variant, worst.point).await
    {
        result.profiles = Some(Profiles { config: worst.point.config.clone(), base, head });
    }
    Ok(result)
}

/// Base and head strictly take turns, so that a slow spell cannot cover two starts of one side and
/// none of the other. A config that has its answer is measured no more.
pub(super) async fn alternate<'a>(
    lab: &mut Lab<'a>,
    arms: &[Arm; 2],
    most_rounds: usize,
) -> Result<Vec<Trial<'a>>> {
    let variants = lab.plan.variants.iter();
    let trials =
        variants.flat_map(|variant| variant.points.iter().map(|point| Trial::new(variant, point)));
    let mut trials = trials.collect_vec();
    let configs = trials.len();
    let (mut last_round, mut round_time, mut is_worse) = (most_rounds, Duration::ZERO, false);
    for round in 1.. {
        let is_open = |trial: &&mut Trial| {
            let Decided { answer, judged, .. } = &trial.decided;
            *answer == Answer::CannotTell
                && judged.failure.is_none()
                && (!is_worse || judged.chance_worse > 0.5)
        };
        let mut open = trials.iter_mut().filter(is_open).collect_vec();
        if open.is_empty() || round > last_round || (round > 1 && !lab.has_time_for(round_time)) {
            break;
        }
        (lab.tell)(Event::Round(round));
        let began = lab.measuring_time();
        for group in open.chunk_by_mut(|a, b| a.variant.label == b.variant.label) {
            let (variant, points) =
                (group[0].variant, group.iter().map(|it| it.point).collect_vec());
            let base = lab.measure(&arms[0], variant, &points).await?;
            let head = lab.measure(&arms[1], variant, &points).await?;
            for (trial, outcomes) in group.iter_mut().zip(base.into_iter().zip(head)) {
                trial.record(arms, outcomes.into(), configs);
            }
        }
        round_time = lab.measuring_time().saturating_sub(began);
        match Answer::of_all(trials.iter().map(|trial| &trial.decided)) {
            // The answer stands. As many rounds again may show which other configs share the loss.
            Answer::Worse => (is_worse, last_round) = (true, last_round.min(2 * round)),
            Answer::Better | Answer::Same => break,
            Answer::CannotTell => {}
        }
    }
    Ok(trials)
}

pub(super) fn result(lab: &Lab, arms: &[Arm; 2], trials: &[Trial], mut info: RunInfo) -> AbResult {
    let [base, head] = arms.each_ref().map(|arm| arm.side(lab.plan));
    if head.revision != Default::default() {
        info.commit = head.revision.id().into();
        info.subject = head.revision.subject().map(String::from);
    }
    AbResult {
        answer: Answer::of_all(trials.iter().map(|trial| &trial.decided)),
        base,
        head,
        rounds: trials.iter().map(|trial| trial.pair.rounds()).max().unwrap_or(0),
        run: JudgedRun {
            info,
            configs: trials.iter().map(|trial| trial.decided.judged.clone()).collect(),
            retired: Vec::new(),
        },
        profiles: None,
    }
}

impl<'a> Trial<'a> {
    fn new(variant: &'a Variant, point: &'a Point) -> Self {
        let pair = Pair::new(point.config.clone(), variant.policy);
        Self { variant, point, decided: pair.decide(1), pair, seconds: 0.0, caveats: Vec::new() }
    }

    fn record(
        &mut self,
        arms: &[Arm; 2],
        outcomes: [Result<Measurement, Failure>; 2],
        configs: usize,
    ) {
        let named = |arm: &Arm, failure: Failure| Failure {
            cause: format!("{}: {failure}", arm.name),
            ..failure
        };
        match outcomes {
            [Ok(base), Ok(head)] => {
                self.seconds = head.seconds.unwrap_or_default();
                self.caveats.extend(base.caveat.into_iter().chain(head.caveat));
                self.pair.base.push(base.metrics);
                self.pair.head.push(head.metrics);
                self.decided = self.pair.decide(configs);
                self.decided.judged.notes.extend(self.caveats.last().cloned());
            }
            [Err(failure), _] => self.fail(named(&arms[0], failure)),
            [_, Err(failure)] => self.fail(named(&arms[1], failure)),
        }
    }

    fn fail(&mut self, failure: Failure) {
        let judged = &mut self.decided.judged;
        (judged.verdict, judged.tripped, judged.failure) = (Verdict::Failed, None, Some(failure));
    }

    fn loss(&self) -> f64 {
        let telling = self.decided.judged.telling();
        telling.and_then(|(metric, it)| Some(loss(metric, it.baseline?, it.value))).unwrap_or(0.0)
    }
}
