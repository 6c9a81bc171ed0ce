//! A ROCm/cvs inference config.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::cvs_thresholds::{self, Cell};
use crate::suite::{EngineKind, EngineSpec, Model, Shape, Suite, Sweep, Sweeps, Word, Words};

/// Parameters that perfhound has no other setting for, with the one value it works by.
const FIXED: [(&str, &str); 9] = [
    ("nnodes", "1"),
    ("pipeline_parallel_size", "1"),
    ("dataset_name", "random"),
    ("request_rate", "inf"),
    ("burstiness", "1.0"),
    ("random_prefix_len", "0"),
    ("bench_max_failed_requests", "0"),
    ("tokenizer_mode", "auto"),
    ("backend", "vllm"),
];

/// Parameters that steer cvs itself, and do not change what is measured.
const HOUSEKEEPING: [&str; 10] = [
    "port_no",
    "base_url",
    "seed",
    "percentile_metrics",
    "metric_percentiles",
    "reuse_server_across_sweep",
    "result_filename",
    "master_addr",
    "master_port",
    "scaling_baseline_output_throughput",
];

/// cvs sets these for every vLLM server.
const VLLM_VARIABLES: [(&str, &str); 3] = [
    ("VLLM_USE_AITER_UNIFIED_ATTENTION", "1"),
    ("VLLM_ROCM_USE_AITER_MHA", "0"),
    ("VLLM_ROCM_USE_AITER_FUSED_MOE_A16W4", "1"),
];

#[derive(Deserialize)]
struct CvsConfig {
    framework: String,
    gpu_arch: Option<String>,
    enforce_thresholds: Option<bool>,
    threshold_json: Option<PathBuf>,
    #[serde(default)]
    paths: BTreeMap<String, String>,
    model: CvsModel,
    container: Container,
    #[serde(default)]
    roles: Roles,
    params: Params,
    sweep: CvsSweep,
}

#[derive(Deserialize)]
struct CvsModel {
    id: String,
}

