//! The `llama_bench` and `backend_ops` sections of a sweep.

use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{EngineKind, MAX_CONFIGS, Word};
use crate::model::{Config, Facts, Value, dimension, fact};

/// Tests × every setting that is listed. A setting that is left out keeps llama-bench's default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct LlamaBenchSweep {
    /// Such as `pp512`, `tg128` or `pp512+tg128`. Defaults to the first two.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tests: Vec<String>,
    /// Tokens already in the context. Defaults to 0.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub depth: Vec<u32>,
    /// Flash attention: 0, 1 or auto.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fa: Vec<Word>,
    /// Micro-batch sizes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ubatch: Vec<u32>,
    /// Such as `ROCm0` or `Vulkan0`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub device: Vec<String>,
    /// Timed runs within one call. Defaults to 5.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repetitions: Option<u32>,
}

/// Backends × cases of `test-backend-ops perf`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BackendOpsSweep {
    /// Such as `ROCm0`, `Vulkan0` or `CPU`.
    pub backend: Vec<String>,
    /// As the program prints them, with enough parameters to single one out, and `|` between
    /// values to sweep: `MUL_MAT(type_a=q4_0|q8_0,m=4096,n=1|512,k=14336)`.
    pub cases: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Program {
    LlamaBench,
    TestBackendOps,
}

/// One call of a benchmark program.
#[derive(Clone, Debug)]
pub struct Tool {
    pub program: Program,
    /// What selects this one config.
    pub args: Vec<String>,
}

