//! The threshold file of a ROCm/cvs config, as gates.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;

use crate::model::Metric;
use crate::suite::{Gates, MAX_SUITE_MIB, Shape, read_text};

/// The tiers of cvs's ATOM suite. It records all other metrics, and never fails on them.
const ENFORCED: [Metric; 10] = [
    Metric::TotalThroughput,
    Metric::OutputThroughput,
    Metric::TotalThroughputPerGpu,
    Metric::OutputThroughputPerGpu,
    Metric::MeanTtft,
    Metric::P99Ttft,
    Metric::MeanTpot,
    Metric::P99Tpot,
    Metric::SuccessRate,
    Metric::FailedRequests,
];

/// How cvs's files say that there is no maximum.
const UNLIMITED: [f64; 2] = [1e6, 1e9];

pub struct Cell {
    /// As cvs names it.
    pub nominal: Shape,
    /// Of the config that measures it.
    pub shape: Shape,
    pub tp: u32,
    pub concurrency: u32,
}

#[derive(Deserialize)]
struct Threshold {
    kind: String,
    value: Option<f64>,
    tolerance_pct: Option<f64>,
}

pub fn gates(
    config: &Path,
    named: Option<&Path>,
    cells: &[Cell],
    enforce: bool,
) -> Result<Vec<Gates>> {
    let file = locate(config, named)?;
    let text = read_text(&file, MAX_SUITE_MIB)?;
    translate(&text, cells, enforce).with_context(|| file.display().to_string())
}

fn locate(config: &Path, named: Option<&Path>) -> Result<PathBuf> {
    let folder = std::path::absolute(config)?.with_file_name("");
    if let Some(named) = named {
        return Ok(folder.join(named));
    }
    let beside: Vec<PathBuf> = folder.read_dir()?.map_ok(|entry| entry.path()).try_collect()?;
    let found = beside
        .into_iter()
        .filter(|path| path.to_string_lossy().ends_with("threshold.json"))
        .exactly_one();
    found.ok().context(
        "there is not exactly one *threshold.json beside it; name one with `threshold_json`",
    )
}

fn translate(json: &str, cells: &[Cell], enforce: bool) -> Result<Vec<Gates>> {
    let mut by_cell: BTreeMap<String, Value> = serde_json::from_str(json)?;
    by_cell.retain(|key, _| !key.starts_with('_') && key != "accuracy");
    let mut gates = Vec::new();
    for &Cell { nominal: Shape { isl, osl }, shape, tp, concurrency } in cells {
        let key = format!("ISL={isl},OSL={osl},TP={tp},CONC={concurrency}");
        let Some(thresholds) = by_cell.remove(&key) else {
            ensure!(!enforce, "thresholds are enforced, and `{key}` has none");
            continue;
        };
        let only = format!("shape={}/{},concurrency={concurrency}", shape.isl, shape.osl);
        gates.extend(cell_gates(thresholds, &only, enforce).with_context(|| format!("`{key}`"))?);
    }
    let unused = by_cell.keys().join("`, `");
    ensure!(
        !enforce || unused.is_empty(),
        "thresholds are enforced, and the sweep does not run `{unused}`"
    );
    Ok(gates)
}

fn cell_gates(thresholds: Value, only: &str, enforce: bool) -> Result<Vec<Gates>> {
    let section =
        |enforce| Gates { only: Some(only.to_owned()), enforce: Some(enforce), ..Gates::default() };
    let (mut enforced, mut recorded) = (section(true), section(false));
    for (name, threshold) in serde_json::from_value::<BTreeMap<String, Value>>(thresholds)? {
        if name.starts_with('_') {
            continue;
        }
        let (min, max) = limits(threshold).with_context(|| format!("`{name}`"))?;
        if min.or(max).is_some() {
            let metric =
                metric(&name).with_context(|| format!("a limit on `{name}` cannot be honoured"))?;
            let gates =
                if enforce && ENFORCED.contains(&metric) { &mut enforced } else { &mut recorded };
            gates.min.extend(min.map(|min| (metric, min)));
            gates.max.extend(max.map(|max| (metric, max)));
        }
    }
    Ok([enforced, recorded]
        .into_iter()
        .filter(|gates| gates.min.len() + gates.max.len() > 0)
        .collect())
}

fn limits(threshold: Value) -> Result<(Option<f64>, Option<f64>)> {
    let Threshold { kind, value, tolerance_pct } = serde_json::from_value(threshold)?;
    Ok(match (kind.as_str(), value, tolerance_pct) {
        ("info", ..) => (None, None),
        ("min" | "min_tok_s", Some(min), _) => (Some(min).filter(|min| *min != 0.0), None),
        ("max" | "max_ms", Some(max), _) => {
            (None, Some(max).filter(|max| !UNLIMITED.contains(max)))
        }
        ("within", Some(value), Some(pct)) => {
            (Some(value * (1.0 - pct / 100.0)), Some(value * (1.0 + pct / 100.0)))
        }
        _ => {
            bail!("the kind `{kind}` cannot be honoured as written; min, max, within and info can")
        }
    })
}

fn metric(name: &str) -> Option<Metric> {
    match name.strip_prefix("client.")? {
        "per_gpu_throughput" => Some(Metric::TotalThroughputPerGpu),
        "output_tput_per_gpu" => Some(Metric::OutputThroughputPerGpu),
        name => Metric::from_name(&name.replace("p50_", "median_")),
    }
}
