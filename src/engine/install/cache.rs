//! Folders in the cache that are either whole or absent.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

use crate::engine::{host, progress};

/// Where an installation does its work.
pub struct Site {
    /// Survives an interruption, so that downloads resume.
    pub downloads: PathBuf,
    /// Starts empty, and becomes the installed folder.
    pub staging: PathBuf,
}

/// The folder `name`, made by `install` unless it is there. Of two runs at once, one waits.
pub async fn once(
    shelf: &str,
    name: &str,
    install: impl AsyncFnOnce(Site) -> Result<()>,
) -> Result<PathBuf> {
    let folder = host::cache(shelf)?.join(name);
    if folder.exists() {
        return Ok(folder);
    }
    let _lock = lock(&folder.with_added_extension("lock")).await?;
    if !folder.exists() {
        let work = folder.with_added_extension("partial");
        let (downloads, staging) = (work.join("downloads"), work.join("staging"));
        if staging.exists() {
            fs::remove_dir_all(&staging)?;
        }
        fs::create_dir_all(&downloads)?;
        fs::create_dir(&staging)?;
        install(Site { downloads, staging: staging.clone() }).await?;
        fs::rename(staging, &folder)?;
        fs::remove_dir_all(work)?;
    }
    Ok(folder)
}

/// Does slow work off the runtime's thread, which must stay free to hear Ctrl-C.
pub async fn slowly<T: Send + 'static>(
    doing: &str,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let _busy = progress::spinner(doing.to_owned());
    tokio::task::spawn_blocking(work).await?
}

async fn lock(path: &Path) -> Result<File> {
    let file = File::create(path).with_context(|| format!("cannot write `{}`", path.display()))?;
    let mut waiting = None;
    loop {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => {
                waiting.get_or_insert_with(|| {
                    progress::spinner("Waiting for another run's download".into())
                });
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
            locked => return Ok(locked.map(|()| file)?),
        }
    }
}
