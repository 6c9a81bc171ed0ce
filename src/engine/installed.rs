//! A variant's engine and model, in place and ready to be started any number of times.

use std::fs;
use std::io::{Read, Seek};
use std::net::TcpListener;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use super::arguments::{self, Placeholders};
use super::container::Mount;
use super::gpu::Lease;
use super::launcher::{Job, Launcher};
use super::process::Process;
use super::server::{EXPORT_TIMEOUT, Server};
use super::{host, progress, recipe};
use crate::load::Target;
use crate::model::{Facts, fact};
use crate::suite::{EngineKind, Profiler, Variant};

pub struct Engine {
    launcher: Launcher,
    model: Option<String>,
    gpus: Option<u32>,
    placeholders: Placeholders,
    mounts: Vec<Mount>,
    /// Image, versions, hardware and arguments, with secrets taken out.
    pub facts: Facts,
}

/// The settings of a profiled start, and the folder for its traces.
pub struct Tracing {
    pub profiler: Profiler,
    pub folder: PathBuf,
}

/// Runs `engine.build`, where there is one, in the engine's checkout.
pub async fn build(variant: &Variant, out: &Path) -> Result<()> {
    let Some(words) = &variant.engine.build else { return Ok(()) };
    let launcher = Launcher::new(variant, out).await?;
    let _busy = progress::spinner("Building the engine".into());
    let job = Job {
        what: "the build",
        words: words.0.clone(),
        env: Default::default(),
        placeholders: Placeholders::new(
            &launcher.spec,
            &variant.name,
            variant.model_path.as_ref().unwrap_or(&variant.name),
        ),
        mounts: Vec::new(),
        fatal: &[],
        stdout: None,
    };
    Ok(launcher.spawn(job)?.finish(BUILD_TIMEOUT).await?)
}

/// A cold build of ROCm kernels for every architecture takes hours.
const BUILD_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(4 * 3600);

impl Engine {
    pub async fn install(variant: &Variant, out: &Path) -> Result<Self> {
        let launcher = Launcher::new(variant, out).await?;
        let spec = &launcher.spec;
        ensure!(
            spec.url.is_none() || variant.args.is_empty() && variant.env.is_empty(),
            "the server at `engine.url` is already running, so it cannot be given arguments or variables"
        );
        let model = variant.model_path.clone();
        let gpus = arguments::gpus(variant, spec);
        let facts = describe(&launcher, variant, gpus);
        let placeholders =
            Placeholders::new(spec, &variant.name, model.as_ref().unwrap_or(&variant.name));
        let mut engine = Self { launcher, model, gpus, placeholders, mounts: Vec::new(), facts };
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
        if let Some(binary) = &spec.binary {
            words[0] = binary.display().to_string();
        }
        let port = TcpListener::bind(("127.0.0.1", 0))?.local_addr()?.port();
        let target = self.target(format!("http://127.0.0.1:{port}"))?;
        let mut job = self.job("the engine", words, tracing);
        job.placeholders = job.placeholders.with("{port}", port);
        Server::await_ready(self.launch(job).await?, port, target, self.launcher.start_timeout())
            .await
    }

