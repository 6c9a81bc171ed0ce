//! Weighs "these configs changed by so much, from that run on" over all scopes, sizes and runs,
//! against each other and against "nothing changed".

use itertools::{Itertools, izip};

use super::WINDOW;
use super::change::Change;
use super::witness::{Testimony, Witness};
use crate::stats::scopes::Scope;

/// The chance in each run that a lasting change strikes some group of a sweep's configs.
const GROUP_RATE: f64 = 0.06;
/// The same for each config alone.
const LONE_RATE: f64 = 0.008;
/// The chances that a config in a changed group is spared, or is changed by some other size.
const SPARED: f64 = 0.01;
const OTHERWISE: f64 = 0.03;
/// Changes that pass by themselves, for each one that lasts.
const PASSING: f64 = 0.35;
/// The chance that a passing change shows in one more engine start.
const LINGERS: f64 = 0.01;
/// A slowdown leaves TTFT alone, or moves it about as much, or several times as much as queues grow.
const ECHO_GAINS: [f64; 2] = [1.0, 3.5];
const ECHO_CHANCE: f64 = 0.25;
/// TTFT also moves by itself, so it can multiply the odds for a config and a group by no more.
const LONE_ECHO: f64 = 10.0;
const GROUP_ECHO: f64 = 300.0;
/// The chance that a config's TTFT does not follow its group's.
const ECHO_SPARED: f64 = 0.1;
/// Between the TTFT of two configs in one run.
const ECHO_CORRELATION: f64 = 0.15;
/// Hypotheses this far behind the best, in logarithms, are not worked out.
const HOPELESS: f64 = 10.0;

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
    /// One for each config of the sweep.
    pub witnesses: &'a [Option<Witness>],
    /// Those of TTFT, where the metric is a speed.
    pub echoes: Option<&'a [Option<Witness>]>,
    pub changes: &'a [Change],
    pub scopes: &'a [Scope],
    /// Multiplies the rates of lasting change.
    pub readiness: f64,
    /// How many runs a level must rest on for one config's change to count by itself.
    pub lone_support: usize,
    /// Whether a group's change may pass by itself.
    pub may_pass: bool,
}

/// One config's evidence for one change.
struct Evidence {
    testimony: Testimony,
    /// The chance that it is the config's own and lasts, where no group takes the config in.
    alone: f64,
    /// The likelihood of being in a group that had it, over that of being outside, in logarithms.
    support: f64,
    /// The same from TTFT, for each of [`ECHO_GAINS`].
    echo_support: [f64; 2],
    /// The chances, inside the group, that the config changed by this size, and by any other.
    same: f64,
    other: f64,
}

/// The chance that a config is in a group that had a change: at all, and for good.
#[derive(Clone, Copy, Default)]
struct GroupChance {
    at_all: f64,
    lasting: f64,
}