/// One value of one dimension, and the arguments that ask for it.
type Choice = (&'static str, Value, Vec<String>);

impl Tool {
    pub fn method(&self) -> Facts {
        Facts::from([(fact::CLIENT.into(), self.program.to_string())])
    }
}

impl LlamaBenchSweep {
    pub fn expand(&self, engine: &str, model: &str) -> Result<Vec<(Config, Tool)>> {
        let subject = subject("llama_bench", engine, model)?;
        let repetitions = self.repetitions.unwrap_or(5);
        ensure!(
            repetitions > 0 && !self.ubatch.contains(&0),
            "`repetitions` and `ubatch` start at 1"
        );
        let option = |name, flag: &str, value: Value| {
            (name, value.clone(), vec![flag.into(), value.to_string()])
        };
        let usual_tests = ["pp512".to_owned(), "tg128".to_owned()];
        let tests = if self.tests.is_empty() { &usual_tests[..] } else { &self.tests };
        let depths = if self.depth.is_empty() { &[0][..] } else { &self.depth };
        let mut axes: Vec<Vec<Choice>> = vec![
            tests.iter().map(|test| bench_test(test)).try_collect()?,
            depths.iter().map(|&depth| option(dimension::DEPTH, "-d", depth.into())).collect(),
            self.fa
                .iter()
                .map(|fa| switch(&fa.0).map(|fa| option("fa", "-fa", fa)))
                .try_collect()?,
            self.ubatch.iter().map(|&size| option("ubatch", "-ub", size.into())).collect(),
            self.device.iter().map(|name| option("device", "-dev", name.as_str().into())).collect(),
        ];
        axes.retain(|axis| !axis.is_empty());
        let work = product(axes)?.map(|choices| {
            let dimensions = choices.iter().map(|(name, value, _)| (*name, value.clone()));
            let args = choices.iter().flat_map(|(_, _, args)| args.clone());
            let args = args.chain(["-r".into(), repetitions.to_string()]).collect();
            (
                Config::new(dimensions.chain(subject.clone())),
                Tool { program: Program::LlamaBench, args },
            )
        });
        Ok(work.collect())
    }
}

impl BackendOpsSweep {
    pub fn expand(&self, engine: &str, model: &str) -> Result<Vec<(Config, Tool)>> {
        let subject = subject("backend_ops", engine, model)?;
        ensure!(
            !self.backend.is_empty() && !self.cases.is_empty(),
            "`backend` and `cases` each need at least one value"
        );
        let mut work = Vec::new();
        for (backend, case) in self.backend.iter().cartesian_product(&self.cases) {
            let (op, axes) = operation(case).with_context(|| {
                format!("`{case}` is not a case; write it like MUL_MAT(type_a=q4_0,m=4096,n=1|512)")
            })?;
            for parameters in product(axes)? {
                // Each look-ahead finds one parameter, wherever the program's version puts it.
                let mut wanted = parameters
                    .iter()
                    .map(|(name, value)| format!("(?=(.*,)?{name}={}(,|$))", regex::escape(value)));
                let args =
                    ["perf", "-b", backend, "-o", op, "-p", &format!("^{}", wanted.join(""))];
                let dimensions =
                    parameters.iter().map(|(name, value)| (*name, Value::parse(value)));
                let place =
                    [(dimension::BACKEND, backend.as_str().into()), (dimension::OP, op.into())];
                work.push((
                    Config::new(dimensions.chain(place).chain(subject.clone())),
                    Tool { program: Program::TestBackendOps, args: args.map(String::from).into() },
                ));
            }
            ensure!(
                work.len() <= MAX_CONFIGS,
                "the sweep is over the limit of {MAX_CONFIGS} configs"
            );
        }
        Ok(work)
    }
}

fn subject(key: &str, engine: &str, model: &str) -> Result<[(&'static str, Value); 2]> {
    let llama = EngineKind::LlamaCpp.to_string();
    ensure!(engine == llama, "`{key}` needs an engine of kind {llama}, not {engine}");
    Ok([(dimension::ENGINE, engine.into()), (dimension::MODEL, model.into())])
}

fn product<T: Clone>(axes: Vec<Vec<T>>) -> Result<impl Iterator<Item = Vec<T>>> {
    let count = axes.iter().map(Vec::len).fold(1, usize::saturating_mul);
    ensure!(count <= MAX_CONFIGS, "the sweep is over the limit of {MAX_CONFIGS} configs");
    Ok(axes.into_iter().multi_cartesian_product())
}

fn bench_test(text: &str) -> Result<Choice> {
    let name = text.to_lowercase().replace(' ', "");
    let tokens =
        |part: &str, kind| part.strip_prefix(kind)?.parse::<u32>().ok().filter(|count| *count > 0);
    let counts = match name.split_once('+') {
        Some((prompt, generation)) => tokens(prompt, "pp")
            .zip(tokens(generation, "tg"))
            .map(|(p, g)| format!("-p 0 -n 0 -pg {p},{g}")),
        None => tokens(&name, "pp")
            .map(|p| format!("-p {p} -n 0"))
            .or(tokens(&name, "tg").map(|g| format!("-p 0 -n {g}"))),
    };
    let args = counts
        .with_context(|| format!("`{text}` is not a test; write pp512, tg128 or pp512+tg128"))?;
    Ok((dimension::TEST, name.as_str().into(), args.split(' ').map(String::from).collect()))
}

fn switch(text: &str) -> Result<Value> {
    Ok(match text.to_lowercase().as_str() {
        "0" | "off" | "false" => 0.into(),
        "1" | "on" | "true" => 1.into(),
        "auto" => "auto".into(),
        _ => bail!("`fa` is 0, 1 or auto, not `{text}`"),
    })
}

/// A parameter's name, paired with each of its values.
type Axis<'a> = Vec<(&'a str, &'a str)>;

fn operation(case: &str) -> Option<(&str, Vec<Axis<'_>>)> {
    static PARAMETER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^\s*(\w+)\s*=((?:\[[^\]]*\]|[^,\[])+),?").expect("the pattern is valid")
    });
    let case = case.trim();
    let (op, mut rest) = match case.split_once('(') {
        Some((op, rest)) => (op.trim(), rest.strip_suffix(')')?),
        None => (case, ""),
    };
    let mut axes = Vec::new();
    while !rest.is_empty() {
        let (whole, [name, values]) = PARAMETER.captures(rest)?.extract();
        axes.push(values.split('|').map(|value| (name, value.trim())).collect());
        rest = &rest[whole.len()..];
    }
    let is_name = !op.is_empty() && op.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_name.then_some((op, axes))
}
