//! Upstream's own builds of llama.cpp, by release tag.

use std::env;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use reqwest::StatusCode;
use serde::Deserialize;

use super::{cache, download};
use crate::engine::host;
use crate::suite::Backend;

const GITHUB: &str = "https://api.github.com";

#[derive(Deserialize)]
struct Release {
    assets: Vec<Asset>,
}

#[derive(Deserialize)]
struct Asset {
    name: String,
    browser_download_url: String,
    digest: Option<String>,
}

/// Gives the path of its `llama-server`.
pub async fn install(tag: &str, backend: Backend) -> Result<PathBuf> {
    let plain = tag.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c));
    ensure!(plain, "`{tag}` is not a release of llama.cpp, which look like b8149");
    let name = format!("llama.cpp-{}-{backend}", host::slug(tag));
    let folder = cache::once("engines", &name, async |site| {
        let asset = choose(tag, backend).await?;
        let sha256 = asset.digest.as_deref().and_then(|digest| digest.strip_prefix("sha256:"));
        let sha256 =
            sha256.with_context(|| format!("{} has no digest to verify it by", asset.name))?;
        let archive =
            download::fetch(&asset.browser_download_url, None, sha256, &site.downloads).await?;
        cache::slowly("Unpacking llama.cpp", move || {
            let tar = flate2::read::GzDecoder::new(File::open(archive)?);
            tar::Archive::new(tar)
                .unpack(&site.staging)
                .with_context(|| format!("cannot unpack {}", asset.name))?;
            server(&site.staging).map(drop)
        })
        .await
    });
    server(&folder.await?)
}

async fn choose(tag: &str, backend: Backend) -> Result<Asset> {
    // Anonymous calls share a small allowance, but a token may go to its own GitHub only.
    let mirror = env::var("PERFHOUND_LLAMA_RELEASES").ok();
    let ours = mirror.is_none() && env::var("GITHUB_API_URL").ok().is_none_or(|url| url == GITHUB);
    let token = env::var("GITHUB_TOKEN").ok().filter(|token| ours && !token.is_empty());
    let releases = mirror.unwrap_or(format!("{GITHUB}/repos/ggml-org/llama.cpp/releases"));
    let trouble = || format!("cannot look up llama.cpp's release {tag}");
    let reply = download::get(&format!("{releases}/tags/{tag}"), token.as_deref())?
        .send()
        .await
        .with_context(trouble)?;
    ensure!(reply.status() != StatusCode::NOT_FOUND, "llama.cpp has no release {tag}");
    let release: Release =
        reply.error_for_status().with_context(trouble)?.json().await.with_context(trouble)?;

    let flavour = match backend {
        Backend::Rocm => r"rocm-[0-9.]+-",
        Backend::Vulkan => "vulkan-",
        Backend::Cpu => "",
    };
    let arch = if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" };
    let wanted = regex::Regex::new(&format!(r"-bin-ubuntu-{flavour}{arch}\.tar\.gz$"))?;
    let fitting = release.assets.into_iter().filter(|asset| wanted.is_match(&asset.name));
    let version = |asset: &Asset| -> Vec<u32> {
        asset.name.split(['-', '.']).filter_map(|part| part.parse().ok()).collect()
    };
    fitting.max_by_key(version).with_context(|| {
        format!(
            "llama.cpp's release {tag} has no {backend} build for Linux {arch} as a .tar.gz; choose \
             another `engine.backend`, or build that commit from a checkout"
        )
    })
}

fn server(folder: &Path) -> Result<PathBuf> {
    let mut files = walkdir::WalkDir::new(folder).into_iter().flatten();
    let found = files.find(|entry| entry.file_name() == "llama-server");
    Ok(found.context("the release has no llama-server")?.into_path())
}
