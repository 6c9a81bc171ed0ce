//! Reading users' text files.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};

pub fn read_text(path: &Path, limit_mib: u64) -> Result<String> {
    File::open(path)
        .map_err(anyhow::Error::from)
        .and_then(|file| text_of(file, limit_mib))
        .with_context(|| format!("cannot read `{}`", path.display()))
}

pub fn text_of(source: impl Read, limit_mib: u64) -> Result<String> {
    let mut bytes = Vec::new();
    let size = source.take((limit_mib << 20) + 1).read_to_end(&mut bytes)?;
    ensure!(size as u64 <= limit_mib << 20, "it is over the limit of {limit_mib} MiB");
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}
