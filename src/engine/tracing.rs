//! A profiled start: what it adds to the engine's command, and where its traces go.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use super::container::Mount;
use super::launcher::{Job, Launcher};
use super::process::Process;
use super::server::{EXPORT_TIMEOUT, GRACE};
use super::{host, recipe};
use crate::suite::{Backend, EngineKind, EngineSpec, Profiler};

pub struct Tracing {
    pub profiler: Profiler,
    pub folder: PathBuf,
}

impl Tracing {
    pub(super) fn new(profiler: Profiler, launcher: &Launcher) -> Result<Self> {
        let name = |number| format!("{}-{number}", launcher.slug);
        let (folder, ()) = launcher.fresh("traces", name, |path| fs::create_dir(path))?;
        Ok(Self { profiler, folder })
    }

    pub(super) fn apply(&self, job: &mut Job) {
        let Profiler { wrapper, args, env, .. } = &self.profiler;
        job.words = [&wrapper.0[..], &job.words, &args.0].concat();
        job.env.clone_from(env);
        job.placeholders.set("{traces}", self.folder.display());
        job.mounts.push(Mount { path: self.folder.clone(), writable: true });
    }

    /// A wrapper writes its traces only when the engine ends, and so gets time for that.
    pub(super) fn grace(&self) -> Duration {
        if self.profiler.wrapper.0.is_empty() { GRACE } else { EXPORT_TIMEOUT }
    }

    pub(super) async fn collect(&self, ended: &Process, launcher: &Launcher) -> Result<()> {
        if self.profiler.log {
            fs::copy(&ended.log_file, self.folder.join("timings.log"))?;
        }
        launcher.reclaim(&self.folder).await
    }
}

/// An attached server has none, as its traces would land on a machine that may not be this one.
pub fn profiler(spec: &EngineSpec) -> Option<Profiler> {
    let profiler = spec.profile.clone().or_else(|| llama_profiler(spec));
    profiler.filter(|profiler| *profiler != Profiler::default() && spec.url.is_none())
}

/// llama.cpp's profiler depends on its backend, and on a CPU there is none.
fn llama_profiler(spec: &EngineSpec) -> Option<Profiler> {
    let backend = spec.backend.or(host::has_rocm().then_some(Backend::Rocm));
    // What an image holds shows only by trying.
    let has_rocprof = spec.image.is_some() || host::find_program("rocprofv3").is_some();
    let recipe = match (spec.kind?, backend.or(host::has_graphics().then_some(Backend::Vulkan))?) {
        (EngineKind::LlamaCpp, Backend::Rocm) if has_rocprof => recipe::ROCPROFV3,
        (EngineKind::LlamaCpp, Backend::Vulkan) => recipe::VULKAN,
        _ => return None,
    };
    recipe::parse(recipe).profile
}