    /// Runs a program that lies beside the server's, and gives what it printed.
    pub async fn call(
        &self,
        program: &str,
        args: Vec<String>,
        tracing: Option<&Tracing>,
    ) -> Result<String> {
        let spec = &self.launcher.spec;
        ensure!(spec.url.is_none(), "{program} cannot run against `engine.url`");
        let server =
            spec.binary.clone().or(spec.command.as_ref().map(|words| (&words.0[0]).into()));
        let path = server.unwrap_or_default().with_file_name(program).display().to_string();
        let mut printed = tempfile::tempfile()?;
        let mut job = self.job(program, [vec![path], args].concat(), tracing);
        job.stdout = Some(printed.try_clone()?);
        let mut process = self.launch(job).await?;
        process.finish(self.launcher.start_timeout()).await?;
        keep_log(&process, tracing)?;
        let mut bytes = Vec::new();
        printed.rewind()?;
        printed.read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// The arguments that the suite and the command line give.
    pub fn args(&self) -> &[String] {
        self.launcher.spec.args.as_ref().map_or(&[], |args| &args.0)
    }

    /// Makes room for a profiled start. `None` where the engine has no profiler.
    pub fn tracing(&self) -> Result<Option<Tracing>> {
        let Launcher { spec, slug, .. } = &self.launcher;
        let profiler = spec.profile.clone().or_else(|| self.llama_profiler());
        let Some(profiler) = profiler.filter(|it| *it != Profiler::default() && spec.url.is_none())
        else {
            return Ok(None);
        };
        let (folder, ()) = self.launcher.fresh(
            "traces",
            |number| format!("{slug}-{number}"),
            |path| fs::create_dir(path),
        )?;
        Ok(Some(Tracing { profiler, folder }))
    }

    /// llama.cpp's profiler depends on its backend, and on a CPU there is none.
    fn llama_profiler(&self) -> Option<Profiler> {
        let recipe = match self.launcher.spec.kind? {
            EngineKind::LlamaCpp
                if host::has_rocm_gpu() && host::find_program("rocprofv3").is_some() =>
            {
                recipe::ROCPROFV3
            }
            EngineKind::LlamaCpp if !host::has_rocm_gpu() && Path::new("/dev/dri").exists() => {
                recipe::VULKAN
            }
            _ => return None,
        };
        recipe::parse(recipe).profile
    }

    fn job<'a>(&'a self, what: &'a str, words: Vec<String>, tracing: Option<&Tracing>) -> Job<'a> {
        let mut job = Job {
            what,
            words,
            env: Default::default(),
            placeholders: self.placeholders.clone(),
            mounts: self.mounts.clone(),
            fatal: &self.launcher.spec.fatal,
            stdout: None,
        };
        if let Some(Tracing { profiler, folder }) = tracing {
            job.words = [profiler.wrapper.0.clone(), job.words, profiler.args.0.clone()].concat();
            job.env = profiler.env.clone();
            job.placeholders = job.placeholders.with("{traces}", folder.display());
            job.mounts.push(Mount { path: folder.clone(), writable: true });
        }
        job
    }

    async fn launch(&self, job: Job<'_>) -> Result<Process> {
        let visible = ["ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"];
        let visible = visible.into_iter().find_map(|name| self.launcher.variable(name));
        let lease = match self.launcher.spec.shared_gpu {
            Some(true) => None,
            _ => Some(Lease::take(visible.as_deref()).await?),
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

    /// Lets a container see a local model, or else keep what it downloads for the next start.
    fn share_model(&mut self) -> Result<()> {
        let Some(model) = self.model.as_deref().map(Path::new) else { return Ok(()) };
        let env = &mut self.launcher.spec.env;
        if model.is_absolute() {
            // The other parts of a split file lie beside it.
            let folder =
                if model.is_file() { model.parent() } else { Some(model).filter(|it| it.exists()) };
            self.mounts.extend(folder.map(|path| Mount { path: path.into(), writable: false }));
        } else if !env.contains_key("HF_HOME") && !env.contains_key("HF_HUB_CACHE") {
            let path = host::hub_cache()?;
            env.insert("HF_HUB_CACHE".into(), crate::suite::Word(path.display().to_string()));
            self.mounts.push(Mount { path, writable: true });
        }
        Ok(())
    }
}

impl Tracing {
    /// Ends a profiled server, with time to write its traces.
    pub async fn finish(&self, server: Server) -> Result<()> {
        let Some(mut process) = server.process else { return Ok(()) };
        process
            .stop(if self.profiler.wrapper.0.is_empty() {
                super::server::GRACE
            } else {
                EXPORT_TIMEOUT
            })
            .await;
        keep_log(&process, Some(self))
    }
}

/// Where the timings are in the log, the log is the trace.
fn keep_log(process: &Process, tracing: Option<&Tracing>) -> Result<()> {
    if let Some(tracing) = tracing.filter(|tracing| tracing.profiler.log) {
        fs::copy(&process.log_file, tracing.folder.join("timings.log"))?;
    }
    Ok(())
}

fn describe(launcher: &Launcher, variant: &Variant, gpus: Option<u32>) -> Facts {
    let Launcher { spec, secrets, image, .. } = launcher;
    let mut facts = if spec.url.is_some() { Facts::new() } else { host::facts() };
    if let Some(image) = image {
        // The image has a ROCm of its own.
        facts.remove(fact::ROCM);
        facts.extend(image.facts.clone());
    }
    let args = spec.args.iter().flat_map(|args| &args.0).map(|word| secrets.hide(word));
    let own =
        |name: &String| variant.env.contains_key(name) || variant.engine.env.contains_key(name);
    let mut variables = spec
        .env
        .iter()
        .filter(|(name, _)| own(name))
        .map(|(name, value)| secrets.variable(name, &value.0));
    let described = [
        (fact::ARGUMENTS, secrets.hide(shell_words::join(args))),
        (fact::VARIABLES, variables.join(" ")),
        (fact::GPU_COUNT, gpus.map(|count| count.to_string()).unwrap_or_default()),
    ];
    facts.extend(
        described
            .into_iter()
            .filter(|(_, value)| !value.is_empty())
            .map(|(key, value)| (key.to_owned(), value)),
    );
    facts
}
