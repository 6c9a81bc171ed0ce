//! A checked suite: everything that `run` needs, with nothing left to doubt.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::{EngineSpec, Tool};
use crate::model::{Config, ConfigResult, Facts, Gate, Outcome, Policy, Serving, Setup};

#[derive(Clone, Debug)]
pub struct Plan {
    pub name: String,
    /// The suite's file, as the user named it.
    pub file: String,
    pub testbed: Option<String>,
    /// How often each config is measured in a run, each time on a fresh engine start.
    pub repeats: u32,
    /// How long a run may spend on measuring suspects again.
    pub confirm_budget: Duration,
    /// Whether runs take kernel profiles.
    pub profile: bool,
    /// Whether nothing has been filtered out.
    pub whole: bool,
    pub variants: Vec<Variant>,
}

/// What one engine start serves.
#[derive(Clone, Debug)]
pub struct Variant {
    /// The model with its variant: `DeepSeek-R1-0528 MTP3`.
    pub name: String,
    /// Unique in the suite: the name, with a number where an earlier variant has it too.
    pub label: String,
    /// The suite's engine with this model's and variant's overrides. Paths are absolute.
    pub engine: EngineSpec,
    /// An absolute path, or a name on Hugging Face.
    pub model_path: Option<String>,
    /// The model's arguments, then the variant's, then the command line's.
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// For per-GPU figures. Where absent, it follows from the engine's arguments.
    pub gpus: Option<u32>,
    /// Labels of the CI runners that can hold it.
    pub runner: Vec<String>,
    pub assignees: Vec<String>,
    pub policy: Policy,
    pub points: Vec<Point>,
}

/// One piece of work, which gives the measurement of one config.
#[derive(Clone, Debug)]
pub struct Point {
    pub config: Config,
    pub workload: Workload,
    pub gates: Vec<Gate>,
}

#[derive(Clone, Debug)]
pub enum Workload {
    Serving(Serving),
    /// One of llama.cpp's own benchmark programs.
    Tool(Tool),
}

impl Plan {
    /// For measuring the engines as they stand, where no commit brings a checkout of its own.
    pub fn check_builds(&self) -> Result<()> {
        for Variant { engine, .. } in &self.variants {
            ensure!(
                engine.build.is_none() || engine.release.is_some() || !engine.is_downloaded(),
                "{}: `engine.build` has no source to build, and the bundled llama.cpp would be \
                 measured in its place; name the source with `engine.checkout`",
                self.file
            );
        }
        Ok(())
    }

    pub fn points(&self) -> impl Iterator<Item = &Point> {
        self.variants.iter().flat_map(|variant| &variant.points)
    }

    pub fn configs(&self) -> impl Iterator<Item = &Config> {
        self.points().map(|point| &point.config)
    }

    /// A result for each config, all missing so far.
    pub fn undelivered(&self) -> Vec<ConfigResult> {
        let missing = |variant: &Variant, point: &Point| {
            let setup = variant.setup(point, Facts::new());
            ConfigResult::new(point.config.clone(), setup.into(), Outcome::Missing)
        };
        self.variants
            .iter()
            .flat_map(|variant| variant.points.iter().map(move |point| missing(variant, point)))
            .collect()
    }

    /// Keeps the configs that `keep` accepts, and the variants that still have any.
    pub fn retain(&mut self, keep: impl Fn(&Config) -> bool) {
        self.whole = self.whole && self.configs().all(&keep);
        for variant in &mut self.variants {
            variant.points.retain(|point| keep(&point.config));
        }
        self.variants.retain(|variant| !variant.points.is_empty());
    }
}

impl Variant {
    pub fn check_settings(&self) -> Result<()> {
        ensure!(
            self.engine.url.is_none() || self.args.is_empty() && self.env.is_empty(),
            "the server at `engine.url` is already running, so it cannot be given arguments or variables"
        );
        Ok(())
    }

    /// For a job's `runs-on`.
    pub fn labels(&self) -> Vec<String> {
        if self.runner.is_empty() { vec!["self-hosted".to_owned()] } else { self.runner.clone() }
    }

    pub fn setup(&self, point: &Point, environment: Facts) -> Setup {
        Setup {
            method: match &point.workload {
                Workload::Serving(serving) => serving.method(),
                Workload::Tool(tool) => tool.method(),
            },
            environment,
            policy: self.policy,
            gates: point.gates.clone(),
            assignees: self.assignees.clone(),
        }
    }
}
