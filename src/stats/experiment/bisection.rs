//! A bisection that takes no measurement on trust. It keeps a chance for each revision to be the
//! first slow one, and measures where that chance is split most evenly (Horstein's method).

use std::ops::RangeInclusive;

use itertools::Itertools;

use super::lattice::{Lattice, ln_sum};
use super::{Ending, Pair};
use crate::model::Metric;
use crate::stats::robust::median;

/// How sure of a culprit the search must be to name it.
const SURE: f64 = 0.999;
/// A range that is left over holds the culprit with at least this chance.
const RANGE_CHANCE: f64 = 0.99;
/// Measured one straight after the other, a culprit must be slower than its parent by this share of
/// the whole loss. That exposes a machine that changed pace, and a loss that crept in.
const LEAST_SHARE: f64 = 0.4;
/// How many such comparisons it takes to give up on a culprit.
const MOST_COMPARISONS: usize = 7;
/// How many measurements a search may take for each halving of its range.
const MOST_PER_HALVING: usize = 15;
/// Broken revisions come in runs. One that lies this far from a broken one is as likely as not to work.
const BROKEN_RUN: f64 = 3.0;

/// Revisions are numbered from 0, the good one, to the bad one. Values are on the scale of losses.
#[derive(Clone, Debug)]
pub struct Bisection {
    /// One for each revision.
    broken: Vec<bool>,
    /// In the order they were taken.
    measured: Vec<(usize, f64)>,
    most: usize,
    /// Between the two ends.
    loss: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Measure(usize),
    Stop(Finding),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub ending: Ending,
    pub suspects: RangeInclusive<usize>,
    pub confidence: f64,
}

impl Bisection {
    /// Starts from the rounds that showed revision `last` to be slower than revision 0.
    pub fn new(last: usize, check: &Pair, metric: Metric) -> Self {
        let [good, bad] = check.costs(metric);
        let loss = median(bad.iter().zip(&good).map(|(bad, good)| bad - good)).unwrap_or(0.0);
        let rounds = good.into_iter().zip(bad).flat_map(|(good, bad)| [(0, good), (last, bad)]);
        let measured = rounds.collect_vec();
        let most = measured.len() + MOST_PER_HALVING * (last.ilog2() as usize + 2);
        Self { broken: vec![false; last + 1], measured, most, loss }
    }

    pub fn record(&mut self, revision: usize, cost: f64) {
        self.measured.push((revision, cost));
    }

    pub fn skip(&mut self, revision: usize) {
        self.broken[revision] = true;
    }

    pub fn next(&self) -> Step {
        let slow = self.chances_slow();
        let working =
            (0..slow.len()).filter(|&at| !self.broken[at] || at == 0 || at == slow.len() - 1);
        let chance = |&(before, after): &(usize, usize)| slow[after] - slow[before];
        let likeliest = working.tuple_windows().max_by(|a, b| chance(a).total_cmp(&chance(b)));
        let (before, after) = likeliest.expect("good and bad are two revisions");
        let confidence = chance(&(before, after));
        if confidence < SURE && self.measured.len() >= self.most {
            return Step::Stop(self.give_up());
        } else if confidence < SURE {
            return Step::Measure(self.most_telling(&slow));
        }

        let stop =
            |ending| Step::Stop(Finding { ending, suspects: before + 1..=after, confidence });
        let steps = self.steps(before, after);
        let next =
            if self.measured.last().is_some_and(|(at, _)| *at == before) { after } else { before };
        if median(steps.iter().copied()).is_some_and(|step| step >= LEAST_SHARE * self.loss) {
            stop(if after - before == 1 { Ending::Found } else { Ending::Broken })
        } else if steps.len() >= MOST_COMPARISONS {
            Step::Stop(Finding {
                ending: Ending::Gradual,
                suspects: 1..=slow.len() - 1,
                confidence: 1.0,
            })
        } else if self.broken[next] {
            stop(Ending::Broken)
        } else {
            Step::Measure(next)
        }
    }

    /// What is known when there is no time for another measurement.
    pub fn give_up(&self) -> Finding {
        let (slow, tail) = (self.chances_slow(), (1.0 - RANGE_CHANCE) / 2.0);
        let first = slow.partition_point(|chance| *chance <= tail);
        let last = slow.partition_point(|chance| *chance < 1.0 - tail);
        let confidence = slow[last] - slow[first - 1];
        Finding { ending: Ending::OutOfBudget, suspects: first..=last, confidence }
    }

    /// For each revision, the chance that it is the culprit or comes after it.
    pub fn chances_slow(&self) -> Vec<f64> {
        let costs = self.measured.iter().map(|(_, cost)| *cost).collect_vec();
        let by_revision = self.measured.iter().copied().into_group_map();
        let (revisions, values): (Vec<usize>, Vec<Vec<f64>>) =
            by_revision.into_iter().sorted_by_key(|(at, _)| *at).unzip();
        // For each gap between measured revisions, and each noise: the evidence for a step there.
        let mut gaps = vec![Vec::new(); revisions.len() - 1];
        for lattice in Lattice::all(&costs) {
            let fits = values.iter().map(|costs| lattice.fit(costs)).collect_vec();
            let before = running_evidence(&lattice, fits.iter());
            let after = running_evidence(&lattice, fits.iter().rev());
            for ((gap, before), after) in
                gaps.iter_mut().zip(before).zip(after.iter().rev().skip(1))
            {
                gap.push(lattice.ln_prior + before + after);
            }
        }
        let ln_chances = (revisions.iter().tuple_windows().zip(&gaps))
            .flat_map(|((from, to), gap)| std::iter::repeat_n(ln_sum(gap), to - from))
            .collect_vec();
        let total = ln_sum(&ln_chances);
        let running = ln_chances.iter().scan(0.0, |sum, ln| {
            *sum += (ln - total).exp();
            Some(sum.min(1.0))
        });
        [0.0].into_iter().chain(running).collect()
    }

    fn most_telling(&self, slow: &[f64]) -> usize {
        let broken = self.broken.iter().positions(|broken| *broken).collect_vec();
        let worth = |&at: &usize| {
            let distance = broken.iter().map(|other| at.abs_diff(*other) as f64).reduce(f64::min);
            slow[at].min(1.0 - slow[at]) * distance.map_or(1.0, |far| far / (far + BROKEN_RUN))
        };
        let between = (1..slow.len() - 1).filter(|at| !self.broken[*at]);
        between.max_by(|a, b| worth(a).total_cmp(&worth(b))).expect("doubt lies between revisions")
    }

    /// By how much `after` was slower, each time that the two were measured in a row.
    fn steps(&self, before: usize, after: usize) -> Vec<f64> {
        let step = |(a, b): (&(usize, f64), &(usize, f64))| match (a.0, b.0) {
            order if order == (before, after) => Some(b.1 - a.1),
            order if order == (after, before) => Some(a.1 - b.1),
            _ => None,
        };
        self.measured.iter().tuple_windows().filter_map(step).collect()
    }
}

/// The evidence that the first fit, the first two, and so on share one level.
fn running_evidence<'a>(lattice: &Lattice, fits: impl Iterator<Item = &'a Vec<f64>>) -> Vec<f64> {
    let evidence = fits.scan(Vec::new(), |sum, fit| {
        sum.resize(fit.len(), 0.0);
        sum.iter_mut().zip(fit).for_each(|(sum, ln)| *sum += ln);
        Some(lattice.evidence(sum))
    });
    evidence.collect()
}
