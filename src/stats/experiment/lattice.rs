//! The noises that some measurements may have, and for each the levels that they may lie about.

use itertools::Itertools;

use crate::stats::noise::Noise;

/// The narrowest noise of ATOM's nightlies on MI355X. A few values that agree better prove no less.
const LEAST_SCALE: f64 = 0.004;
/// Scales are evenly spaced in logs and equally likely, so that a quiet GPU and a crowded CPU are
/// judged by the same rule.
const SCALE_FACTOR: f64 = 1.6;
const SCALES: i32 = 13;
/// Spike rates with their prior chances: most configs, and those that are slow every third start.
const SPIKE_RATES: [(f64, f64); 2] = [(0.05, 0.7), (0.3, 0.3)];
/// A noise this many times narrower than the values' range is left out, to bound the work. That
/// only errs towards doubt.
const MOST_SCALES_IN_RANGE: f64 = 150.0;
/// How far levels reach beyond the values, in scales.
const MARGIN: f64 = 8.0;

/// One noise, and evenly spaced levels that are all equally likely beforehand.
pub struct Lattice {
    pub noise: Noise,
    pub step: f64,
    pub ln_prior: f64,
    first: f64,
    len: usize,
}

impl Lattice {
    /// `costs` must not be empty.
    pub fn all(costs: &[f64]) -> impl Iterator<Item = Self> + use<> {
        let (&low, &high) = costs.iter().minmax().into_option().expect("something was measured");
        // Levels are known more closely the more values there are.
        let steps_per_scale = (costs.len() as f64).sqrt().clamp(2.0, 5.0);
        let least = LEAST_SCALE.max((high - low) / MOST_SCALES_IN_RANGE);
        let scales = (0..SCALES).map(move |at| least * SCALE_FACTOR.powi(at));
        scales.cartesian_product(SPIKE_RATES).map(move |(scale, (spike_rate, prior))| {
            let step = scale / steps_per_scale;
            Self {
                noise: Noise { scale, spike_rate },
                step,
                ln_prior: prior.ln(),
                first: low - MARGIN * scale,
                len: ((high - low + 2.0 * MARGIN * scale) / step) as usize + 1,
            }
        })
    }

    /// The log-likelihood of each level.
    pub fn fit(&self, costs: &[f64]) -> Vec<f64> {
        let ln_likelihood = |at: usize| {
            let level = self.first + at as f64 * self.step;
            let density = |cost: &f64| self.noise.density(cost - level);
            // A product of this few stays within a float's range, and spares most of the logarithms.
            costs.chunks(16).map(|costs| costs.iter().map(density).product::<f64>().ln()).sum()
        };
        (0..self.len).map(ln_likelihood).collect()
    }

    /// The log-likelihood of what was fitted, whatever its level.
    pub fn evidence(&self, fit: &[f64]) -> f64 {
        ln_sum(fit) + self.step.ln()
    }
}

/// The log of the sum of numbers that are given as logs.
pub fn ln_sum(lns: &[f64]) -> f64 {
    let most = lns.iter().copied().fold(f64::MIN, f64::max);
    most + lns.iter().map(|ln| (ln - most).exp()).sum::<f64>().ln()
}