#[derive(Deserialize)]
struct Container {
    image: String,
    #[serde(default)]
    runtime: Runtime,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Runtime {
    args: RuntimeArgs,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct RuntimeArgs {
    network: Option<String>,
    ipc: Option<String>,
    privileged: Option<bool>,
    shm_size: Option<String>,
    volumes: Vec<String>,
    devices: Option<Vec<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Roles {
    server: Server,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Server {
    atom_args: Vec<String>,
    sglang_args: Vec<String>,
    serve_args: Map<String, Value>,
    env: BTreeMap<String, Word>,
}

/// cvs writes numbers as strings.
#[derive(Deserialize)]
struct Params(Map<String, Value>);

#[derive(Deserialize)]
struct CvsSweep {
    sequence_combinations: Vec<Combination>,
    runs: Vec<CvsRun>,
}

#[derive(Deserialize)]
struct Combination {
    name: String,
    isl: Value,
    osl: Value,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CvsRun {
    combo: String,
    concurrency: u32,
}

pub fn config(json: &str, file: &Path) -> Result<Suite> {
    let mut config: CvsConfig = serde_json::from_str(json)?;
    ensure!(
        config.framework == "atom",
        "the framework `{}` cannot be honoured; only cvs's `atom` suite can",
        config.framework
    );
    let params = &mut config.params;
    let tp: u32 = params.take("tensor_parallelism", "8")?;
    let max_length: u32 = params.take("max_model_length", "8192")?;
    let driver: String = params.take("driver", "vllm")?;
    let (kind, args) = config.roles.server.arguments(&driver, tp, max_length)?;
    let (stretch, range_ratio) = lengths(kind, params.take("random_range_ratio", "0.8")?)?;
    let settings = Sweep {
        range_ratio: Some(range_ratio),
        num_prompts: Some(params.take("num_prompts", "1000")?),
        chat_template: super::chat_template(&params.take::<String>("bench_extra_args", "")?)?,
        ..Sweep::default()
    };
    params.refuse_the_rest()?;

    let cells = config.sweep.cells(tp, stretch)?;
    let sweeps = cells.iter().map(|cell| (cell.shape, cell.concurrency)).into_group_map();
    let sweeps = cells.iter().map(|cell| cell.shape).unique().map(|shape| Sweep {
        shapes: Some(vec![shape]),
        concurrency: sweeps.get(&shape).cloned(),
        ..settings.clone()
    });
    let enforce = config.enforce_thresholds.unwrap_or(true);
    let path = config.filled(&config.model.id)?;
    let model = Model {
        name: path.trim_end_matches('/').rsplit('/').next().map(str::to_owned),
        path: Some(path),
        args: Some(Words(args)),
        env: config.roles.server.env.clone(),
        gpus: Some(tp),
        ..Model::default()
    };
    Ok(Suite {
        name: file.file_stem().map(|stem| stem.to_string_lossy().into()),
        engine: config.engine(kind)?,
        sweep: Some(Sweeps(sweeps.collect())),
        gates: cvs_thresholds::gates(file, config.threshold_json.as_deref(), &cells, enforce)?,
        testbed: config.gpu_arch,
        models: vec![model],
        ..Suite::default()
    })
}

/// The longest length as a multiple of the nominal one, and the shortest as a share of the longest.
/// cvs hands `ratio` to the driver's own client, and vLLM's draws from 1 - ratio to 1 + ratio.
fn lengths(kind: EngineKind, ratio: f64) -> Result<(f64, f64)> {
    if kind != EngineKind::Vllm {
        return Ok((1.0, ratio));
    }
    ensure!(
        (0.0..1.0).contains(&ratio),
        "`random_range_ratio` is {ratio}; for vLLM it must be from 0 to under 1"
    );
    Ok((1.0 + ratio, (1e4 * (1.0 - ratio) / (1.0 + ratio)).round() / 1e4))
}

impl CvsConfig {
    fn engine(&self, kind: EngineKind) -> Result<EngineSpec> {
        let args = &self.container.runtime.args;
        for (name, mode) in [("network", &args.network), ("ipc", &args.ipc)] {
            let mode = mode.as_deref().unwrap_or("host");
            ensure!(
                mode == "host",
                "the container's `{name}: {mode}` cannot be honoured; only `host` can"
            );
        }
        // cvs keeps its models where Hugging Face's libraries look for them.
        let cache = self.paths.get("models_dir").map(|folder| self.filled(folder)).transpose()?;
        let own: &[_] = match kind {
            EngineKind::Vllm => &VLLM_VARIABLES,
            EngineKind::Sglang => &[("SGLANG_USE_AITER", "1")],
            _ => &[],
        };
        let variables =
            own.iter().copied().chain(cache.as_deref().map(|folder| ("HF_HUB_CACHE", folder)));
        Ok(EngineSpec {
            kind: Some(kind),
            // --image may yet replace a placeholder here.
            image: Some(self.container.image.clone()),
            privileged: args.privileged,
            shm_size: args.shm_size.clone(),
            volumes: args.volumes.iter().map(|volume| self.filled(volume)).try_collect()?,
            devices: args.devices.clone(),
            env: variables.map(|(name, value)| (name.to_owned(), Word(value.to_owned()))).collect(),
            ..EngineSpec::default()
        })
    }

    /// `text` with cvs's placeholders filled in.
    fn filled(&self, text: &str) -> Result<String> {
        let fill = |text: String, (name, value): (&String, &String)| {
            text.replace(&format!("{{{name}}}"), value)
        };
        let mut text = self.paths.iter().chain(&self.paths).fold(text.to_owned(), fill);
        let home = dirs::home_dir().and_then(|home| Some(home.file_name()?.to_str()?.to_owned()));
        if let Some(user) = std::env::var("USER").ok().or(home) {
            text = text.replace("{user-id}", &user);
        }
        ensure!(
            !text.contains("<changeme>") && !text.contains('{'),
            "`{text}` has a placeholder still to fill in"
        );
        Ok(text)
    }
}

impl Params {
    fn take<T: FromStr>(&mut self, name: &str, usual: &str) -> Result<T> {
        parse(&self.0.shift_remove(name).unwrap_or_else(|| usual.into()), name)
    }

    fn refuse_the_rest(&self) -> Result<()> {
        let refused = self.0.iter().map(|(name, value)| (name.as_str(), text(value))).filter(
            |(name, value)| {
                let waits = name.starts_with("server_")
                    || name.starts_with("client_")
                    || name.starts_with('_');
                !(waits || HOUSEKEEPING.contains(name) || FIXED.contains(&(name, value)))
            },
        );
        let refused = refused.map(|(name, value)| format!("`{name}: {value}`")).join(", ");
        ensure!(
            refused.is_empty(),
            "{refused} in `params` cannot be honoured; perfhound runs a closed loop of random prompts on one node, not several nodes"
        );
        Ok(())
    }
}

impl Server {
    fn arguments(
        &self,
        driver: &str,
        tp: u32,
        max_length: u32,
    ) -> Result<(EngineKind, Vec<String>)> {
        let flag = |name: &str, value: String| vec![format!("--{name}"), value];
        Ok(match driver {
            "atom" => (EngineKind::Atom, self.atom_args.clone()),
            "sglang" => (
                EngineKind::Sglang,
                [flag("tp", tp.to_string()), self.sglang_args.clone()].concat(),
            ),
            "vllm" | "vllm_atom" => {
                let settings = self.vllm_settings();
                let own = settings.iter().flat_map(|(name, value)| match value {
                    Value::Bool(true) => vec![format!("--{name}")],
                    Value::Bool(false) => Vec::new(),
                    Value::Array(values) => {
                        values.iter().flat_map(|value| flag(name, text(value))).collect()
                    }
                    value => flag(name, text(value)),
                });
                let sizes = [
                    flag("tensor-parallel-size", tp.to_string()),
                    flag("max-model-len", max_length.to_string()),
                ];
                (EngineKind::Vllm, sizes.concat().into_iter().chain(own).collect())
            }
            _ => bail!("the driver `{driver}` is unknown; use atom, vllm, vllm_atom or sglang"),
        })
    }

    /// `serve_args`, with what cvs adds where they are silent.
    fn vllm_settings(&self) -> Map<String, Value> {
        let share = ["CVS_GPU_MEMORY_UTIL", "VLLM_GPU_MEMORY_UTIL"];
        let share = share.into_iter().find_map(|name| self.env.get(name));
        let usual = [
            ("block-size", Value::from(64)),
            ("no-enable-prefix-caching", true.into()),
            ("enforce-eager", true.into()),
        ];
        let usual = usual
            .into_iter()
            .chain(share.map(|it| ("gpu-memory-utilization", it.0.clone().into())));
        usual.map(|(name, value)| (name.to_owned(), value)).chain(self.serve_args.clone()).collect()
    }
}

impl CvsSweep {
    fn cells(&self, tp: u32, stretch: f64) -> Result<Vec<Cell>> {
        let longest = |nominal: u32| (f64::from(nominal) * stretch).ceil() as u32;
        let cell = |run: &CvsRun| {
            let found =
                self.sequence_combinations.iter().find(|combination| combination.name == run.combo);
            let Combination { isl, osl, .. } = found.with_context(|| {
                format!("`{}` is not among the `sequence_combinations`", run.combo)
            })?;
            let (isl, osl) = (parse(isl, "isl")?, parse(osl, "osl")?);
            Ok(Cell {
                nominal: Shape { isl, osl },
                shape: Shape { isl: longest(isl), osl: longest(osl) },
                tp,
                concurrency: run.concurrency,
            })
        };
        self.runs.iter().map(cell).collect()
    }
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn parse<T: FromStr>(value: &Value, name: &str) -> Result<T> {
    text(value)
        .trim()
        .parse()
        .ok()
        .with_context(|| format!("`{name}` is {value}, which is not a number"))
}
