//! ATOM's benchmark catalog, `.github/benchmark/models.json`.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use itertools::Itertools;
use serde::Deserialize;

use super::{chat_template, words};
use crate::suite::{EngineKind, EngineSpec, Model, Shape, Suite, Sweep, Sweeps, Word, Words};

/// Where a variant names no `conc_max`.
const USUAL_MAX_CONCURRENCY: u32 = 256;

#[derive(Deserialize)]
struct Catalog {
    #[serde(default)]
    default_scenarios: Vec<Scenario>,
    models: Vec<CatalogModel>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Scenario {
    isl: u32,
    osl: u32,
    concurrency: Vec<u32>,
    random_range_ratio: Option<f64>,
}

#[derive(Deserialize)]
struct CatalogModel {
    display: String,
    path: String,
    runner: Option<String>,
    #[serde(default)]
    env_vars: String,
    #[serde(default)]
    config: Settings,
    #[serde(default)]
    scenarios: Vec<Scenario>,
    #[serde(default)]
    variants: Vec<CatalogVariant>,
    #[serde(flatten)]
    other: OtherKeys,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    tp: Option<u32>,
    kv_cache_dtype: Option<String>,
    trust_remote_code: bool,
    extra_args: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct CatalogVariant {
    label: String,
    path: Option<String>,
    extra_args: String,
    bench_args: String,
    env_vars: String,
    scenarios: Vec<Scenario>,
    conc_min: Option<u32>,
    conc_max: Option<u32>,
    #[serde(flatten)]
    other: OtherKeys,
}

/// An entry of the catalog as it was until May 2026.
#[derive(Deserialize)]
struct FlatEntry {
    display: String,
    path: String,
    runner: Option<String>,
    #[serde(default)]
    args: String,
    #[serde(default)]
    bench_args: String,
    #[serde(default)]
    env_vars: String,
    #[serde(flatten)]
    other: OtherKeys,
}

#[derive(Default, Deserialize)]
struct OtherKeys(BTreeMap<String, serde::de::IgnoredAny>);

impl OtherKeys {
    /// Prefix and suffix only name ATOM's result files. Any other key might change what is measured.
    fn refuse(&self) -> Result<()> {
        match self
            .0
            .keys()
            .find(|key| !key.starts_with('_') && !["prefix", "suffix"].contains(&key.as_str()))
        {
            Some(key) => bail!("the key `{key}` cannot be honoured"),
            None => Ok(()),
        }
    }
}

pub fn catalog(json: &str) -> Result<Suite> {
    let Catalog { default_scenarios, models } = serde_json::from_str(json)?;
    let models = models
        .iter()
        .map(|model| model.translate().with_context(|| format!("`{}`", model.display)));
    Ok(suite(sweeps(&default_scenarios, None), models.try_collect()?))
}

/// The flat catalog has no scenarios, so it gets those that ATOM's nightly ran at the time.
pub fn flat_catalog(json: &str) -> Result<Suite> {
    let entries: Vec<FlatEntry> = serde_json::from_str(json)?;
    let models = entries
        .iter()
        .map(|entry| entry.translate().with_context(|| format!("`{}`", entry.display)));
    let sweep = Sweep {
        shapes: Some(vec![Shape { isl: 1024, osl: 1024 }, Shape { isl: 8192, osl: 1024 }]),
        concurrency: Some(vec![4, 8, 16, 32, 64, 128, 256]),
        ..Sweep::default()
    };
    Ok(suite(Some(Sweeps(vec![sweep])), models.try_collect()?))
}

fn suite(sweep: Option<Sweeps>, models: Vec<Model>) -> Suite {
    let engine = EngineSpec { kind: Some(EngineKind::Atom), ..EngineSpec::default() };
    Suite { name: Some("atom".to_owned()), engine, sweep, models, ..Suite::default() }
}

impl CatalogModel {
    fn translate(&self) -> Result<Model> {
        self.other.refuse()?;
        let Settings { tp, kv_cache_dtype, trust_remote_code, extra_args } = &self.config;
        let mut args = vec![
            "--kv_cache_dtype".to_owned(),
            kv_cache_dtype.as_deref().unwrap_or("fp8").to_owned(),
        ];
        args.extend(tp.iter().flat_map(|tp| ["-tp".to_owned(), tp.to_string()]));
        args.extend(trust_remote_code.then(|| "--trust-remote-code".to_owned()));
        args.extend(words(extra_args)?.0);
        Ok(Model {
            name: Some(self.display.clone()),
            path: Some(self.path.clone()),
            args: Some(Words(args)),
            env: variables(&self.env_vars)?,
            sweep: sweeps(&self.scenarios, None),
            max_concurrency: Some(USUAL_MAX_CONCURRENCY),
            runner: self.runner.clone().map(|label| Words(vec![label])),
            variants: self.variants.iter().map(CatalogVariant::translate).try_collect()?,
            ..Model::default()
        })
    }
}

impl CatalogVariant {
    fn translate(&self) -> Result<Model> {
        self.other.refuse()?;
        Ok(Model {
            name: Some(self.label.clone()).filter(|label| !label.is_empty()),
            path: self.path.clone(),
            args: Some(words(&self.extra_args)?),
            env: variables(&self.env_vars)?,
            sweep: sweeps(&self.scenarios, chat_template(&self.bench_args)?),
            min_concurrency: self.conc_min,
            max_concurrency: self.conc_max.filter(|max| *max != USUAL_MAX_CONCURRENCY),
            ..Model::default()
        })
    }
}

impl FlatEntry {
    fn translate(&self) -> Result<Model> {
        self.other.refuse()?;
        Ok(Model {
            name: Some(self.display.clone()),
            path: Some(self.path.clone()),
            args: Some(words(&self.args)?),
            env: variables(&self.env_vars)?,
            sweep: sweeps(&[], chat_template(&self.bench_args)?),
            runner: self.runner.clone().map(|label| Words(vec![label])),
            ..Model::default()
        })
    }
}

/// `None` where the level above already says it all.
fn sweeps(scenarios: &[Scenario], chat_template: Option<bool>) -> Option<Sweeps> {
    let settings = Sweep { chat_template, ..Sweep::default() };
    if scenarios.is_empty() {
        return chat_template.map(|_| Sweeps(vec![settings]));
    }
    let sweep = |scenario: &Scenario| Sweep {
        shapes: Some(vec![Shape { isl: scenario.isl, osl: scenario.osl }]),
        concurrency: Some(scenario.concurrency.clone()),
        range_ratio: Some(scenario.random_range_ratio.unwrap_or(0.8)),
        ..settings.clone()
    };
    Some(Sweeps(scenarios.iter().map(sweep).collect()))
}

fn variables(lines: &str) -> Result<BTreeMap<String, Word>> {
    let lines =
        lines.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines
        .map(|line| {
            let (name, value) = line
                .split_once('=')
                .with_context(|| format!("`{line}` in `env_vars` is not NAME=VALUE"))?;
            Ok((name.to_owned(), Word(value.to_owned())))
        })
        .collect()
}
