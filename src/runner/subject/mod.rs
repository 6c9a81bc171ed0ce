//! A variant made ready to measure, whatever its engine and workload.

mod checkouts;
mod tool;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail};

use crate::engine::{self, Engine, Secrets, Server, Tracing};
use crate::model::{Facts, Failure, Measurement, Profile, Serving};
use crate::profile;
use crate::suite::{Point, Variant, Workload};
pub(super) use checkouts::{Checkouts, build_inputs};

/// A variant whose engine and model are installed.
pub struct Subject {
    engine: Arc<Engine>,
    secrets: Secrets,
    /// Benchmark programs need no server.
    serves: bool,
    out: PathBuf,
}

/// A started engine. Dropping it ends the engine too, though less gently than `stop`.
pub struct Session {
    engine: Arc<Engine>,
    secrets: Secrets,
    server: Option<Server>,
}

/// A name for this machine's hardware.
pub fn default_testbed() -> String {
    engine::testbed()
}

impl Subject {
    /// Runs `engine.build`, if there is one, in `engine.checkout`.
    pub async fn build(variant: &Variant, out: &Path) -> Result<(), Failure> {
        engine::build(variant, out).await.map_err(|error| failure(error, &Secrets::of(variant)))
    }

    /// Logs and traces go under `out`.
    pub async fn prepare(variant: &Variant, out: &Path) -> Result<Self, Failure> {
        let secrets = Secrets::of(variant);
        let engine =
            Engine::install(variant, out).await.map_err(|error| failure(error, &secrets))?;
        let serves =
            variant.points.iter().all(|point| matches!(point.workload, Workload::Serving(_)));
        Ok(Self { engine: Arc::new(engine), secrets, serves, out: out.to_owned() })
    }

    /// Image, versions, hardware and arguments, with secrets taken out.
    pub fn environment(&self) -> Facts {
        self.engine.facts.clone()
    }

    pub async fn start(&self) -> Result<Session, Failure> {
        let server = match self.serves {
            true => {
                Some(self.engine.serve(None).await.map_err(|error| failure(error, &self.secrets))?)
            }
            false => None,
        };
        Ok(Session { engine: self.engine.clone(), secrets: self.secrets.clone(), server })
    }

    /// Whether the engine has a profiler.
    pub fn can_profile(&self) -> bool {
        self.engine.profiler().is_some()
    }

    /// A short profiled pass on an engine start of its own.
    pub async fn profile(&self, point: &Point) -> Result<Profile, Failure> {
        self.try_profile(point).await.map_err(|error| failure(error, &self.secrets))
    }

    async fn try_profile(&self, point: &Point) -> Result<Profile> {
        let tracing = self.engine.tracing()?;
        match &point.workload {
            Workload::Serving(load) => self.trace_server(load, &tracing).await?,
            Workload::Tool(call) => drop(tool::measure(&self.engine, call, Some(&tracing)).await?),
        }
        let out = std::path::absolute(&self.out)?;
        let files =
            walkdir::WalkDir::new(&tracing.folder).sort_by_file_name().into_iter().flatten();
        let traces: Vec<_> = files
            .filter(|entry| entry.file_type().is_file())
            .filter_map(|file| Some(file.path().strip_prefix(&out).ok()?.display().to_string()))
            .collect();
        if traces.is_empty() {
            bail!(
                "the profiled pass left no trace in `{}`; see `engine.profile`",
                tracing.folder.display()
            );
        }
        // Reading gigabytes must not keep the runtime from hearing Ctrl-C.
        let table = tokio::task::spawn_blocking(move || profile::read(&tracing.folder)).await??;
        Ok(Profile { table: profile::trimmed(table), traces })
    }

    /// One wave of requests with a few steps of decoding, as traces grow by megabytes a step.
    async fn trace_server(&self, load: &Serving, tracing: &Tracing) -> Result<()> {
        let wave =
            Serving { osl: load.osl.min(64), num_prompts: load.concurrency, warmups: 0, ..*load };
        let mut server = self.engine.serve(Some(tracing)).await?;
        if tracing.profiler.routes {
            server.measure(&wave, false).await?;
            server.post("/start_profile").await?;
        }
        server.measure(&wave, false).await?;
        if tracing.profiler.routes {
            server.post("/stop_profile").await?;
        }
        self.engine.finish(server, tracing).await
    }
}

impl Session {
    /// After a failure the engine is not to be trusted: stop it, and start another.
    pub async fn measure(&mut self, point: &Point) -> Result<Measurement, Failure> {
        self.try_measure(point).await.map_err(|error| failure(error, &self.secrets))
    }

    pub async fn stop(mut self) {
        self.stop_server().await;
    }

    async fn try_measure(&mut self, point: &Point) -> Result<Measurement> {
        match &point.workload {
            Workload::Serving(load) => {
                let server = match &mut self.server {
                    Some(server) => server,
                    stopped => stopped.insert(self.engine.serve(None).await?),
                };
                let every_gap = point.gates.iter().any(|gate| gate.metric.name().contains("_itl_"));
                Ok(server.measure(load, every_gap).await?)
            }
            Workload::Tool(call) => {
                // An idle server would still hold the GPU's memory.
                self.stop_server().await;
                tool::measure(&self.engine, call, None).await
            }
        }
    }

    async fn stop_server(&mut self) {
        if let Some(server) = self.server.take() {
            server.stop().await;
        }
    }
}

/// Everything that leaves this module as a failure passes here, and loses its secrets.
pub(super) fn failure(error: anyhow::Error, secrets: &Secrets) -> Failure {
    let log_tail = error.downcast_ref::<Failure>().map(|failure| failure.log_tail.clone());
    Failure { cause: secrets.hide(format!("{error:#}")), log_tail: log_tail.unwrap_or_default() }
}
