//! The last few results of each config, as a sparkline.

use std::collections::HashMap;

use itertools::Itertools;

use crate::model::{Config, Metric};
use crate::stats::{JudgedConfig, JudgedRun};

const LENGTH: usize = 12;
/// The bars span at least this share of the level, so that a quiet config looks flat.
const LEAST_SPAN: f64 = 0.12;
const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

/// The default knows no results, and tables drawn with it have no sparklines.
#[derive(Default)]
pub struct Recent<'a> {
    newest_first: HashMap<&'a Config, Vec<&'a JudgedConfig>>,
}

impl<'a> Recent<'a> {
    /// A config that none of this many runs has is not recent.
    pub const RUNS_SEARCHED: usize = 100;

    /// `runs` are oldest first, and end with the run that is reported on.
    pub fn of(testbed: &str, runs: impl DoubleEndedIterator<Item = &'a JudgedRun>) -> Self {
        let mut recent = Self::default();
        let runs = runs.rev().filter(|run| run.info.testbed == testbed).take(Self::RUNS_SEARCHED);
        for judged in runs.flat_map(|run| &run.configs) {
            let results = recent.newest_first.entry(&judged.config).or_default();
            if results.len() < LENGTH {
                results.push(judged);
            }
        }
        recent
    }

    /// Oldest first, with `×` for a run that gave no number. One result makes no line.
    pub fn sparkline(&self, config: &Config, metric: Metric) -> Option<String> {
        let results = self.newest_first.get(config).filter(|results| results.len() > 1)?;
        let values = results.iter().rev().map(|judged| Some(judged.metrics.get(&metric)?.value));
        sparkline(&values.collect_vec())
    }
}

fn sparkline(values: &[Option<f64>]) -> Option<String> {
    let (low, high) = values.iter().flatten().minmax().into_option()?;
    let middle = low.midpoint(*high);
    let span = (high - low).max(middle.abs() * LEAST_SPAN);
    let bar = |value: f64| BARS[(((value - middle) / span * 7.0 + 4.0) as usize).min(7)];
    Some(values.iter().map(|value| value.map_or('×', bar)).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_shows_and_noise_does_not() {
        assert_eq!(sparkline(&[Some(100.0), Some(101.0), None, Some(50.0)]).unwrap(), "██×▁");
        assert_eq!(sparkline(&[100.0, 100.5, 99.6].map(Some)).unwrap(), "▄▅▄");
    }
}
