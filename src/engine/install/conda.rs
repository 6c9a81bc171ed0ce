//! conda-forge's CPU and Vulkan build of llama.cpp, from a list of packages and without a solver.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rattler_conda_types::{Channel, ChannelConfig, Subdir};

use super::{PINNED, cache, download};

/// As `sha256sum` prints them: only the packages whose libraries the programs load.
const PACKAGES: &str = include_str!("llama.cpp-linux-64.sha256");

pub async fn install() -> Result<PathBuf> {
    cache::once("engines", &format!("llama.cpp-{PINNED}-conda-forge"), async |site| {
        let mut config = ChannelConfig::default_with_root_dir(PathBuf::new());
        if let Ok(mirror) = std::env::var("CONDA_CHANNEL_ALIAS") {
            config.channel_alias = mirror.parse().context("CONDA_CHANNEL_ALIAS is not a URL")?;
        }
        let channel = Channel::from_name("conda-forge", &config).platform_url(Subdir::Linux64);
        let mut packages = Vec::new();
        for (sha256, name) in PACKAGES.lines().filter_map(|line| line.split_once("  ")) {
            let url = channel.join(name)?;
            packages
                .push((name, download::fetch(url.as_str(), None, sha256, &site.downloads).await?));
        }
        cache::slowly("Unpacking llama.cpp", move || {
            packages.iter().try_for_each(|(name, file)| {
                unpack(name, file, &site.staging).with_context(|| format!("cannot unpack {name}"))
            })
        })
        .await
    })
    .await
}

/// A `.conda` file is a zip around a compressed tar. The programs find their libraries by relative
/// paths, so no prefix needs rewriting.
fn unpack(name: &str, file: &Path, prefix: &Path) -> Result<()> {
    let mut zip = zip::ZipArchive::new(File::open(file)?)?;
    let content = zip.by_name(&format!("pkg-{}.tar.zst", name.trim_end_matches(".conda")))?;
    Ok(tar::Archive::new(zstd::Decoder::new(content)?).unpack(prefix)?)
}
