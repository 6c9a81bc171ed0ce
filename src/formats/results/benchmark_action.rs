//! github-action-benchmark's `data.js`, with series named as ATOM's dashboard names them.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use anyhow::{Context, Result};
use chrono::DateTime;
use serde::Deserialize;

use super::fields::strict_json;
use super::{Batch, Given, Input, Remarks, outcome, pattern};
use crate::model::{Config, ConfigResult, Facts, Metric, Metrics, Setup, fact};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Data<'a> {
    #[serde(default)]
    repo_url: String,
    #[serde(borrow)]
    entries: BTreeMap<String, Vec<Entry<'a>>>,
}

#[derive(Deserialize)]
struct Entry<'a> {
    commit: Commit,
    /// Milliseconds since 1970.
    date: i64,
    #[serde(borrow)]
    benches: Vec<Bench<'a>>,
}

#[derive(Deserialize)]
struct Commit {
    id: String,
    message: Option<String>,
}

#[derive(Deserialize)]
struct Bench<'a> {
    #[serde(borrow)]
    name: Cow<'a, str>,
    value: Option<f64>,
    extra: Option<String>,
}

/// What the series of one config add up to, in one run.
#[derive(Default)]
struct Point<'a> {
    metrics: Metrics,
    gpu_count: Option<f64>,
    extra: &'a str,
    /// Two variants filed under one name cannot be told apart.
    is_ambiguous: bool,
}

#[derive(Clone, Copy)]
enum Quantity {
    /// With the factor to the metric's unit.
    Metric(Metric, f64),
    GpuCount,
    Setting,
}

pub fn read(input: &Input, remarks: &mut Remarks) -> Result<Vec<Batch>> {
    let opening = pattern!(r"\bBENCHMARK_DATA\s*=\s*\{");
    let start = match opening.find(input.text) {
        Some(found) => found.end() - 1,
        None if input.text.trim_start().starts_with('{') && input.text.contains("\"benches\"") => 0,
        None => return Ok(Vec::new()),
    };
    let json = strict_json(&input.text[start..]);
    let data = Data::deserialize(&mut serde_json::Deserializer::from_str(&json))
        .context("the data of github-action-benchmark is damaged or cut short")?;
    let repository = data.repo_url.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    let engine = input.given.engine.as_deref().unwrap_or(repository);
    let mut series = Series { engine, given: input.given, known: HashMap::new() };
    data.entries.values().flatten().map(|entry| batch(entry, &mut series, remarks)).collect()
}

fn batch<'a>(entry: &'a Entry, series: &mut Series<'a>, remarks: &mut Remarks) -> Result<Batch> {
    let timestamp =
        DateTime::from_timestamp_millis(entry.date).filter(|it| it.timestamp() > 1 << 29);
    let timestamp =
        timestamp.with_context(|| format!("`{}` is not a date in milliseconds", entry.date))?;
    let mut points: BTreeMap<Config, Point> = BTreeMap::new();
    for bench in &entry.benches {
        match series.named(&bench.name) {
            Ok((config, quantity)) => points.entry(config).or_default().add(quantity, bench),
            Err(kind) => remarks.skip(kind, &bench.name),
        }
    }
    let mut batch = Batch {
        is_history: true,
        commit: Some(entry.commit.id.clone()),
        timestamp: Some(timestamp),
        subject: entry.commit.message.as_ref().and_then(|it| it.lines().next()).map(str::to_owned),
        ..Batch::default()
    };
    let mut setups = HashMap::new();
    for (config, point) in points {
        if point.is_ambiguous {
            let name = format!("{config} on {}", timestamp.date_naive());
            remarks.skip("configs that a run has twice, with different figures", name);
        } else if !point.metrics.is_empty() {
            batch.url = batch.url.or_else(|| point.fact("Run").map(str::to_owned));
            let setup = setups
                .entry((point.extra, point.gpu_count.map(f64::to_bits)))
                .or_insert_with(|| point.setup(series.given));
            batch.results.push(ConfigResult::new(
                config,
                setup.clone(),
                outcome::of(point.metrics),
            ));
        }
    }
    Ok(batch)
}

