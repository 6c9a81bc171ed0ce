//! The bundled llama.cpp and its models, fetched once into the user's cache.

mod cache;
mod conda;
mod download;
mod gguf;
mod hub;
mod release;
mod smollm;

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::host;
use crate::suite::{Backend, EngineSpec, HubModel};

/// The upstream build that is bundled, from conda-forge or from upstream itself.
const PINNED: &str = "b9222";

pub struct Llama {
    pub server: PathBuf,
    /// Its own `--version` may say build 1.
    pub version: String,
    /// A GPU backend that it must be seen to use, as it would fall back on the CPU in silence.
    pub needs: Option<Backend>,
}

pub async fn llama(spec: &EngineSpec) -> Result<Llama> {
    ensure!(cfg!(target_os = "linux"), "llama.cpp is bundled for Linux only; set `engine.binary`");
    let asked = spec.backend.or(host::has_rocm().then_some(Backend::Rocm));
    if asked.is_none() && spec.release.is_none() && cfg!(target_arch = "x86_64") {
        let server = conda::install().await?.join("bin/llama-server");
        return Ok(Llama { server, version: format!("{PINNED} (conda-forge)"), needs: None });
    }
    let backend =
        asked.unwrap_or(if host::has_graphics() { Backend::Vulkan } else { Backend::Cpu });
    let tag = spec.release.as_deref().unwrap_or(PINNED);
    Ok(Llama {
        server: release::install(tag, backend).await?,
        version: format!("{tag} ({backend})"),
        needs: asked.filter(|backend| *backend != Backend::Cpu),
    })
}

/// A GGUF file for a model on Hugging Face.
pub async fn model(model: &HubModel<'_>, token: Option<&str>) -> Result<PathBuf> {
    if *model == smollm::MODEL { smollm::install().await } else { hub::install(model, token).await }
}
