//! From what a user calls a revision to the engine that it stands for.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::git::Repository;
use crate::stats::experiment::Revision;
use crate::suite::{EngineKind, EngineSpec, Plan};

/// Several times as many releases as llama.cpp has made.
const MOST_RELEASES: u32 = 100_000;

pub struct Revisions {
    /// As the user gave it.
    source: Option<PathBuf>,
    engines: Vec<EngineSpec>,
    /// Opened when the first commit is named.
    repository: Option<Repository>,
}

impl Revisions {
    pub fn new(plan: &Plan, source: Option<&Path>) -> Result<Self> {
        let engines: Vec<_> = plan.variants.iter().map(|variant| variant.engine.clone()).collect();
        ensure!(
            engines.iter().all(|engine| engine.url.is_none()),
            "the engine must be started afresh for every measurement, so `engine.url` cannot serve; \
             give the suite a `command`"
        );
        Ok(Self { source: source.map(Path::to_owned), engines, repository: None })
    }

    /// A name with a colon is an image, which no branch or tag can be. `b8149` is a release, unless
    /// a source was given. All else is for git.
    pub async fn find(&mut self, name: &str) -> Result<Revision> {
        let is_llama = self.engines.iter().all(|engine| engine.kind == Some(EngineKind::LlamaCpp));
        if name.contains(':') {
            return Ok(Revision::Image { image: name.into() });
        } else if is_llama && self.source.is_none() && release_number(name).is_some() {
            return Ok(Revision::Release { release: name.into() });
        }
        let checkout = self.engines.iter().find_map(|engine| engine.checkout.as_deref());
        let folder = self.source.as_deref().or(checkout).unwrap_or(Path::new("."));
        let repository = self.repository.insert(Repository::open(folder).await?);
        self.engines.iter().try_for_each(|engine| follows_checkout(engine, &repository.folder))?;
        repository.commit(name).await
    }

    /// From `good` to `bad`, with both.
    pub async fn range(&self, good: Revision, bad: Revision) -> Result<Vec<Revision>> {
        ensure!(good != bad, "good and bad are both {good}, so there is nothing to bisect");
        let later = match (&good, &bad) {
            (Revision::Commit { .. }, Revision::Commit { .. }) => {
                self.repository().since(&good, &bad).await?
            }
            (Revision::Release { release: first }, Revision::Release { release: last }) => {
                let (first, last) = (release_number(first).zip(release_number(last)))
                    .filter(|(first, last)| first < last)
                    .with_context(|| {
                        format!("{good} is not older than {bad}; are good and bad swapped?")
                    })?;
                (first + 1..=last).map(|n| Revision::Release { release: format!("b{n}") }).collect()
            }
            _ => bail!(
                "nothing lies between {good} and {bad}: give two commits or two llama.cpp releases, \
                 or compare these with `perfhound ab`"
            ),
        };
        Ok([good].into_iter().chain(later).collect())
    }

    pub async fn has_uncommitted_changes(&self) -> bool {
        self.repository().has_changes().await
    }

    pub(super) fn repository(&self) -> &Repository {
        self.repository.as_ref().expect("a commit comes from `find`")
    }
}

fn release_number(name: &str) -> Option<u32> {
    name.strip_prefix('b')?.parse().ok().filter(|number| *number < MOST_RELEASES)
}

/// Refuses an engine that would be the same program in every checkout, and so always pass.
fn follows_checkout(engine: &EngineSpec, source: &Path) -> Result<()> {
    let command = engine.command.as_ref().map_or(&[][..], |words| &words.0);
    let program = engine.binary.as_deref().or(command.first().map(Path::new));
    // An interpreter's script comes before the first flag.
    let scripts = command.iter().skip(1).take_while(|word| !word.starts_with('-')).map(Path::new);
    for path in program.into_iter().chain(scripts).filter(|path| path.is_absolute()) {
        let real = path.canonicalize().unwrap_or(path.into());
        let mut own = [Some(source), engine.checkout.as_deref()].into_iter().flatten();
        if let Some(inside) = own.find_map(|folder| real.strip_prefix(folder).ok()) {
            bail!(
                "every commit would run `{}`, from your own checkout; write it as `./{}`",
                path.display(),
                inside.display()
            );
        }
    }
    match engine.kind {
        Some(EngineKind::LlamaCpp) => {
            let installed = program
                .is_some_and(|it| it.is_absolute() && it.ends_with("llama-server"))
                || engine.binary.as_deref() == Some(Path::new("llama-server"));
            ensure!(
                !installed,
                "every commit would run the installed llama-server; write it as `build/bin/llama-server`"
            );
        }
        Some(EngineKind::Vllm | EngineKind::Sglang) => {
            let folders = engine.env.get("PYTHONPATH").map(|folders| &folders.0);
            ensure!(
                folders.is_none_or(|folders| folders.split(':').any(|it| !it.starts_with('/'))),
                "every commit would run the installed engine; leave PYTHONPATH out of `engine.env`, \
                 or begin it with a folder that is relative to the checkout"
            );
        }
        _ => {}
    }
    Ok(())
}
