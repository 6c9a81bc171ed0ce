//! Builds a checkout, where its engine would run.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::launcher::{Job, Launcher};
use super::progress;
use crate::suite::Variant;

/// A cold build of ROCm kernels for every architecture takes hours.
const TIMEOUT: Duration = Duration::from_secs(4 * 3600);

/// Runs `engine.build`, where there is one, in the engine's checkout.
pub async fn build(variant: &Variant, out: &Path) -> Result<()> {
    let Some(words) = &variant.engine.build else { return Ok(()) };
    // All variants share the build, so it gets the engine's variables alone.
    let shared = Variant { env: Default::default(), ..variant.clone() };
    let launcher = Launcher::new(&shared, out).await?;
    let _busy = progress::spinner("Building the engine".into());
    let built = launcher
        .spawn(Job::new("the build", words.0.clone()))?
        .finish(TIMEOUT, "the limit for a build")
        .await;
    if let Some(checkout) = &variant.engine.checkout {
        launcher.reclaim(checkout).await?;
    }
    Ok(built?)
}
