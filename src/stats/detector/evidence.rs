//! Weighs "these configs changed by so much, from that run on" over all scopes, sizes and runs,
//! against each other and against "nothing changed".

use itertools::{Itertools, iproduct};

use super::witness::{Change, Testimony, Witness};
use crate::stats::scopes::Scopes;

/// The chance in each run that a lasting change strikes some group of a sweep's configs.
const GROUP_RATE: f64 = 0.05;
/// The same for each config alone.
const LONE_RATE: f64 = 0.006;
/// Sizes are tried from the smallest up, each this much larger than the last.
const SMALLEST: f64 = 0.0125;
const SIZE_STEP: f64 = 1.5;
const SIZES: i32 = 16;
/// The middle of the sizes that changes have, and their spread in logarithms.
const USUAL_SIZE: f64 = 0.05;
const SIZE_SPREAD: f64 = 1.0;
/// The chances that a config in a changed group is spared, or is changed by some other size.
const SPARED: f64 = 0.02;
const OTHERWISE: f64 = 0.03;
/// Group changes that pass by themselves, for each one that lasts.
const PASSING: f64 = 2.0;
/// The chance that a passing change shows in one more engine start.
const LINGERS: f64 = 0.03;
/// Passing changes of a whole sweep thin out above this size, those of a part of it later.
const UNMISTAKABLE: f64 = 0.04;
/// It takes this many configs to make a loss unmistakable.
const CROWD: usize = 3;

/// That a config's level has moved one way, and stays so.
#[derive(Clone, Copy, Debug, Default)]
pub struct Belief {
    pub chance: f64,
    /// How far, if so. Positive.
    pub size: f64,
    /// The likeliest first run, as a place in the window.
    pub onset: usize,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Beliefs {
    pub worse: Belief,
    pub better: Belief,
}

pub struct Hearing<'a> {
    /// One for each config that the scopes were made from.
    pub witnesses: &'a [Option<Witness>],
    pub runs: usize,
    pub scopes: &'a Scopes,
    /// One for each scope.
    pub correlations: &'a [f64],
    /// Multiplies the rates of change.
    pub readiness: f64,
}

/// One config's evidence for each change, were the change its group's.
struct Account {
    testimonies: Vec<Testimony>,
    /// The posterior chance of each change as the config's own, where no group takes it in.
    alone: Vec<f64>,
    /// The likelihood of being in the group over that of being outside, in logarithms.
    support: Vec<f64>,
    /// The chances, inside the group, that it changed by the group's size, and by any other.
    shares: Vec<(f64, f64)>,
}