impl Hearing<'_> {
    pub fn weigh(&self) -> Vec<Beliefs> {
        let places = 0..self.witnesses.len();
        let evidence = places.map(|place| self.evidence(place).unwrap_or_default()).collect_vec();
        let groups = self.group_chances(&evidence);
        evidence
            .iter()
            .zip(groups)
            .map(|(evidence, groups)| self.beliefs(evidence, &groups))
            .collect()
    }

    /// For each change.
    fn evidence(&self, place: usize) -> Option<Vec<Evidence>> {
        let witness = self.witnesses[place].as_ref()?;
        let echo = self.echoes.and_then(|echoes| echoes[place].as_ref());
        let mut echoes = echo.map(|echo| ECHO_GAINS.map(|gain| echo.testify(self.changes, gain)));
        let mut any_size = [[[0.0; 2]; WINDOW]; WINDOW];
        let lone_rate =
            if witness.support < self.lone_support { 0.0 } else { LONE_RATE * self.readiness };
        let mut outside = 1.0;
        let mut evidence = Vec::with_capacity(self.changes.len());
        for (change, testimony) in self.changes.iter().zip(witness.testify(self.changes, 1.0)) {
            let echoes = echoes.as_mut().map_or([1.0; 2], |echoes| {
                echoes.each_mut().map(|echo| echo.next().map_or(1.0, |testimony| testimony.ratio))
            });
            let weight = change.prior * testimony.ratio;
            any_size[change.first][change.last][usize::from(change.size > 0.0)] += weight;
            let alone = lone_rate * change.lasting * weight * echo_odds(echoes, LONE_ECHO);
            // However far off, one config seen once is as likely a spike as not.
            outside += if witness.starts(change) < 2 { 2.0 * alone } else { alone };
            let echo_support = echoes.map(|ratio| (ECHO_SPARED + (1.0 - ECHO_SPARED) * ratio).ln());
            evidence.push(Evidence {
                testimony,
                alone,
                support: 0.0,
                echo_support,
                same: 0.0,
                other: 0.0,
            });
        }
        for (change, evidence) in self.changes.iter().zip(&mut evidence) {
            let same = (1.0 - SPARED - OTHERWISE) * evidence.testimony.ratio;
            let other =
                OTHERWISE * any_size[change.first][change.last][usize::from(change.size > 0.0)];
            let inside = same + other + SPARED * outside;
            evidence.alone /= outside;
            evidence.support = (inside / outside).ln();
            (evidence.same, evidence.other) = (same / inside, other / inside);
        }
        Some(evidence)
    }

    /// For each config and change.
    fn group_chances(&self, evidence: &[Vec<Evidence>]) -> Vec<Vec<GroupChance>> {
        let groups = self.scopes.iter().filter_map(|scope| {
            let members =
                scope.members.iter().copied().filter(|&place| !evidence[place].is_empty());
            let members = members.collect_vec();
            let mut support = vec![0.0; self.changes.len()];
            for &place in &members {
                support.iter_mut().zip(&evidence[place]).for_each(|(sum, one)| *sum += one.support);
            }
            (members.len() > 1).then_some((scope.prior, members, support))
        });
        let groups = groups.collect_vec();
        let best = groups.iter().flat_map(|(_, _, support)| support).copied().fold(0.0, f64::max);
        let passing = self.changes.iter().map(|change| self.passing(change)).collect_vec();

        let mut total = (-best).exp();
        let mut chances = vec![vec![GroupChance::default(); self.changes.len()]; evidence.len()];
        for (prior, members, support) in &groups {
            for (index, (change, support, passing)) in
                izip!(self.changes, support, &passing).enumerate()
            {
                if *support < (best - HOPELESS).max(-2.0) {
                    continue;
                }
                let [passing_echo, echo] =
                    self.group_echo(members.iter().map(|&place| &evidence[place][index]));
                let weight = GROUP_RATE * prior * change.prior * (support - best).exp();
                let lasting = weight * self.readiness * change.lasting * echo;
                let at_all = lasting + weight * passing * passing_echo;
                total += at_all;
                for &place in members {
                    chances[place][index].at_all += at_all;
                    chances[place][index].lasting += lasting;
                }
            }
        }
        for chance in chances.iter_mut().flatten() {
            *chance =
                GroupChance { at_all: chance.at_all / total, lasting: chance.lasting / total };
        }
        chances
    }

    /// The weight of a group's change being one that passes.
    fn passing(&self, change: &Change) -> f64 {
        if !self.may_pass && change.lasting > 0.0 {
            return 0.0;
        }
        let starts = self.witnesses.iter().flatten().map(|witness| witness.starts(change));
        PASSING * LINGERS.powi(starts.fold(1, i32::max) - 1)
    }

    /// For a change that passes, and for one that lasts. A disturbed machine slows TTFT along with
    /// all else, but not by far more.
    fn group_echo<'a>(&self, members: impl ExactSizeIterator<Item = &'a Evidence>) -> [f64; 2] {
        // Configs that move together in any case count as fewer witnesses.
        let discount = 1.0 + (members.len() - 1) as f64 * ECHO_CORRELATION;
        let support = members
            .fold([0.0; 2], |[a, b], one| [a + one.echo_support[0], b + one.echo_support[1]]);
        let [as_much, more] = support.map(|support| (support / discount).exp());
        [[as_much, 1.0], [as_much, more]].map(|ratios| echo_odds(ratios, GROUP_ECHO))
    }

    fn beliefs(&self, evidence: &[Evidence], groups: &[GroupChance]) -> Beliefs {
        let taken_in =
            evidence.iter().zip(groups).map(|(one, group)| group.at_all * (one.same + one.other));
        let left_out = (1.0 - taken_in.sum::<f64>()).max(0.0);
        let belief = |sign: f64| {
            let mut by_onset = [0.0; WINDOW];
            let (mut sized, mut size) = (f64::MIN_POSITIVE, 0.0);
            for (change, one, group) in izip!(self.changes, evidence, groups) {
                if change.size * sign > 0.0 {
                    by_onset[change.first] +=
                        left_out * one.alone + group.lasting * (one.same + one.other);
                    // Where the config changed by another size than its group, only it can say which.
                    let weight = one.alone * left_out.max(SPARED) + group.lasting * one.same;
                    (sized, size) = (sized + weight, size + weight * sign * one.testimony.loss);
                }
            }
            let onset =
                by_onset.iter().copied().position_min_by(|a, b| b.total_cmp(a)).unwrap_or(0);
            Belief { chance: by_onset.iter().sum::<f64>().min(1.0), size: size / sized, onset }
        };
        Beliefs { worse: belief(1.0), better: belief(-1.0) }
    }
}

/// What TTFT does to the odds of a change, given its likelihood ratio for each of [`ECHO_GAINS`].
fn echo_odds([as_much, more]: [f64; 2], most: f64) -> f64 {
    (1.0 - 2.0 * ECHO_CHANCE + ECHO_CHANCE * (as_much + more)).min(most)
}
