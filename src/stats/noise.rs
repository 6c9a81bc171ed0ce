//! What measurements of an unchanged config look like: a narrow normal core, and spikes that are
//! mostly slow.

use std::f64::consts::{PI, TAU};

use crate::model::Sensitivity;

/// The share of measurements outside the core, until a config's history tells its own.
pub(super) const SPIKE_RATE: f64 = 0.08;
/// A typical spike, in standard deviations of the core.
pub(super) const SPIKE_WIDTH: f64 = 3.0;
/// A machine is far more easily disturbed than hurried.
const SLOW_SHARE: f64 = 0.85;

/// On the scale of losses.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Noise {
    /// The standard deviation of the core.
    pub scale: f64,
    pub spike_rate: f64,
}

impl Noise {
    /// With the usual share of spikes.
    pub fn new(scale: f64) -> Self {
        Self { scale, spike_rate: SPIKE_RATE }
    }

    /// How likely a measurement is to lie `residual` worse than the true level.
    pub fn density(self, residual: f64) -> f64 {
        self.core(residual) + self.spike(residual)
    }

    pub(super) fn core(self, residual: f64) -> f64 {
        let z = residual / self.scale;
        (1.0 - self.spike_rate) * (-0.5 * z * z).exp() / (self.scale * TAU.sqrt())
    }

    /// A lopsided Cauchy distribution, so that no single measurement is ever proof.
    pub(super) fn spike(self, residual: f64) -> f64 {
        let width = SPIKE_WIDTH * self.scale;
        let side = if residual > 0.0 { SLOW_SHARE } else { 1.0 - SLOW_SHARE };
        self.spike_rate * 2.0 * side * width / (PI * (width * width + residual * residual))
    }
}

/// How sure of a real change one must be to list it.
pub fn listing_chance(sensitivity: Sensitivity) -> f64 {
    match sensitivity {
        Sensitivity::Low => 0.98,
        Sensitivity::Normal => 0.9,
        Sensitivity::High => 0.7,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_density_sums_to_one() {
        let step = 1e-4;
        let density = |at: i32| Noise::new(0.01).density(f64::from(at) * step);
        let total: f64 = (-50_000..50_000).map(|at| step * density(at)).sum();
        assert!((total - 1.0).abs() < 0.002, "{total}");
    }
}