impl Hearing<'_> {
    pub fn weigh(&self) -> Vec<Beliefs> {
        let (changes, priors): (Vec<Change>, Vec<f64>) = self.changes().unzip();
        let account = |witness| self.account(witness, &changes, &priors);
        let accounts = self.witnesses.iter().map(|one| one.as_ref().map(account)).collect_vec();
        let groups = self.group_chances(&accounts, &changes, &priors);
        let beliefs = |(account, groups): (&Option<Account>, Vec<(f64, f64)>)| {
            account.as_ref().map(|one| self.beliefs(one, &groups, &changes)).unwrap_or_default()
        };
        accounts.iter().zip(groups).map(beliefs).collect()
    }

    /// With the prior of each size. Sizes far beyond every residual are left out.
    fn changes(&self) -> impl Iterator<Item = (Change, f64)> {
        let residuals = self.witnesses.iter().flatten().flat_map(Witness::residuals);
        let (least, most) = residuals.minmax().into_option().unwrap_or_default();
        let sizes = (0..SIZES).map(|step| SMALLEST * SIZE_STEP.powi(step));
        let weight =
            |size: f64| (1.0 + ((size / USUAL_SIZE).ln() / SIZE_SPREAD).powi(2) / 3.0).powi(-2);
        let total: f64 = sizes.clone().map(weight).sum();
        let runs = self.runs;
        let spans = (0..runs).flat_map(move |first| (first..runs).map(move |last| (first, last)));
        let sizes = iproduct!(sizes, [1.0, -1.0])
            .filter(move |(size, sign)| {
                (least..=most).contains(&(sign * size / 2.0))
                    || *size < 2.0 * if *sign > 0.0 { most } else { -least }
            })
            .map(move |(size, sign)| (sign * size, weight(size) / total));
        iproduct!(sizes, spans)
            .map(|((size, prior), (first, last))| (Change { size, first, last }, prior))
    }

    fn is_ongoing(&self, change: &Change) -> bool {
        change.last + 1 == self.runs
    }

    fn account(&self, witness: &Witness, changes: &[Change], priors: &[f64]) -> Account {
        let testimonies = witness.testify(changes);
        let weighted = testimonies.iter().zip(priors).map(|(one, prior)| one.ratio * prior);
        let mut any_size = vec![0.0; 2 * self.runs * self.runs];
        let kind = |change: &Change| {
            2 * (change.first * self.runs + change.last) + usize::from(change.size > 0.0)
        };
        let mut alone = Vec::with_capacity(changes.len());
        for (change, weighted) in changes.iter().zip(weighted) {
            any_size[kind(change)] += weighted;
            let rate = if self.is_ongoing(change) { LONE_RATE * self.readiness } else { 0.0 };
            alone.push(rate * weighted);
        }
        let outside = 1.0 + alone.iter().sum::<f64>();
        alone.iter_mut().for_each(|chance| *chance /= outside);
        let (support, shares) = changes
            .iter()
            .zip(&testimonies)
            .map(|(change, testimony)| {
                let same = (1.0 - SPARED - OTHERWISE) * testimony.ratio;
                let other = OTHERWISE * any_size[kind(change)];
                let inside = same + other + SPARED * outside;
                ((inside / outside).ln(), (same / inside, other / inside))
            })
            .unzip();
        Account { testimonies, alone, support, shares }
    }

    /// For each config and change, the posterior chance that a group of the config's had it: at all,
    /// and for good.
    fn group_chances(
        &self,
        accounts: &[Option<Account>],
        changes: &[Change],
        priors: &[f64],
    ) -> Vec<Vec<(f64, f64)>> {
        let present = accounts.iter().flatten().count() as f64;
        let starts = |change: &Change| {
            self.witnesses
                .iter()
                .flatten()
                .map(|witness| witness.starts(*change))
                .max()
                .unwrap_or(0)
        };
        let lingering =
            changes.iter().map(|change| LINGERS.powi((starts(change) - 1).max(0))).collect_vec();
        let logs = self.scopes.0.iter().zip(self.correlations).map(|(scope, correlation)| {
            let mut logs = vec![0.0; changes.len()];
            let mut count = 0;
            for account in scope.members.iter().filter_map(|&place| accounts[place].as_ref()) {
                logs.iter_mut().zip(&account.support).for_each(|(log, support)| *log += support);
                count += 1;
            }
            // Configs that move together in any case count as fewer witnesses.
            let design_effect = 1.0 + (count.max(1) - 1) as f64 * correlation;
            logs.iter_mut().for_each(|log| *log /= design_effect);
            (logs, count)
        });
        let logs = logs.collect_vec();
        let top = logs.iter().flat_map(|(logs, _)| logs).fold(0.0, |top: f64, log| top.max(*log));

        let mut total = (-top).exp();
        let mut chances = vec![vec![(0.0, 0.0); changes.len()]; accounts.len()];
        for (scope, (logs, count)) in
            self.scopes.0.iter().zip(logs).filter(|(_, (_, count))| *count > 1)
        {
            let breadth = if count < CROWD { 0.0 } else { (count as f64 / present).powi(2) };
            for (index, change) in
                changes.iter().enumerate().filter(|(index, _)| logs[*index] > top - 20.0)
            {
                let thinning = 1.0 + (breadth * change.size / UNMISTAKABLE).powi(3);
                let passing = PASSING * lingering[index] / thinning;
                let lasting = if self.is_ongoing(change) { self.readiness } else { 0.0 };
                let weight = GROUP_RATE * scope.prior * priors[index] * (logs[index] - top).exp();
                total += weight * (passing + lasting);
                for &place in &scope.members {
                    chances[place][index].0 += weight * (passing + lasting);
                    chances[place][index].1 += weight * lasting;
                }
            }
        }
        for (at_all, lasting) in chances.iter_mut().flatten() {
            (*at_all, *lasting) = (*at_all / total, *lasting / total);
        }
        chances
    }

    fn beliefs(&self, account: &Account, groups: &[(f64, f64)], changes: &[Change]) -> Beliefs {
        let taken_in: f64 = groups
            .iter()
            .zip(&account.shares)
            .map(|((at_all, _), (same, other))| at_all * (same + other))
            .sum();
        let belief = |sign: f64| {
            let mut by_onset = vec![0.0; self.runs];
            let (mut sized, mut size) = (f64::MIN_POSITIVE, 0.0);
            for (index, change) in changes.iter().enumerate() {
                if change.size * sign > 0.0 && self.is_ongoing(change) {
                    let ((_, lasting), (same, other)) = (groups[index], account.shares[index]);
                    let alone = (1.0 - taken_in).max(0.0) * account.alone[index];
                    by_onset[change.first] += alone + lasting * (same + other);
                    let weight = alone + lasting * same + 1e-3 * account.alone[index];
                    sized += weight;
                    size += weight * sign * account.testimonies[index].loss;
                }
            }
            let onset = by_onset.iter().copied().position_max_by(f64::total_cmp).unwrap_or(0);
            Belief { chance: by_onset.iter().sum::<f64>().min(1.0), size: size / sized, onset }
        };
        Beliefs { worse: belief(1.0), better: belief(-1.0) }
    }
}
