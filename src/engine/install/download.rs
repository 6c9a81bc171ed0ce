//! Downloads that resume, and that count only once their SHA-256 sum is right.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use indicatif::ProgressBar;
use reqwest::{RequestBuilder, StatusCode, header};
use sha2::{Digest, Sha256};

use crate::engine::progress;

const TRIES: u32 = 4;

/// The token is dropped on a redirect to another host.
pub fn get(url: &str, token: Option<&str>) -> Result<RequestBuilder> {
    let client = reqwest::Client::builder()
        .user_agent(concat!("perfhound/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(Duration::from_secs(30))
        .read_timeout(Duration::from_secs(300))
        .build()?;
    Ok(token.into_iter().fold(client.get(url), RequestBuilder::bearer_auth))
}

/// Gives the verified file, in `folder`.
pub async fn fetch(url: &str, token: Option<&str>, sha256: &str, folder: &Path) -> Result<PathBuf> {
    let name: String = url.rsplit('/').next().unwrap_or(url).escape_default().collect();
    let whole = folder.join(crate::engine::host::slug(sha256));
    let part = whole.with_extension("part");
    if whole.exists() {
        return Ok(whole);
    }
    let bar = progress::download(format!("Downloading {name}"));
    let mut tries = 0;
    loop {
        let had = size(&part);
        let error = match resume(get(url, token)?, &part, &bar).await {
            Ok(()) if sum(part.clone()).await? == sha256 => break,
            Ok(()) => {
                fs::remove_file(&part)?;
                let error = anyhow::anyhow!("its SHA-256 sum is not the expected {sha256}");
                // What an earlier try left may have been the damaged part.
                if had == 0 {
                    tries = TRIES
                }
                error
            }
            Err(error) if is_passing(&error) => error,
            Err(error) => return Err(error.context(format!("cannot download {name}"))),
        };
        tries += u32::from(size(&part) <= had);
        if tries >= TRIES {
            bail!("cannot download {name}: {error:#}");
        }
        tokio::time::sleep(Duration::from_millis(500) * tries * tries).await;
    }
    fs::rename(part, &whole)?;
    Ok(whole)
}

async fn resume(request: RequestBuilder, part: &Path, bar: &ProgressBar) -> Result<()> {
    let mut had = size(part);
    let request =
        if had > 0 { request.header(header::RANGE, format!("bytes={had}-")) } else { request };
    // A signed address is a secret of sorts, and no help to the reader.
    let response = request.send().await.map_err(reqwest::Error::without_url)?;
    match response.status() {
        StatusCode::RANGE_NOT_SATISFIABLE if had > 0 => return Ok(()),
        StatusCode::PARTIAL_CONTENT => {}
        _ => had = 0,
    }
    let mut response = response.error_for_status().map_err(reqwest::Error::without_url)?;
    let trouble = || format!("cannot write `{}`", part.display());
    let mut file = File::options().create(true).append(true).open(part).with_context(trouble)?;
    file.set_len(had)?;
    bar.set_length(had + response.content_length().unwrap_or(0));
    bar.set_position(had);
    while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
        file.write_all(&chunk).with_context(trouble)?;
        bar.inc(chunk.len() as u64);
    }
    Ok(())
}

/// The network's fault or the server's, where a full disk or a refusal would not pass.
fn is_passing(error: &anyhow::Error) -> bool {
    let status = error.downcast_ref::<reqwest::Error>().map(reqwest::Error::status);
    status.is_some_and(|status| status.is_none_or(|status| status.is_server_error()))
}

fn size(path: &Path) -> u64 {
    fs::metadata(path).map_or(0, |metadata| metadata.len())
}

async fn sum(path: PathBuf) -> Result<String> {
    let hashing = tokio::task::spawn_blocking(move || {
        let (mut file, mut hasher, mut buffer) =
            (File::open(path)?, Sha256::new(), vec![0; 1 << 20]);
        while let length @ 1.. = file.read(&mut buffer)? {
            hasher.update(&buffer[..length]);
        }
        Ok(hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect())
    });
    hashing.await?
}
