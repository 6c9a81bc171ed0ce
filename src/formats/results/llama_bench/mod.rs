//! llama.cpp's `llama-bench`, in each of its outputs.

pub mod markdown;
pub mod records;
pub mod settings;

use itertools::Itertools;

use super::{Batch, outcome, with};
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

/// Two model files can have one description. Where `details`, one for each result, differ within a
/// config, they become the dimension `name`, or the two would pass for repeats.
fn tell_apart(batches: &mut [Batch], name: &str, details: &[String]) {
    let configs = || batches.iter().flat_map(|batch| &batch.results).map(|result| &result.config);
    if configs().zip(details).unique().count() == configs().unique().count() {
        return;
    }
    for (result, detail) in batches.iter_mut().flat_map(|batch| &mut batch.results).zip(details) {
        result.config = with(&result.config, name, detail.as_str().into());
    }
}
