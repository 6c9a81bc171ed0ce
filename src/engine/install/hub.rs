//! GGUF files on Hugging Face.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use regex::Regex;
use serde::Deserialize;

use super::{cache, download};
use crate::engine::host;
use crate::model::digest;
use crate::suite::{HubFile, HubModel};

#[derive(Deserialize)]
struct Entry {
    path: String,
    lfs: Option<Stored>,
}

#[derive(Deserialize)]
struct Stored {
    /// The SHA-256 sum.
    oid: String,
}

pub fn url(path: &str) -> String {
    let endpoint = std::env::var("HF_ENDPOINT").unwrap_or("https://huggingface.co".into());
    format!("{}/{path}", endpoint.trim_end_matches('/'))
}

/// Once fetched, a model stays as it is, so that it cannot change under a baseline.
pub async fn install(model: &HubModel<'_>, token: Option<&str>) -> Result<PathBuf> {
    let HubModel { repository, revision, .. } = model;
    let name = format!("{}-{}", host::slug(&model.to_string()), digest(model.to_string(), 4));
    let folder = cache::once("models", &name, async |site| {
        let trouble = || format!("cannot look up {repository} on Hugging Face");
        let listing = url(&format!("api/models/{repository}/tree/{revision}?recursive=true"));
        let reply = download::get(&listing, token)?.send().await.with_context(trouble)?;
        ensure!(
            !matches!(reply.status().as_u16(), 401 | 403 | 404),
            "Hugging Face has no model {repository} at `{revision}`, or it needs an HF_TOKEN (HTTP {})",
            reply.status()
        );
        let listing = reply.error_for_status().with_context(trouble)?.json().await.with_context(trouble)?;
        let mut parts = Vec::new();
        for Entry { path, lfs } in choose(listing, model)? {
            let sha256 = lfs.with_context(|| format!("{path} has no SHA-256 sum to verify it by"))?.oid;
            let url = url(&format!("{repository}/resolve/{revision}/{path}"));
            parts.push((download::fetch(&url, token, &sha256, &site.downloads).await?, path));
        }
        for (file, path) in parts {
            fs::rename(file, site.staging.join(Path::new(&path).file_name().unwrap_or_default()))?;
        }
        Ok(())
    })
    .await?;
    // llama.cpp finds the other parts of a split file from the first.
    let first = fs::read_dir(&folder)?.flatten().map(|entry| entry.path()).min();
    first.with_context(|| format!("`{}` is empty; remove it", folder.display()))
}

/// The one model that the name stands for, in all its parts.
fn choose(entries: Vec<Entry>, model: &HubModel) -> Result<Vec<Entry>> {
    let is_model = |entry: &Entry| entry.path.ends_with(".gguf") && !entry.path.contains("mmproj");
    let mut models =
        entries.into_iter().filter(is_model).into_group_map_by(|entry| stem(&entry.path));
    let all = models
        .values()
        .filter_map(|parts| parts.iter().map(|part| part.path.clone()).min())
        .sorted()
        .join(", ");
    models.retain(|name, _| match model.file {
        HubFile::Path(path) => *name == stem(path),
        HubFile::Quantization(wanted) => {
            let name = name.to_lowercase();
            name.strip_suffix(&wanted.to_lowercase())
                .is_some_and(|rest| rest.ends_with(['-', '.', '_', '/']))
        }
        HubFile::Unnamed => true,
    });
    match models.into_values().exactly_one() {
        Ok(parts) => Ok(parts),
        Err(_) if all.is_empty() => {
            bail!("{} has no GGUF file, which llama.cpp needs", model.repository)
        }
        Err(_) => bail!(
            "`{model}` does not name exactly one GGUF file; add one of these to {}/: {all}",
            model.repository
        ),
    }
}

fn stem(path: &str) -> String {
    static ENDING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(-[0-9]{5}-of-[0-9]{5})?\.gguf$").expect("the pattern is valid")
    });
    ENDING.replace(path, "").into_owned()
}
