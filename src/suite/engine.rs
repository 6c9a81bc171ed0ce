//! The `engine` section of a suite.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Point, Word, Words, Workload};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum EngineKind {
    Atom,
    #[serde(rename = "llama.cpp")]
    #[strum(serialize = "llama.cpp")]
    LlamaCpp,
    Vllm,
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
    /// Builds a checkout, under `ab` and `bisect`.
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

    /// Makes paths absolute, from the suite's folder, and refuses what could not run.
    pub fn resolve(&mut self, folder: &Path) -> Result<()> {
        self.check()?;
        if let Some(checkout) = &mut self.checkout {
            *checkout = locate(checkout, folder)?;
            ensure!(checkout.is_dir(), "the checkout `{}` is not a folder", checkout.display());
        }
        if let Some(binary) = self.binary.as_mut().filter(|binary| binary.starts_with("~")) {
            *binary = locate(binary, folder)?;
        }
        for volume in self.volumes.iter_mut().filter(|volume| volume.starts_with(['.', '~'])) {
            *volume = locate(Path::new(volume), folder)?.display().to_string();
        }
        self.folder = Some(locate(Path::new("."), folder)?);
        Ok(())
    }

    fn check(&self) -> Result<()> {
        let kind = self
            .kind
            .context("the engine needs a `kind`: atom, llama.cpp, vllm, sglang or custom")?;
        for (key, words) in [("command", &self.command), ("build", &self.build)] {
            ensure!(
                words.as_ref().is_none_or(|words| !words.0.is_empty()),
                "`engine.{key}` is empty"
            );
        }
        for (key, limit) in [("start", self.start_timeout), ("stall", self.stall_timeout)] {
            ensure!(limit != Some(Duration::ZERO), "`engine.{key}_timeout` is zero; try 5m");
        }
        for pattern in &self.fatal {
            let regex = regex::Regex::new(pattern).context("`engine.fatal` has a bad pattern")?;
            ensure!(!regex.is_match(""), "the fatal pattern `{pattern}` would match every line");
        }
        let sources = [
            ("url", self.url.is_some()),
            ("release", self.release.is_some()),
            ("image", self.image.is_some()),
            ("binary", self.binary.is_some()),
            ("command", self.command.is_some()),
        ];
        let mut given = sources.iter().filter(|(_, given)| *given).map(|(key, _)| *key);
        if let (Some(first @ ("url" | "release")), Some(second)) = (given.next(), given.next()) {
            bail!(
                "`engine.{first}` and `engine.{second}` each say which engine to measure; keep one"
            );
        }
        ensure!(
            self.release.is_none() || kind == EngineKind::LlamaCpp,
            "`engine.release` is for llama.cpp; choose a version of {kind} with `image` or `checkout`"
        );
        if let Some(url) = &self.url {
            ensure!(
                reqwest::Url::parse(url).is_ok_and(|url| matches!(url.scheme(), "http" | "https")),
                "`engine.url` should look like http://127.0.0.1:8000"
            );
        } else if let Some(command) = &self.command {
            let args = self.args.iter().flat_map(|args| &args.0);
            let mut words =
                command.0.iter().chain(args).chain(self.env.values().map(|word| &word.0));
            ensure!(
                words.any(|word| word.contains("{port}")),
                "`engine.command` never uses `{{port}}`, the free port that the server must listen \
                 on; try [my-server, --port, \"{{port}}\"]"
            );
        } else {
            ensure!(
                kind != EngineKind::Custom,
                "a custom engine needs a `command`, such as [my-server, --port, \"{{port}}\"], or a `url`"
            );
        }
        Ok(())
    }

    /// The model's `path` in the form that `Variant::model_path` has, or why it could not load.
    pub fn resolve_model(&self, path: Option<&str>, folder: &Path) -> Result<Option<String>> {
        let Some(path) = path else {
            ensure!(
                self.url.is_some() || self.command.is_some(),
                "the model needs a `path`: a file, a folder, or a name on Hugging Face"
            );
            return Ok(None);
        };
        if self.url.is_some() {
            return Ok(Some(path.to_owned()));
        }
        let local = locate(Path::new(path), folder)?;
        if local.exists() {
            return Ok(Some(local.display().to_string()));
        }
        let in_container = self.image.is_some() && path.starts_with('/');
        let own_name = self.kind == Some(EngineKind::Custom) && !path.starts_with(['/', '.', '~']);
        ensure!(
            in_container || own_name || HubModel::parse(path).is_some(),
            "there is no model at `{}`; give a file, a folder, or a name on Hugging Face such as \
             OWNER/NAME or OWNER/NAME/FILE.gguf",
            local.display()
        );
        Ok(Some(path.to_owned()))
    }
}

/// `OWNER/NAME` or `OWNER/NAME/FILE.gguf` on Hugging Face, with an optional `@REVISION`.
#[derive(Debug, PartialEq, Eq)]
pub struct HubModel<'a> {
    pub repository: &'a str,
    pub file: Option<&'a str>,
    pub revision: &'a str,
}

impl<'a> HubModel<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let plain = |part: &str| {
            part.starts_with(|first: char| first.is_ascii_alphanumeric())
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.+".contains(c))
        };
        let (path, revision) = text.split_once('@').unwrap_or((text, "main"));
        let mut slashes = path.match_indices('/').map(|(at, _)| at);
        slashes.next()?;
        let (repository, file) = match slashes.next() {
            Some(at) => (&path[..at], Some(&path[at + 1..])),
            None => (path, None),
        };
        let valid = path.split('/').chain([revision]).all(plain)
            && file.is_some() == path.ends_with(".gguf");
        valid.then_some(Self { repository, file, revision })
    }
}

fn locate(path: &Path, folder: &Path) -> Result<PathBuf> {
    let path = match path.strip_prefix("~") {
        Ok(rest) => dirs::home_dir().context("there is no home folder for `~`")?.join(rest),
        Err(_) => folder.join(path),
    };
    std::path::absolute(&path).with_context(|| format!("cannot locate `{}`", path.display()))
}