/// What a series measures, or the kind of thing that it is skipped as.
type Meaning = Result<(Config, Quantity), &'static str>;

struct Series<'a> {
    /// For older names, which do not say.
    engine: &'a str,
    given: &'a Given,
    known: HashMap<&'a str, Meaning>,
}

impl<'a> Series<'a> {
    fn named(&mut self, name: &'a str) -> Meaning {
        let (engine, given) = (self.engine, self.given);
        self.known.entry(name).or_insert_with(|| meaning(name, engine, given)).clone()
    }
}

fn meaning(name: &str, engine: &str, given: &Given) -> Meaning {
    const OTHER: &str = "points of series that are not a serving speed";
    const UNSHAPED: &str = "points with no lengths (give --isl and --osl)";
    let parts =
        pattern!(r"^(?:([^:]+)::)?(.+) (\d+)/(\d+) c=(\d+) (.+)$").captures(name).ok_or(OTHER)?;
    let quantity = match parts[6].to_lowercase().as_str() {
        "throughput (tok/s)" => Quantity::Metric(Metric::OutputThroughput, 1.0),
        "total tput (tok/s)" => Quantity::Metric(Metric::TotalThroughput, 1.0),
        "ttft (ms)" => Quantity::Metric(Metric::MeanTtft, 1.0),
        "tpot (ms)" => Quantity::Metric(Metric::MeanTpot, 1.0),
        "accept length (tok/fwd)" => Quantity::Metric(Metric::AcceptLength, 1.0),
        "acceptance rate (%)" => Quantity::Metric(Metric::AcceptanceRate, 0.01),
        "_gpu_count" => Quantity::GpuCount,
        "_tp" => Quantity::Setting,
        _ => return Err(OTHER),
    };
    let size = |at: usize| parts[at].parse().ok().filter(|size| *size > 0);
    let (isl, osl) = size(3).or(given.isl).zip(size(4).or(given.osl)).ok_or(UNSHAPED)?;
    let engine = parts.get(1).map_or(engine, |name| name.as_str()).to_lowercase();
    if engine.is_empty() {
        return Err("points with no engine (give --engine)");
    }
    Ok((Config::serving(&engine, &parts[2], isl, osl, size(5).ok_or(OTHER)?), quantity))
}

impl<'a> Point<'a> {
    fn add(&mut self, quantity: Quantity, bench: &'a Bench) {
        match quantity {
            Quantity::Metric(metric, factor) => {
                let value = bench.value.unwrap_or_default() * factor;
                self.is_ambiguous |=
                    self.metrics.insert(metric, value).is_some_and(|it| it != value);
                self.extra = bench.extra.as_deref().unwrap_or(self.extra);
            }
            Quantity::GpuCount => self.gpu_count = bench.value,
            Quantity::Setting => {}
        }
    }

    fn fact(&self, label: &str) -> Option<&'a str> {
        let mut facts = self.extra.split(" | ").filter_map(|part| part.split_once(": "));
        let (_, value) = facts.find(|(name, _)| *name == label)?;
        Some(value.trim()).filter(|value| !["", "unknown"].contains(value))
    }

    fn setup(&self, given: &Given) -> Arc<Setup> {
        let labels =
            [(fact::GPU, "GPU"), (fact::ROCM, "ROCm"), (fact::IMAGE, "Docker")].into_iter();
        let stated =
            labels.filter_map(|(name, label)| Some((name.into(), self.fact(label)?.into())));
        let gpus = self.gpu_count.map(|count| (fact::GPU_COUNT.into(), count.to_string()));
        let environment: Facts = stated.chain(gpus).collect();
        Arc::new(Setup { method: given.method(), environment, ..Setup::default() })
    }
}
