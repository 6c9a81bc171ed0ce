//! Which results a store still lacks, so that a file can be read again after it has grown.

use std::collections::HashMap;

use super::Remarks;

use super::reading::LONGEST_RUN;
use crate::model::{Config, ConfigResult, Measurement, Outcome, Run, RunInfo};

/// What is stored of one config on one testbed.
type Past<'a> = [(&'a RunInfo, &'a Outcome)];

/// The part of `runs` that `stored` lacks, to amend the store with.
pub fn unrecorded(runs: Vec<Run>, stored: &[Run], remarks: &mut Remarks) -> Vec<Run> {
    let mut pasts: HashMap<(&str, &Config), Vec<_>> = HashMap::new();
    for Run { info, results } in stored {
        for result in results {
            pasts.entry((&info.testbed, &result.config)).or_default().push((info, &result.outcome));
        }
    }
    pasts.values_mut().for_each(|past| past.sort_by_key(|(info, _)| info.timestamp));

    let mut fresh = Vec::new();
    for Run { info, mut results } in runs {
        results.retain_mut(|result| {
            let past = pasts.get(&(info.testbed.as_str(), &result.config));
            past.is_none_or(|past| is_new(&info, &result.config, &result.outcome, past, remarks))
        });
        for ConfigResult { config, outcome, .. } in &mut results {
            if let Some(past) = pasts.get(&(info.testbed.as_str(), &*config)) {
                drop_old_lines(outcome, past);
            }
        }
        if !results.is_empty() {
            fresh.push(Run { info, results });
        }
    }
    fresh
}

fn is_new(
    info: &RunInfo,
    config: &Config,
    outcome: &Outcome,
    past: &Past,
    remarks: &mut Remarks,
) -> bool {
    // Loose results take the time of their run's first, which moves with the files that are read.
    let start = past.partition_point(|(old, _)| old.timestamp <= info.timestamp - LONGEST_RUN);
    let near = past[start..].iter().take_while(|it| it.0.timestamp < info.timestamp + LONGEST_RUN);
    let mut is_contradicted = false;
    for (old, old_outcome) in near {
        let (same_time, same_commit) = (old.timestamp == info.timestamp, old.commit == info.commit);
        let is_copy = match (outcome.measurements(), old_outcome.measurements()) {
            ([], []) => same_time,
            ([], _) => false,
            (new, old) if same_time => new.iter().all(|it| old.contains(it) || is_stored(it, past)),
            (new, old) => same_commit && new == old && new.iter().all(is_unrounded),
        };
        if is_copy {
            return false;
        }
        is_contradicted |= same_time && same_commit;
    }
    if is_contradicted {
        let name = format!("{config} at {}", info.timestamp.format("%FT%TZ"));
        remarks.skip("results that the store has with other figures, which stand", name);
    }
    !is_contradicted
}

/// Rounded figures can repeat by chance, or because a dashboard carries them forward.
fn is_unrounded(measurement: &Measurement) -> bool {
    measurement.metrics.values().any(|value| (value * 1e4).round() / 1e4 != *value)
}

fn is_stored(measurement: &Measurement, past: &Past) -> bool {
    let mut stored = past.iter().flat_map(|(_, outcome)| outcome.measurements());
    stored.any(|old| old.metrics == measurement.metrics)
}

/// SGLang appends to its file, so tonight's holds the earlier nights too, with no date on them.
fn drop_old_lines(outcome: &mut Outcome, past: &Past) {
    if let Outcome::Measured(measurements) = outcome {
        let earlier = &measurements[..measurements.len() - 1];
        let old = earlier.iter().take_while(|measurement| is_stored(measurement, past)).count();
        measurements.drain(..old);
    }
}
