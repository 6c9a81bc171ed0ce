//! Runs a variant's commands where its suite says: on the host, or in a container.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use itertools::Itertools;
use regex::bytes::Regex;
use walkdir::WalkDir;

use super::arguments::Placeholders;
use super::claim::{self, Claim};
use super::container::{self, Image, Mount};
use super::process::{Capture, Process};
use super::{Secrets, host, progress, recipe};
use crate::suite::{EngineSpec, Runtime, Variant, Word};

/// An image of tens of gigabytes over a slow line.
const PULL_TIMEOUT: Duration = Duration::from_secs(3 * 3600);

pub struct Launcher {
    /// With nothing left out that the recipe has.
    pub spec: EngineSpec,
    pub image: Option<Image>,
    pub secrets: Secrets,
    pub out: PathBuf,
    /// The variant's label, fit for files.
    pub slug: String,
}

/// One command to run.
#[derive(Default)]
pub struct Job<'a> {
    /// As in `the engine`, and in the name of its log.
    pub what: &'a str,
    pub words: Vec<String>,
    /// Added to the suite's.
    pub env: BTreeMap<String, Word>,
    pub placeholders: Placeholders,
    pub mounts: Vec<Mount>,
    pub fatal: &'a [String],
    pub stdout: Option<File>,
}

impl<'a> Job<'a> {
    pub fn new(what: &'a str, words: Vec<String>) -> Self {
        Self { what, words, ..Self::default() }
    }
}

impl Launcher {
    pub async fn new(variant: &Variant, out: &Path) -> Result<Self> {
        claim::end_leftovers();
        let spec = recipe::complete(variant);
        let secrets = Secrets::new(&spec);
        let (out, slug) = (std::path::absolute(out)?, host::slug(&variant.label));
        let mut launcher = Self { spec, image: None, secrets, out, slug };
        if let Some(name) = &launcher.spec.image {
            let runtime = container::runtime(&launcher.spec).await?;
            launcher.image = match Image::find(runtime, name).await {
                Some(image) if launcher.spec.pull != Some(true) => Some(image),
                _ => Some(launcher.pull(runtime, name).await?),
            };
        }
        Ok(launcher)
    }

    pub fn start_timeout(&self) -> Duration {
        self.spec.start_timeout.expect("every recipe has a start timeout")
    }

    /// A variable as the engine will see it. An empty one, as Actions makes of an unset secret, is none.
    pub fn variable(&self, name: &str) -> Option<String> {
        let own = self.spec.env.get(name).map(|value| value.0.clone());
        own.or_else(|| std::env::var(name).ok()).filter(|value| !value.is_empty())
    }

    pub fn spawn(&self, job: Job) -> Result<Process> {
        let fill = |word: &String| job.placeholders.fill(word);
        let words = job.words.iter().map(fill).collect_vec();
        let env = self
            .spec
            .env
            .iter()
            .chain(&job.env)
            .map(|(name, value)| (name.clone(), fill(&value.0)));
        let claim = Claim::new(self.image.as_ref().map(|image| image.runtime))?;
        let command = match &self.image {
            Some(image) => image.command(
                &claim.id,
                &self.spec,
                &words,
                &env.collect(),
                &job.mounts,
                &self.secrets,
            ),
            None => {
                let folder = self.spec.checkout.as_ref().or(self.spec.folder.as_ref());
                let folder = folder.map_or(Path::new("."), PathBuf::as_path);
                let is_path = words[0].contains('/');
                let mut command =
                    Command::new(if is_path { folder.join(&words[0]) } else { (&words[0]).into() });
                command.args(&words[1..]).envs(env).current_dir(folder);
                command
            }
        };
        let fatal = job.fatal.iter().map(|pattern| format!("(?m:{pattern})")).join("|");
        let fatal = (!fatal.is_empty()).then(|| Regex::new(&fatal)).transpose()?;
        let capture = Capture { stdout: job.stdout, fatal, ..self.capture(job.what, &command)? };
        Process::spawn(job.what, command, claim, capture)
    }

    /// Docker leaves what a container wrote to root, and the user could then not delete it.
    pub async fn reclaim(&self, folder: &Path) -> Result<()> {
        let owners = WalkDir::new(folder)
            .into_iter()
            .flatten()
            .flat_map(|entry| fs::symlink_metadata(entry.path()));
        if self.image.is_none() || owners.map(|metadata| metadata.uid()).all_equal() {
            return Ok(());
        }
        let script = r#"chown -hR "$(stat -c %u:%g "$0")" "$0""#;
        let words = ["sh", "-c", script, &folder.to_string_lossy()].map(String::from).into();
        let mounts = vec![Mount { path: folder.into(), writable: true }];
        Ok(self
            .spawn(Job { mounts, ..Job::new("chown", words) })?
            .finish(self.start_timeout(), "`engine.start_timeout`")
            .await?)
    }

    async fn pull(&self, runtime: Runtime, name: &str) -> Result<Image> {
        let _busy = progress::spinner(format!("Pulling the image with {runtime}"));
        let mut command = Command::new(runtime.to_string());
        command.args(["pull", "--", name]);
        // Nothing here is the engine's, and the claim of a runtime leaves its helpers alone.
        let (claim, capture) = (Claim::new(Some(runtime))?, self.capture("pull", &command)?);
        Process::spawn(&format!("`{runtime} pull {name}`"), command, claim, capture)?
            .finish(PULL_TIMEOUT, "the limit for a pull")
            .await?;
        Image::find(runtime, name).await.with_context(|| format!("{runtime} has no image `{name}`"))
    }

    /// A new log, which begins with the command line.
    fn capture(&self, what: &str, command: &Command) -> Result<Capture> {
        let stem = format!("{}-{}", self.slug, host::slug(what.trim_start_matches("the ")));
        let (path, mut file) = self.fresh(
            "logs",
            |number| format!("{stem}-{number}.log"),
            |path| File::create_new(path),
        )?;
        let words = [command.get_program()].into_iter().chain(command.get_args());
        let line = shell_words::join(words.map(|word| self.secrets.hide(word.as_encoded_bytes())));
        writeln!(file, "$ {}", self.secrets.hide(line))
            .with_context(|| format!("cannot write `{}`", path.display()))?;
        Ok(Capture { log: (path, file), stdout: None, fatal: None, secrets: self.secrets.clone() })
    }

    /// Creates something under the first numbered name that is free, as `out` may be used again.
    pub fn fresh<T>(
        &self,
        folder: &str,
        name: impl Fn(u32) -> String,
        create: impl Fn(&Path) -> std::io::Result<T>,
    ) -> Result<(PathBuf, T)> {
        let folder = self.out.join(folder);
        let trouble = || format!("cannot write to `{}`", folder.display());
        fs::create_dir_all(&folder).with_context(trouble)?;
        let mut number = 1;
        loop {
            let path = folder.join(name(number));
            match create(&path) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
                created => return Ok((path, created.with_context(trouble)?)),
            }
        }
    }
}
