//! The `sweep` section: which work each variant is given.

use std::borrow::Cow;
use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use itertools::iproduct;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, Deserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Serialize, Serializer};

use super::{BackendOpsSweep, LlamaBenchSweep, MAX_CONFIGS, Workload};
use crate::model::{Config, Serving};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Sweep {
    /// Input and output lengths in tokens, such as `1024/1024`.
    pub shapes: Option<Vec<Shape>>,
    pub concurrency: Option<Vec<u32>>,
    /// Each length is uniform between this share of its nominal value and all of it. Defaults to 0.8.
    pub range_ratio: Option<f64>,
    /// Timed requests for each unit of concurrency. Defaults to 10.
    pub prompts_per_slot: Option<u32>,
    /// Timed requests whatever the concurrency, in place of `prompts_per_slot`.
    pub num_prompts: Option<u32>,
    /// Untimed requests for each unit of concurrency. Defaults to 2.
    pub warmups_per_slot: Option<u32>,
    /// Sends prompts through the chat route, which applies the model's template.
    pub chat_template: Option<bool>,
    pub llama_bench: Option<LlamaBenchSweep>,
    pub backend_ops: Option<BackendOpsSweep>,
}

/// One sweep, or a list of them where shapes differ in concurrency.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sweeps(pub Vec<Sweep>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    pub isl: u32,
    pub osl: u32,
}

impl Sweeps {
    /// A sweep that names its work stands alone, with the settings of the first inherited one. A
    /// sweep that does not adjusts each inherited one.
    pub(super) fn over(&self, base: &Self) -> Self {
        let mut sweeps = Vec::new();
        for sweep in &self.0 {
            let inherited = if sweep.names_work() { 1 } else { base.0.len() };
            sweeps.extend(base.0.iter().take(inherited).map(|base| sweep.over(base)));
        }
        Self(sweeps)
    }
}

impl Sweep {
    fn names_work(&self) -> bool {
        self.shapes.is_some() || self.llama_bench.is_some() || self.backend_ops.is_some()
    }

    fn over(&self, base: &Self) -> Self {
        let work = if self.names_work() { self } else { base };
        let prompts =
            if self.prompts_per_slot.or(self.num_prompts).is_some() { self } else { base };
        Self {
            concurrency: self.concurrency.clone().or_else(|| base.concurrency.clone()),
            range_ratio: self.range_ratio.or(base.range_ratio),
            prompts_per_slot: prompts.prompts_per_slot,
            num_prompts: prompts.num_prompts,
            warmups_per_slot: self.warmups_per_slot.or(base.warmups_per_slot),
            chat_template: self.chat_template.or(base.chat_template),
            ..work.clone()
        }
    }

    pub(super) fn expand(
        &self,
        engine: &str,
        model: &str,
        concurrency: &RangeInclusive<u32>,
    ) -> Result<Vec<(Config, Workload)>> {
        ensure!(
            self.names_work(),
            "the sweep names no work; give it `shapes`, such as [1024/1024], or `llama_bench`"
        );
        let mut work = Vec::new();
        for load in self.loads(concurrency)? {
            work.push((
                Config::serving(engine, model, load.isl, load.osl, load.concurrency),
                Workload::Serving(load),
            ));
        }
        let benches =
            self.llama_bench.as_ref().map(|sweep| sweep.expand(engine, model)).transpose()?;
        let ops = self.backend_ops.as_ref().map(|sweep| sweep.expand(engine, model)).transpose()?;
        let tools = benches.into_iter().chain(ops).flatten();
        work.extend(tools.map(|(config, tool)| (config, Workload::Tool(tool))));
        Ok(work)
    }

    fn loads(&self, allowed: &RangeInclusive<u32>) -> Result<Vec<Serving>> {
        let Some(shapes) = &self.shapes else { return Ok(Vec::new()) };
        let levels = self
            .concurrency
            .as_ref()
            .context("the sweep lacks `concurrency`, such as [4, 16, 64]")?;
        ensure!(
            !shapes.is_empty() && !levels.is_empty(),
            "`shapes` and `concurrency` each need at least one value"
        );
        ensure!(
            shapes.len() * levels.len() <= MAX_CONFIGS,
            "the sweep is over the limit of {MAX_CONFIGS} configs"
        );
        ensure!(
            self.prompts_per_slot.is_none() || self.num_prompts.is_none(),
            "give `prompts_per_slot` or `num_prompts`, not both"
        );
        iproduct!(shapes, levels)
            .filter(|(_, concurrency)| **concurrency == 0 || allowed.contains(concurrency))
            .map(|(shape, &concurrency)| {
                let usual = Serving::new(shape.isl, shape.osl, concurrency);
                let per_slot =
                    |count: Option<u32>| count.map(|count| count.saturating_mul(concurrency));
                Serving {
                    range_ratio: self.range_ratio.unwrap_or(usual.range_ratio),
                    num_prompts: self
                        .num_prompts
                        .or(per_slot(self.prompts_per_slot))
                        .unwrap_or(usual.num_prompts),
                    warmups: per_slot(self.warmups_per_slot).unwrap_or(usual.warmups),
                    chat_template: self.chat_template.unwrap_or(usual.chat_template),
                    ..usual
                }
                .checked()
            })
            .collect()
    }
}

impl FromStr for Shape {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let length = |text: &str| text.trim().parse().ok();
        text.split_once('/')
            .and_then(|(isl, osl)| Some(Self { isl: length(isl)?, osl: length(osl)? }))
            .with_context(|| {
                format!("`{text}` is not a shape; write input and output length like 1024/1024")
            })
    }
}

impl Serialize for Shape {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{}/{}", self.isl, self.osl))
    }
}

impl<'de> Deserialize<'de> for Shape {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

impl JsonSchema for Shape {
    fn schema_name() -> Cow<'static, str> {
        "Shape".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "pattern": r"^\d+ */ *\d+$"})
    }
}

impl Serialize for Sweeps {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.as_slice() {
            [only] => only.serialize(serializer),
            several => several.serialize(serializer),
        }
    }
}

// Written out, since an untagged enum would lose the line and the name of a mistyped key.
impl<'de> Deserialize<'de> for Sweeps {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct OneOrList;

        impl<'de> Visitor<'de> for OneOrList {
            type Value = Sweeps;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a sweep with `shapes` and `concurrency`, or a list of sweeps")
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Sweeps, A::Error> {
                Sweep::deserialize(MapAccessDeserializer::new(map)).map(|sweep| Sweeps(vec![sweep]))
            }

            fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Sweeps, A::Error> {
                let sweeps = Vec::deserialize(SeqAccessDeserializer::new(list))?;
                match sweeps.len() {
                    1..=MAX_SWEEPS => Ok(Sweeps(sweeps)),
                    count => Err(de::Error::custom(format!(
                        "list 1 to {MAX_SWEEPS} sweeps, not {count}"
                    ))),
                }
            }
        }

        deserializer.deserialize_any(OneOrList)
    }
}

const MAX_SWEEPS: usize = 64;

impl JsonSchema for Sweeps {
    fn schema_name() -> Cow<'static, str> {
        "Sweeps".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({"anyOf": [generator.subschema_for::<Sweep>(), generator.subschema_for::<Vec<Sweep>>()]})
    }
}
