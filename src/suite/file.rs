//! A suite as it is written.

use std::collections::BTreeMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{EngineSpec, Sweeps, Word, Words};
use crate::model::{Metric, Policy, Sensitivity};

/// Models × variants × shapes × concurrency, and the engine that serves them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a suite, with `engine`, `sweep` and `models`")]
pub struct Suite {
    /// Defaults to the file's name.
    pub name: Option<String>,
    /// A named pool of like machines. Only results of one testbed are compared.
    pub testbed: Option<String>,
    pub engine: EngineSpec,
    pub sweep: Option<Sweeps>,
    /// How often a run measures each config, each time on a fresh engine start. Defaults to 1.
    pub repeats: Option<u32>,
    /// How long a run may spend on measuring suspects again. Defaults to `30m`.
    #[serde(default, with = "humantime_serde")]
    #[schemars(with = "Option<String>")]
    pub confirm_budget: Option<Duration>,
    /// Whether runs take kernel profiles, where the engine has a profiler. Defaults to true.
    pub profile: Option<bool>,
    pub sensitivity: Option<Sensitivity>,
    /// A change smaller than this is never listed. Defaults to 2.
    pub min_effect_pct: Option<f64>,
    /// Labels of the CI runners to measure on.
    pub runner: Option<Words>,
    /// GitHub logins to assign to issues.
    pub assignees: Option<Words>,
    #[serde(default)]
    pub gates: Vec<Gates>,
    pub models: Vec<Model>,
}

/// A model, or a variant of one. Arguments, variables and gates add to those of the level above;
/// other keys replace them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a model or variant, such as `name: MTP3`")]
pub struct Model {
    /// A variant's name is put after its model's, and may be left out.
    pub name: Option<String>,
    /// A file or folder, or a name on Hugging Face.
    pub path: Option<String>,
    pub args: Option<Words>,
    pub env: BTreeMap<String, Word>,
    pub engine: Option<EngineSpec>,
    pub sweep: Option<Sweeps>,
    pub min_concurrency: Option<u32>,
    pub max_concurrency: Option<u32>,
    /// For per-GPU figures, where the engine's arguments do not tell.
    pub gpus: Option<u32>,
    pub sensitivity: Option<Sensitivity>,
    pub min_effect_pct: Option<f64>,
    pub runner: Option<Words>,
    pub assignees: Option<Words>,
    pub gates: Vec<Gates>,
    /// With none, the model is measured as it stands. Among several, `{}` is that one.
    pub variants: Vec<Model>,
}

/// Fixed limits, whatever history says.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Gates {
    /// A filter, such as `concurrency=128`. Without one, the limits hold for every config.
    pub only: Option<String>,
    /// With `false`, a broken limit is recorded and nothing more.
    pub enforce: Option<bool>,
    pub min: BTreeMap<Metric, f64>,
    pub max: BTreeMap<Metric, f64>,
}

impl Suite {
    /// Replaces the image of every model and variant.
    pub fn set_image(&mut self, image: &str) {
        let models = self.models.iter_mut().flat_map(|Model { engine, variants, .. }| {
            variants.iter_mut().map(|variant| &mut variant.engine).chain([engine])
        });
        for engine in models.flatten().chain([&mut self.engine]) {
            engine.image = Some(image.to_owned());
        }
    }

    /// The suite's own keys, as the level above its models.
    pub(super) fn defaults(&self) -> Model {
        Model {
            engine: Some(self.engine.clone()),
            sweep: self.sweep.clone(),
            sensitivity: self.sensitivity,
            min_effect_pct: self.min_effect_pct,
            runner: self.runner.clone(),
            assignees: self.assignees.clone(),
            ..Model::default()
        }
    }
}

impl Model {
    /// This level with what it inherits from `base`. Gates and variants are left to the caller.
    pub(super) fn over(&self, base: &Self) -> Self {
        let names = [&base.name, &self.name].into_iter().flatten().map(|name| name.trim());
        let args = [&base.args, &self.args].into_iter().flatten().flat_map(|args| args.0.clone());
        Self {
            name: Some(names.filter(|name| !name.is_empty()).collect::<Vec<_>>().join(" ")),
            path: self.path.clone().or_else(|| base.path.clone()),
            args: Some(Words(args.collect())),
            env: base.env.clone().into_iter().chain(self.env.clone()).collect(),
            engine: layered(&self.engine, &base.engine, EngineSpec::over),
            sweep: layered(&self.sweep, &base.sweep, Sweeps::over),
            min_concurrency: self.min_concurrency.or(base.min_concurrency),
            max_concurrency: self.max_concurrency.or(base.max_concurrency),
            gpus: self.gpus.or(base.gpus),
            sensitivity: self.sensitivity.or(base.sensitivity),
            min_effect_pct: self.min_effect_pct.or(base.min_effect_pct),
            runner: self.runner.clone().or_else(|| base.runner.clone()),
            assignees: self.assignees.clone().or_else(|| base.assignees.clone()),
            gates: Vec::new(),
            variants: Vec::new(),
        }
    }

    pub(super) fn policy(&self) -> Policy {
        let usual = Policy::default();
        Policy {
            sensitivity: self.sensitivity.unwrap_or(usual.sensitivity),
            min_effect_pct: self.min_effect_pct.unwrap_or(usual.min_effect_pct),
        }
    }
}

fn layered<T: Clone>(top: &Option<T>, base: &Option<T>, over: fn(&T, &T) -> T) -> Option<T> {
    match (top, base) {
        (Some(top), Some(base)) => Some(over(top, base)),
        _ => top.as_ref().or(base.as_ref()).cloned(),
    }
}
