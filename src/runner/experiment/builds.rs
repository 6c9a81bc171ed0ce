//! Built checkouts, kept in the user's cache.
//!
//! Each has a lock file beside it: locked for one while it is built, and shared while it is used.

use std::cmp::Reverse;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use itertools::Itertools;

use super::git::Repository;
use crate::engine;
use crate::runner::subject::{Subject, build_inputs};
use crate::store::digest;
use crate::suite::Variant;

/// A build takes gigabytes. This many are enough to repeat a bisection of a thousand commits.
const KEPT: usize = 16;

/// Stays in the cache at least until it is dropped.
pub struct Build {
    pub checkout: PathBuf,
    _lock: File,
}

impl Build {
    /// `building` is called if the cache does not have it.
    pub async fn of(
        repository: &Repository,
        commit: &str,
        variant: &Variant,
        out: &Path,
        mut building: impl FnMut(),
    ) -> Result<Self> {
        let cache = engine::cache("builds")?;
        let inputs = (build_inputs(&variant.engine), repository.folder_in(Path::new("")));
        let tree = cache.join(format!("{commit:.12}-{}", digest(&format!("{inputs:?}"))));
        let (checkout, built) = (repository.folder_in(&tree), tree.with_extension("built"));
        let mut variant = variant.clone();
        variant.engine.checkout = Some(checkout.clone());
        let lock = File::create(tree.with_extension("lock"))?;
        let is_built = || built.exists() && tree.exists();
        while !(taken(lock.try_lock_shared())? && is_built()) {
            lock.unlock()?;
            if !taken(lock.try_lock())? {
                tokio::time::sleep(Duration::from_millis(fastrand::u64(100..300))).await;
            } else if !is_built() {
                building();
                prune(&cache);
                remove(&tree)?;
                fs::create_dir(&tree)?;
                repository.check_out(commit, &tree).await?;
                Subject::build(&variant, out).await?;
                fs::write(&built, "")?;
            }
        }
        Ok(Self { checkout, _lock: lock })
    }
}

fn taken(attempt: Result<(), TryLockError>) -> Result<bool> {
    match attempt {
        Err(TryLockError::WouldBlock) => Ok(false),
        attempt => attempt.map(|()| true).context("cannot lock the build cache"),
    }
}

/// Removes the builds that were used longest ago, as far as it can. Opening a lock file dates it.
fn prune(cache: &Path) {
    let entries = fs::read_dir(cache).into_iter().flatten().flatten().map(|entry| entry.path());
    let used = |tree: &PathBuf| tree.with_extension("lock").metadata()?.modified();
    let trees = entries.filter(|path| path.is_dir());
    for tree in trees.sorted_by_cached_key(|tree| Reverse(used(tree).ok())).skip(KEPT - 1) {
        if let Ok(lock) = File::open(tree.with_extension("lock"))
            && lock.try_lock().is_ok()
        {
            let _ = remove(&tree);
        }
    }
}

fn remove(tree: &Path) -> Result<()> {
    let built = tree.with_extension("built");
    if built.exists() {
        fs::remove_file(built)?;
    }
    if tree.exists() {
        fs::remove_dir_all(tree).with_context(|| format!("cannot remove `{}`", tree.display()))?;
    }
    Ok(())
}
