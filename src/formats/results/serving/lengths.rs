//! Raw results of ATOM and vLLM do not state their lengths, but their token counts show when they
//! are not all of one shape.

use anyhow::{Result, bail};
use itertools::Itertools;

use crate::formats::results::{Batch, with};
use crate::model::{Value, dimension};

/// Means of one shape lie closer than this, even over a few random prompts.
const SAME_SHAPE: f64 = 1.4;

const LENGTHS: [&str; 2] = [dimension::ISL, dimension::OSL];

/// The least mean of each group of like means, in order.
fn groups<'a>(batches: impl IntoIterator<Item = &'a Batch>, length: usize) -> Vec<f64> {
    let measured =
        batches.into_iter().filter(|it| !it.results[0].outcome.measurements().is_empty());
    let means = measured.filter_map(|batch| Some(batch.mean_lengths?[length]));
    let mut groups = means.sorted_by(f64::total_cmp).collect_vec();
    groups.dedup_by(|mean, least| *mean <= *least * SAME_SHAPE);
    groups
}

/// One `--isl` or `--osl` must not cover results of several shapes.
pub fn check_given(batches: &[Batch]) -> Result<()> {
    for (length, name) in LENGTHS.into_iter().enumerate() {
        let given = batches.iter().filter(|batch| batch.results[0].config.get(name).is_some());
        if let [shortest, .., longest] = groups(given, length)[..] {
            bail!(
                "one --{name} cannot fit all of these results: some average {shortest:.0} tokens and \
                 some {longest:.0}; read each shape apart"
            );
        }
    }
    Ok(())
}

/// Gives results of several unstated shapes a rough length, such as `~922`, to keep them apart.
pub fn state_roughly(mut batches: Vec<&mut Batch>) {
    for (length, name) in LENGTHS.into_iter().enumerate() {
        let groups = groups(batches.iter().map(|batch| &**batch), length);
        for batch in
            batches.iter_mut().filter(|batch| groups.len() > 1 && batch.lacks.contains(&name))
        {
            let Some(mean) = batch.mean_lengths.map(|means| means[length]) else { continue };
            let least = groups.iter().rfind(|least| **least <= mean).unwrap_or(&groups[0]);
            let config = &mut batch.results[0].config;
            *config = with(config, name, Value::Text(format!("~{least:.0}")));
        }
    }
}
