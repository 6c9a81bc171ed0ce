//! llama.cpp's `llama-bench`, in each of its outputs.

pub mod markdown;
pub mod records;
pub mod settings;

use super::outcome;
use crate::model::{Metric, Outcome, Spread};

/// What llama-bench does without `-r`. Only JSON tells the true number.
const USUAL_REPEATS: u32 = 5;

fn speed(mean: f64, deviation: f64, repeats: u32) -> Outcome {
    let mut outcome = outcome::of([(Metric::TokensPerSecond, mean)].into());
    if let Outcome::Measured(measurements) = &mut outcome {
        let spread = Spread { relative_sd: deviation / mean, repeats };
        measurements[0].spread = (repeats > 1).then_some(spread);
    }
    outcome
}
