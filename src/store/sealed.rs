//! The file of a finished run. What its results share is written once, which keeps a year of
//! them small and quick to read.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::files::{self, FORMAT};
use crate::model::{
    Config, ConfigResult, Facts, Failure, KeptProfile, Measurement, Metric, Outcome, Run, RunInfo,
    Setup, Spread,
};

#[derive(Serialize, Deserialize)]
struct RunFile<C> {
    format: u32,
    run: RunInfo,
    /// What each place in a measurement's `values` holds.
    metrics: Vec<Metric>,
    methods: Vec<Facts>,
    /// Without their methods, which differ from config to config.
    setups: Vec<Setup>,
    results: Vec<Row<C>>,
}

/// With neither measurements nor a failure, it is missing.
#[derive(Serialize, Deserialize)]
struct Row<C> {
    config: C,
    method: usize,
    setup: usize,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    measured: Vec<Values>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    failed: Option<Failure>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    profile: Option<KeptProfile>,
}

#[derive(Serialize, Deserialize)]
struct Values {
    values: Vec<Option<f64>>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    confirmation: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    seconds: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    spread: Option<Spread>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    caveat: Option<String>,
}

/// Gives each distinct item a place in a list.
struct Numbering<T> {
    items: Vec<T>,
    places: HashMap<String, usize>,
}

impl<T: Serialize> Numbering<T> {
    fn new() -> Self {
        Self { items: Vec::new(), places: HashMap::new() }
    }

    fn place(&mut self, item: T) -> Result<usize> {
        Ok(*self.places.entry(serde_json::to_string(&item)?).or_insert_with(|| {
            self.items.push(item);
            self.items.len() - 1
        }))
    }
}

pub fn render(run: &Run) -> Result<String> {
    let measurements = run.results.iter().flat_map(|result| result.outcome.measurements());
    let metrics = measurements
        .flat_map(|taken| taken.metrics.keys().copied())
        .unique()
        .sorted()
        .collect_vec();
    let (mut methods, mut setups) = (Numbering::new(), Numbering::new());
    let mut results = Vec::new();
    for result in &run.results {
        let mut setup = Setup::clone(&result.setup);
        results.push(Row {
            config: &result.config,
            method: methods.place(std::mem::take(&mut setup.method))?,
            setup: setups.place(setup)?,
            measured: result
                .outcome
                .measurements()
                .iter()
                .map(|taken| Values::of(taken, &metrics))
                .collect(),
            failed: match &result.outcome {
                Outcome::Failed(failure) => Some(failure.clone()),
                Outcome::Measured(_) | Outcome::Missing => None,
            },
            profile: result.profile.clone(),
        });
    }
    let file = RunFile {
        format: FORMAT,
        run: run.info.clone(),
        metrics,
        methods: methods.items,
        setups: setups.items,
        results,
    };
    // One result a line, for grep and diffs. Within a JSON string these quotes would be escaped.
    Ok(serde_json::to_string(&file)?.replace(r#"{"config":{"#, "\n{\"config\":{") + "\n")
}

/// In the order given, on every core.
pub fn read_all(paths: &[PathBuf]) -> Result<Vec<Run>> {
    let runs = paths.par_iter().map_init(Reader::default, |reader, path| reader.read(path));
    // Gathered first, so that the error is always that of the first bad file.
    runs.collect::<Vec<_>>().into_iter().collect()
}

/// Reads many runs, and lets them share one copy of each config.
#[derive(Default)]
struct Reader {
    configs: HashMap<String, Config>,
}

impl Reader {
    fn read(&mut self, path: &Path) -> Result<Run> {
        let json = files::read(path)?;
        self.unpack(files::parse_versioned(&json, path)?).with_context(|| files::damaged(path))
    }

    fn unpack(&mut self, file: RunFile<&RawValue>) -> Result<Run> {
        let mut setups: HashMap<(usize, usize), Arc<Setup>> = HashMap::new();
        let mut results = Vec::with_capacity(file.results.len());
        for row in file.results {
            let config = self.config(row.config.get())?;
            let (Some(method), Some(setup)) =
                (file.methods.get(row.method), file.setups.get(row.setup))
            else {
                bail!("the setup of `{config}` is not in the file");
            };
            let setup = setups
                .entry((row.method, row.setup))
                .or_insert_with(|| Arc::new(Setup { method: method.clone(), ..setup.clone() }));
            let outcome = if row.measured.is_empty() {
                row.failed.map_or(Outcome::Missing, Outcome::Failed)
            } else {
                Outcome::Measured(
                    row.measured
                        .into_iter()
                        .map(|values| values.named(&file.metrics))
                        .try_collect()?,
                )
            };
            results.push(ConfigResult {
                config,
                setup: setup.clone(),
                outcome,
                profile: row.profile,
            });
        }
        Ok(Run { info: file.run, results })
    }

    fn config(&mut self, json: &str) -> Result<Config> {
        if let Some(known) = self.configs.get(json) {
            return Ok(known.clone());
        }
        let config: Config = serde_json::from_str(json)?;
        self.configs.insert(json.to_owned(), config.clone());
        Ok(config)
    }
}

impl Values {
    fn of(measurement: &Measurement, names: &[Metric]) -> Self {
        let Measurement { metrics, confirmation, seconds, spread, caveat } = measurement.clone();
        let values = names.iter().map(|name| metrics.get(name).copied()).collect();
        Self { values, confirmation, seconds, spread, caveat }
    }

    fn named(self, names: &[Metric]) -> Result<Measurement> {
        let Self { values, confirmation, seconds, spread, caveat } = self;
        ensure!(
            values.len() == names.len(),
            "{} values stand for {} metrics",
            values.len(),
            names.len()
        );
        let metrics =
            names.iter().zip(values).filter_map(|(name, value)| Some((*name, value?))).collect();
        Ok(Measurement { metrics, confirmation, seconds, spread, caveat })
    }
}
