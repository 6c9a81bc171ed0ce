//! The `engine` section of a suite.

mod hub;
mod resolve;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Point, Word, Words, Workload};
pub use hub::{HubFile, HubModel};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum EngineKind {
    #[serde(alias = "ATOM")]
    Atom,
    #[serde(rename = "llama.cpp")]
    #[strum(serialize = "llama.cpp")]
    LlamaCpp,
    #[serde(alias = "vLLM")]
    Vllm,
    #[serde(alias = "SGLang")]
    Sglang,
    Custom,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Runtime {
    Docker,
    Podman,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Backend {
    Rocm,
    Vulkan,
    Cpu,
}

/// What is left out comes from the recipe of the engine's kind.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct EngineSpec {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<EngineKind>,
    /// Starts the server on `{port}`. May also use `{model}`, `{name}`, `{concurrency}`,
    /// `{context}` and `{total_context}`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<Words>,
    /// Replaces the command's first word, such as `llama-server`, with your own program.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub binary: Option<PathBuf>,
    /// Builds the checkout, or under `ab` and `bisect` a copy of each commit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub build: Option<Words>,
    /// Arguments for every model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub args: Option<Words>,
    /// Environment variables for every model.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, Word>,
    /// The engine's source: the command's working folder, mounted when in a container.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checkout: Option<PathBuf>,
    /// A llama.cpp release, such as `b8149`, in place of the bundled one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub release: Option<String>,
    /// Which of upstream's llama.cpp builds to use. By default, the one that suits the host.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub backend: Option<Backend>,
    /// Attaches to a server that is already running.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,

    /// Runs the engine in a container of this image.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image: Option<String>,
    /// By default, the first of the two that works.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runtime: Option<Runtime>,
    /// Pulls the image even if it is already here, as a moving tag needs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pull: Option<bool>,
    /// As for `docker run --privileged`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub privileged: Option<bool>,
    /// Shared memory of the container's own, in place of the host's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shm_size: Option<String>,
    /// As for `docker run --volume`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub volumes: Vec<String>,
    /// As for `docker run --device`, in place of ROCm's devices.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub devices: Option<Vec<String>>,
    /// More arguments for `docker run`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub container_args: Option<Words>,
    /// Variables of the host that a container gets too.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pass_env: Vec<String>,

    /// Regular expressions for log lines that mean the engine is lost.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fatal: Vec<String>,
    /// How long it may take to become ready. Also limits one call of a benchmark program.
    #[serde(with = "humantime_serde", skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub start_timeout: Option<Duration>,
    /// With no token on any stream for this long, the engine counts as hung.
    #[serde(with = "humantime_serde", skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub stall_timeout: Option<Duration>,
    /// Measures even when something else is using the GPUs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shared_gpu: Option<bool>,
    /// Whether prompts may be token ids. By default, found by trying.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token_ids: Option<bool>,
    /// Fields added to the body of every request.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub request: BTreeMap<String, serde_json::Value>,
    /// The name of the environment variable that holds the server's API key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub api_key_env: Option<String>,
    /// How to get a trace. `{}` turns profiling off.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile: Option<Profiler>,

    /// The suite's folder, where commands run unless there is a checkout.
    #[serde(skip)]
    pub folder: Option<PathBuf>,
    #[serde(skip)]
    pub capacity: Capacity,
}

/// What a profiled start does differently. `{traces}` stands for the folder to write to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Profiler {
    /// A command to run the engine under, such as `rocprofv3`.
    pub wrapper: Words,
    /// Added to the engine's arguments.
    pub args: Words,
    /// Added to the engine's environment.
    pub env: BTreeMap<String, Word>,
    /// Calls `/start_profile` before the load and `/stop_profile` after it.
    pub routes: bool,
    /// The timings are in the engine's log.
    pub log: bool,
}

/// The most that a sweep asks of a server at once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Capacity {
    pub concurrency: u32,
    /// Input and output of one request together.
    pub tokens: u32,
}

impl EngineSpec {
    /// This section, with what it leaves out taken from `base`. Arguments, volumes and patterns
    /// add to those of `base`. Nothing is taken from an engine of another kind.
    pub fn over(&self, base: &Self) -> Self {
        if self.kind.zip(base.kind).is_some_and(|(ours, theirs)| ours != theirs) {
            return self.clone();
        }
        let (top, base) = (self.clone(), base.clone());
        let joined = |first: Option<Words>, second: Option<Words>| {
            first.into_iter().chain(second).reduce(|a, b| Words([a.0, b.0].concat()))
        };
        Self {
            kind: top.kind.or(base.kind),
            command: top.command.or(base.command),
            binary: top.binary.or(base.binary),
            build: top.build.or(base.build),
            args: joined(base.args, top.args),
            env: base.env.into_iter().chain(top.env).collect(),
            checkout: top.checkout.or(base.checkout),
            release: top.release.or(base.release),
            backend: top.backend.or(base.backend),
            url: top.url.or(base.url),
            image: top.image.or(base.image),
            runtime: top.runtime.or(base.runtime),
            pull: top.pull.or(base.pull),
            privileged: top.privileged.or(base.privileged),
            shm_size: top.shm_size.or(base.shm_size),
            volumes: [base.volumes, top.volumes].concat(),
            devices: top.devices.or(base.devices),
            container_args: joined(base.container_args, top.container_args),
            pass_env: [base.pass_env, top.pass_env].concat(),
            fatal: [base.fatal, top.fatal].concat(),
            start_timeout: top.start_timeout.or(base.start_timeout),
            stall_timeout: top.stall_timeout.or(base.stall_timeout),
            shared_gpu: top.shared_gpu.or(base.shared_gpu),
            token_ids: top.token_ids.or(base.token_ids),
            request: base.request.into_iter().chain(top.request).collect(),
            api_key_env: top.api_key_env.or(base.api_key_env),
            profile: top.profile.or(base.profile),
            folder: top.folder.or(base.folder),
            capacity: top.capacity,
        }
    }

    /// Whether perfhound brings the engine itself: the bundled llama.cpp, or a release of it.
    pub fn is_downloaded(&self) -> bool {
        self.kind == Some(EngineKind::LlamaCpp)
            && (self.url.is_none() && self.image.is_none() && self.checkout.is_none())
            && (self.binary.is_none() && self.command.is_none())
    }

    /// Call it with the whole sweep, so that a filtered run starts the very same server.
    pub fn size_for(&mut self, points: &[Point]) {
        for point in points {
            if let Workload::Serving(load) = &point.workload {
                let Capacity { concurrency, tokens } = &mut self.capacity;
                *concurrency = load.concurrency.max(*concurrency);
                *tokens = load.isl.saturating_add(load.osl).max(*tokens);
            }
        }
    }
}
