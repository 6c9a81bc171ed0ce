//! A variant's engine and model, in place and ready to be started any number of times.

use std::io::{Read, Seek};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::arguments::{self, Placeholders};
use super::container::Mount;
use super::gpu::Lease;
use super::launcher::{Job, Launcher};
use super::process::Process;
use super::{Server, Tracing, facts, host, install, tracing};
use crate::load::Target;
use crate::model::{Facts, fact};
use crate::suite::{Backend, EngineKind, HubModel, Profiler, Variant, Word};

/// A benchmark program prints a few lines for one config.
const PRINTED_LIMIT: u64 = 16 << 20;

pub struct Engine {
    launcher: Launcher,
    name: String,
    model: Option<String>,
    gpus: Option<u32>,
    mounts: Vec<Mount>,
    /// Image, versions, hardware and arguments, with secrets taken out.
    pub facts: Facts,
}

impl Engine {
    pub async fn install(variant: &Variant, out: &Path) -> Result<Self> {
        let launcher = Launcher::new(variant, out).await?;
        let gpus = arguments::gpus(variant, &launcher.spec);
        let facts = facts::describe(&launcher, variant, gpus);
        let (name, model) = (variant.name.clone(), variant.model_path.clone());
        let mut engine = Self { launcher, name, model, gpus, mounts: Vec::new(), facts };
        if variant.engine.is_downloaded() {
            engine.install_llama().await?;
        }
        if variant.engine.kind == Some(EngineKind::LlamaCpp) && variant.engine.url.is_none() {
            engine.install_gguf().await?;
        }
        if engine.launcher.image.is_some() {
            engine.share_model()?;
        }
        Ok(engine)
    }

    /// Starts the server, or attaches to it, and returns once it has answered a completion.
    pub async fn serve(&self, tracing: Option<&Tracing>) -> Result<Server> {
        let spec = &self.launcher.spec;
        if let Some(url) = &spec.url {
            let url = url.trim_end_matches('/').trim_end_matches("/v1").to_owned();
            return Server::attach(Target { model: self.model.clone(), ..self.target(url)? }).await;
        }
        let mut words = arguments::command_line(spec);
        arguments::check_port(&words)?;
        words[0] = self.program().display().to_string();
        let (port, _reservation) = host::free_port()?;
        let target = self.target(format!("http://127.0.0.1:{port}"))?;
        let mut job = self.job("the engine", words, tracing);
        job.placeholders.set("{port}", port);
        Server::await_ready(self.launch(job).await?, port, target, self.launcher.start_timeout())
            .await
    }

    /// Ends a profiled server, and gathers its traces.
    pub async fn finish(&self, server: Server, tracing: &Tracing) -> Result<()> {
        let Some(mut process) = server.process else { return Ok(()) };
        process.stop(tracing.grace()).await;
        tracing.collect(&process, &self.launcher).await
    }

