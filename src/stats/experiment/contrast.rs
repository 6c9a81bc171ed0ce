//! How much slower one side's measurements are than the other's.
//!
//! The odds are Bayes factors in which the common level and the scale of the noise have flat priors
//! (the scale in logs). Where nothing changed, such odds ever reach K with a chance of about 1/K at
//! most, however often one looks: Ville's inequality, as used in Grünwald, de Heide and Koolen,
//! "Safe Testing".

use itertools::Itertools;

use super::lattice::{Lattice, ln_sum};
use crate::stats::robust::median;

/// Half of all real changes exceed the smallest effect by less than this.
const TYPICAL_CHANGE: f64 = 0.1;
/// Losses are tried this far apart near the likeliest one, and ever farther apart away from it.
const FINEST_STEP: f64 = 0.0002;
const STEP_GROWTH: f64 = 0.05;
const STEPS_EACH_WAY: i32 = 170;
/// An interval holds every loss that is no less than this share as likely as the average loss.
const INTERVAL_RISK: f64 = 0.05;
/// A noise that is this many e-folds less likely than the best has no bearing on any answer.
const NEGLIGIBLE: f64 = 30.0;

/// On the scale of losses.
#[derive(Clone, Copy, Debug)]
pub struct Contrast {
    pub loss: f64,
    /// Holds the true loss at every look, 95 times in 100.
    pub interval: (f64, f64),
    pub noise: f64,
    /// How many times likelier the values are after a loss that matters than after no such change.
    pub odds_worse: f64,
    pub odds_better: f64,
}

/// The likelihood of each loss under one noise.
struct Curve {
    scale: f64,
    step: f64,
    ln_weight: f64,
    /// For losses of whole steps, with no loss in the middle. They sum to one.
    shares: Vec<f64>,
}

impl Contrast {
    /// `None` unless both sides have a value.
    pub fn of(base: &[f64], head: &[f64], min_effect: f64) -> Option<Self> {
        let guess = median(head.iter().copied())? - median(base.iter().copied())?;
        let curves = Curve::all(base, head);
        let likelihood = |loss: f64| curves.iter().map(|curve| curve.at(loss)).sum::<f64>();
        let losses = (-STEPS_EACH_WAY..=STEPS_EACH_WAY)
            .map(|at| guess + FINEST_STEP / STEP_GROWTH * (STEP_GROWTH * f64::from(at)).sinh())
            .map(|loss| (loss, likelihood(loss)))
            .collect_vec();
        // The mean likelihood under a prior, which is given as the chance of a loss below its argument.
        let under = |below: &dyn Fn(f64) -> f64| -> f64 {
            let cells = losses.iter().tuple_windows();
            cells.map(|(a, b)| (below(b.0) - below(a.0)) * a.1.midpoint(b.1)).sum()
        };
        let min_effect = min_effect.clamp(FINEST_STEP, 10.0);
        let beyond = |loss: f64| TYPICAL_CHANGE / (TYPICAL_CHANGE + (loss - min_effect).max(0.0));
        let (worse, better) = (under(&|loss| -beyond(loss)), under(&|loss| beyond(-loss)));
        let slight = under(&|loss| (loss / min_effect).clamp(-1.0, 1.0) / 2.0);
        let same = likelihood(0.0).midpoint(slight).max(f64::MIN_POSITIVE);

        let floor = INTERVAL_RISK * same.midpoint(worse.midpoint(better));
        let likely = losses.iter().filter(|(_, likelihood)| *likelihood >= floor);
        let interval = likely.map(|(loss, _)| *loss).minmax().into_option()?;
        let (loss, _) = *losses.iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
        let ln_noise = curves.iter().map(|curve| curve.ln_weight.exp() * curve.scale.ln());
        Some(Self {
            loss,
            interval,
            noise: ln_noise.sum::<f64>().exp(),
            odds_worse: worse / same,
            odds_better: better / same,
        })
    }
}

impl Curve {
    /// Their weights sum to one.
    fn all(base: &[f64], head: &[f64]) -> Vec<Self> {
        let fits = Lattice::all(&[base, head].concat()).map(|lattice| {
            let sides = [base, head].map(|costs| lattice.fit(costs));
            let evidence: f64 = sides.iter().map(|fit| lattice.evidence(fit)).sum();
            (lattice.ln_prior + evidence, lattice, sides)
        });
        let fits = fits.collect_vec();
        let total = ln_sum(&fits.iter().map(|fit| fit.0).collect_vec());
        let likely = fits.into_iter().filter(|fit| fit.0 > total - NEGLIGIBLE);
        let curve = |(ln_weight, lattice, sides): (f64, Lattice, [Vec<f64>; 2])| {
            let [base, head] = sides.map(|fit| {
                let total = ln_sum(&fit);
                fit.into_iter().map(|ln| (ln - total).exp()).collect_vec()
            });
            let mut shares = vec![0.0; 2 * base.len() - 1];
            for (offset, base) in base.iter().rev().enumerate() {
                shares[offset..].iter_mut().zip(&head).for_each(|(sum, head)| *sum += base * head);
            }
            Self {
                scale: lattice.noise.scale,
                step: lattice.step,
                ln_weight: ln_weight - total,
                shares,
            }
        };
        likely.map(curve).collect()
    }

    fn at(&self, loss: f64) -> f64 {
        let place = loss / self.step + (self.shares.len() / 2) as f64;
        let below = place as usize;
        match self.shares.get(below..below.saturating_add(2)) {
            Some([low, high]) if place >= 0.0 => {
                (low + (high - low) * place.fract()) * self.ln_weight.exp() / self.step
            }
            _ => 0.0,
        }
    }
}
