//! From a suite as written to a checked plan.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use super::yaml::Place;
use super::{Gates, MAX_CONFIGS, Machines, Model, Plan, Point, Suite, Variant, Words};
use crate::model::{Config, Filter, Gate};

impl Suite {
    /// Paths in the suite count from the folder of its `file`. An error has a [`Place`] as its context.
    pub(super) fn expand(&self, file: &Path, machines: Machines) -> Result<Plan> {
        let whole_path = std::path::absolute(file)?;
        let folder = whole_path.parent().unwrap_or(&whole_path);
        let top = Place::default();
        let repeats = self.repeats.unwrap_or(1);
        top.key("repeats").blame(|| {
            ensure!(
                (1..=100).contains(&repeats),
                "`repeats` is {repeats}; it must be from 1 to 100"
            );
            Ok(())
        })?;
        top.key("models").blame(|| {
            ensure!(
                !self.models.is_empty(),
                "the suite has no model; list at least one, with its `name`"
            );
            Ok(())
        })?;

        let (variants, configs, labels) = Default::default();
        let mut tree = Tree { folder, machines, variants, configs, labels };
        for (index, model) in self.models.iter().enumerate() {
            tree.model(model, &self.defaults(), &top.key("models").index(index))?;
        }
        add_gates(&self.gates, &mut tree.variants, &top)?;
        let stem = file.file_stem().unwrap_or_default().to_string_lossy();
        Ok(Plan {
            name: self.name.clone().unwrap_or_else(|| stem.into()),
            file: file.display().to_string(),
            testbed: self.testbed.clone(),
            repeats,
            confirm_budget: self.confirm_budget.unwrap_or(Duration::from_mins(30)),
            profile: self.profile.unwrap_or(true),
            whole: true,
            variants: tree.variants,
        })
    }
}

struct Tree<'a> {
    folder: &'a Path,
    machines: Machines,
    variants: Vec<Variant>,
    configs: HashSet<Config>,
    /// With how often each has been asked for.
    labels: HashMap<String, usize>,
}

impl Tree<'_> {
    fn model(&mut self, model: &Model, defaults: &Model, place: &Place) -> Result<()> {
        let (first, base) = (self.variants.len(), model.over(defaults));
        place.blame(|| {
            ensure!(
                base.name.as_ref().is_some_and(|name| !name.is_empty()),
                "a model needs a `name`"
            );
            if model.variants.is_empty() { self.variant(base.clone()) } else { Ok(()) }
        })?;
        for (index, variant) in model.variants.iter().enumerate() {
            let (own, place) = (self.variants.len(), place.key("variants").index(index));
            place.blame(|| {
                ensure!(
                    variant.variants.is_empty(),
                    "a variant cannot have `variants`; list them all under the model"
                );
                self.variant(variant.over(&base))
            })?;
            add_gates(&variant.gates, &mut self.variants[own..], &place)?;
        }
        add_gates(&model.gates, &mut self.variants[first..], place)
    }

    fn variant(&mut self, merged: Model) -> Result<()> {
        let policy = merged.policy();
        let (name, mut engine) =
            (merged.name.unwrap_or_default(), merged.engine.unwrap_or_default());
        let min_effect = policy.min_effect_pct;
        ensure!(
            (0.0..100.0).contains(&min_effect),
            "`min_effect_pct` is {min_effect}; it must be from 0 to under 100"
        );
        ensure!(merged.gpus != Some(0), "`gpus` must be at least 1");
        let kind = engine.resolve(self.folder)?;
        let sweeps = merged
            .sweep
            .with_context(|| format!("`{name}` has no `sweep`, and neither has the suite"))?;

        let allowed =
            merged.min_concurrency.unwrap_or(0)..=merged.max_concurrency.unwrap_or(u32::MAX);
        let mut points = Vec::new();
        for sweep in &sweeps.0 {
            for (config, workload) in sweep.expand(&kind.to_string(), &name, &allowed)? {
                ensure!(
                    self.configs.insert(config.clone()),
                    "the config `{config}` is in the suite twice; list each shape and concurrency once, and give each model and variant a name of its own"
                );
                ensure!(
                    self.configs.len() <= MAX_CONFIGS,
                    "the suite is over the limit of {MAX_CONFIGS} configs"
                );
                points.push(Point { config, workload, gates: Vec::new() });
            }
        }
        ensure!(
            !points.is_empty(),
            "`min_concurrency` and `max_concurrency` leave `{name}` with no config; widen them"
        );

        engine.size_for(&points);
        let needs_model =
            sweeps.0.iter().any(|sweep| sweep.shapes.is_some() || sweep.llama_bench.is_some());
        let model_path = match engine.resolve_model(merged.path.as_deref(), self.folder) {
            _ if !needs_model => None,
            Err(_)
                if self.machines == Machines::Runners
                    && merged.path.as_ref().is_some_and(|path| path.starts_with(['/', '~'])) =>
            {
                merged.path
            }
            resolved => resolved?,
        };
        let words = |words: Option<Words>| words.unwrap_or_default().0;
        let variant = Variant {
            model_path,
            label: self.label(&name),
            name,
            engine,
            args: words(merged.args),
            env: merged.env.into_iter().map(|(name, value)| (name, value.0)).collect(),
            gpus: merged.gpus,
            runner: words(merged.runner),
            assignees: words(merged.assignees),
            policy,
            points,
        };
        variant.check_settings()?;
        self.variants.push(variant);
        Ok(())
    }

    fn label(&mut self, name: &str) -> String {
        match *self.labels.entry(name.to_owned()).and_modify(|count| *count += 1).or_insert(1) {
            1 => name.to_owned(),
            count => self.label(&format!("{name} ({count})")),
        }
    }
}

fn add_gates(sections: &[Gates], variants: &mut [Variant], place: &Place) -> Result<()> {
    for (index, section) in sections.iter().enumerate() {
        place.key("gates").index(index).blame(|| {
            let gates = section.gates()?;
            let mut points =
                variants.iter_mut().flat_map(|variant| &mut variant.points).collect_vec();
            if let Some(only) = &section.only {
                let filter: Filter = only.parse()?;
                filter.check(points.iter().map(|point| &point.config))?;
                points.retain(|point| filter.matches(&point.config));
            }
            points.into_iter().for_each(|point| point.gates.extend(&gates));
            Ok(())
        })?;
    }
    Ok(())
}

impl Gates {
    fn gates(&self) -> Result<Vec<Gate>> {
        ensure!(
            self.min.len() + self.max.len() > 0,
            "a gate needs `min` or `max`, such as `max: {{mean_ttft_ms: 400}}`"
        );
        let metrics = self.min.keys().merge(self.max.keys()).dedup();
        metrics
            .map(|&metric| {
                let (min, max) = (self.min.get(&metric).copied(), self.max.get(&metric).copied());
                let name = metric.name();
                ensure!(
                    min.iter().chain(&max).all(|limit| limit.is_finite()),
                    "the limit on `{name}` is not a number"
                );
                ensure!(
                    min.zip(max).is_none_or(|(min, max)| min <= max),
                    "the `min` of `{name}` is above its `max`"
                );
                Ok(Gate { metric, min, max, enforce: self.enforce.unwrap_or(true) })
            })
            .collect()
    }
}