    /// Runs a program that lies beside the server's, and gives what it printed.
    pub async fn call(
        &self,
        program: &str,
        args: Vec<String>,
        tracing: Option<&Tracing>,
    ) -> Result<String> {
        ensure!(self.launcher.spec.url.is_none(), "{program} cannot run against `engine.url`");
        let path = self.program().with_file_name(program).display().to_string();
        let mut printed = tempfile::tempfile()?;
        let job = self.job(program, [vec![path], args].concat(), tracing);
        let mut process = self.launch(Job { stdout: Some(printed.try_clone()?), ..job }).await?;
        process.finish(self.launcher.start_timeout(), "`engine.start_timeout`").await?;
        if let Some(tracing) = tracing {
            tracing.collect(&process, &self.launcher).await?;
        }
        let mut bytes = Vec::new();
        printed.rewind()?;
        printed.take(PRINTED_LIMIT).read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// The arguments that the suite and the command line give.
    pub fn args(&self) -> &[String] {
        self.launcher.spec.args.as_ref().map_or(&[], |args| &args.0)
    }

    pub fn profiler(&self) -> Option<Profiler> {
        tracing::profiler(&self.launcher.spec)
    }

    /// Makes room for a profiled start.
    pub fn tracing(&self) -> Result<Tracing> {
        Tracing::new(self.profiler().context("the engine has no profiler")?, &self.launcher)
    }

    fn program(&self) -> PathBuf {
        let spec = &self.launcher.spec;
        spec.binary
            .clone()
            .unwrap_or_else(|| spec.command.iter().map(|words| &words.0[0]).collect())
    }

    async fn install_llama(&mut self) -> Result<()> {
        let llama = install::llama(&self.launcher.spec).await?;
        self.launcher.spec.binary = Some(llama.server);
        self.facts.insert(fact::ENGINE_VERSION.into(), llama.version);
        if let Some(backend) = llama.needs {
            self.expect_device(backend).await?;
        }
        Ok(())
    }

    async fn install_gguf(&mut self) -> Result<()> {
        if let Some(model) = self.model.as_deref().and_then(HubModel::parse) {
            let file =
                install::model(&model, self.launcher.variable("HF_TOKEN").as_deref()).await?;
            self.model = Some(file.display().to_string());
        }
        Ok(())
    }

    async fn expect_device(&self, backend: Backend) -> Result<()> {
        let devices = self.call("llama-server", vec!["--list-devices".into()], None).await?;
        ensure!(
            devices.to_lowercase().contains(&format!("{backend}0:")),
            "llama.cpp's {backend} build finds no GPU, and would measure the CPU instead; check the \
             host's libraries, or name another `engine.backend` or your own `engine.binary`"
        );
        Ok(())
    }

    /// Lets a container see a local model, or else keep what it downloads for the next start.
    fn share_model(&mut self) -> Result<()> {
        let Some(model) = self.model.as_deref().map(Path::new) else { return Ok(()) };
        let env = &mut self.launcher.spec.env;
        if model.is_absolute() {
            self.mounts.extend(Mount::of_model(model));
        } else if !env.contains_key("HF_HOME") && !env.contains_key("HF_HUB_CACHE") {
            let path = host::hub_cache()?;
            env.insert("HF_HUB_CACHE".into(), Word(path.display().to_string()));
            self.mounts.push(Mount { path, writable: true });
        }
        Ok(())
    }

    fn job<'a>(&'a self, what: &'a str, words: Vec<String>, tracing: Option<&Tracing>) -> Job<'a> {
        let Self { launcher: Launcher { spec, .. }, name, model, .. } = self;
        let mut job = Job {
            placeholders: Placeholders::new(spec, name, model.as_ref().unwrap_or(name)),
            mounts: self.mounts.clone(),
            fatal: &spec.fatal,
            ..Job::new(what, words)
        };
        if let Some(tracing) = tracing {
            tracing.apply(&mut job);
        }
        job
    }

    async fn launch(&self, job: Job<'_>) -> Result<Process> {
        let variable = |name| self.launcher.variable(name);
        // HIP counts among those that ROCr leaves it.
        let visible = [
            variable("ROCR_VISIBLE_DEVICES"),
            variable("HIP_VISIBLE_DEVICES").or(variable("CUDA_VISIBLE_DEVICES")),
        ];
        let lease = match self.launcher.spec.shared_gpu {
            Some(true) => None,
            _ => Some(Lease::take(visible.iter().flatten()).await?),
        };
        let mut process = self.launcher.spawn(job)?;
        process.gpus = lease;
        Ok(process)
    }

    fn target(&self, url: String) -> Result<Target> {
        let spec = &self.launcher.spec;
        let api_key =
            match &spec.api_key_env {
                Some(name) => Some(self.launcher.variable(name).with_context(|| {
                    format!("`engine.api_key_env` names {name}, which is not set")
                })?),
                None => arguments::value(&arguments::command_line(spec), &["--api-key"])
                    .map(str::to_owned),
            };
        Ok(Target {
            url,
            model: None,
            api_key,
            token_ids: spec.token_ids,
            extra_body: spec.request.clone().into_iter().collect(),
            stall_timeout: spec.stall_timeout.expect("every recipe has a stall timeout"),
            gpus: self.gpus,
        })
    }
}
