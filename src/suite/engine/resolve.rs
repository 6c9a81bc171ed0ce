//! Checks an `engine` section, and finds the files that it names.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::{EngineKind, EngineSpec, HubFile, HubModel};

impl EngineSpec {
    /// Makes paths absolute, from the suite's folder, and refuses what could not run.
    pub fn resolve(&mut self, folder: &Path) -> Result<EngineKind> {
        let kind = self
            .kind
            .context("the engine needs a `kind`: atom, llama.cpp, vllm, sglang or custom")?;
        self.check(kind)?;
        if let Some(checkout) = &mut self.checkout {
            *checkout = locate(checkout, folder)?;
            ensure!(checkout.is_dir(), "the checkout `{}` is not a folder", checkout.display());
        }
        if let Some(binary) = self.binary.as_mut().filter(|binary| binary.starts_with("~")) {
            *binary = locate(binary, folder)?;
        }
        for volume in self.volumes.iter_mut().filter(|volume| volume.starts_with(['.', '~'])) {
            *volume = locate(Path::new(volume), folder)?.display().to_string();
        }
        self.folder = Some(locate(Path::new("."), folder)?);
        Ok(kind)
    }

    fn check(&self, kind: EngineKind) -> Result<()> {
        for (key, words) in [("command", &self.command), ("build", &self.build)] {
            ensure!(
                words.as_ref().is_none_or(|words| !words.0.is_empty()),
                "`engine.{key}` is empty"
            );
        }
        for (key, limit) in [("start", self.start_timeout), ("stall", self.stall_timeout)] {
            ensure!(limit != Some(Duration::ZERO), "`engine.{key}_timeout` is zero; try 5m");
        }
        for pattern in &self.fatal {
            let regex = regex::Regex::new(pattern).context("`engine.fatal` has a bad pattern")?;
            ensure!(!regex.is_match(""), "the fatal pattern `{pattern}` would match every line");
        }
        if let Some(image) = self.image.as_ref().filter(|image| image.contains(['<', '{'])) {
            bail!("the image `{image}` is a placeholder; fill it in, or name one with --image");
        }
        let sources = [
            ("url", self.url.is_some()),
            ("release", self.release.is_some()),
            ("image", self.image.is_some()),
            ("binary", self.binary.is_some()),
            ("command", self.command.is_some()),
            ("checkout", self.checkout.is_some() && self.url.is_none()),
        ];
        let mut given = sources.iter().filter(|(_, given)| *given).map(|(key, _)| *key);
        if let (Some(first @ ("url" | "release")), Some(second)) = (given.next(), given.next()) {
            bail!(
                "`engine.{first}` and `engine.{second}` each say which engine to measure; keep one"
            );
        }
        ensure!(
            self.release.is_none() && self.backend.is_none() || kind == EngineKind::LlamaCpp,
            "`release` and `backend` are for llama.cpp; choose a version of {kind} with `image` or `checkout`"
        );
        if let Some(url) = &self.url {
            ensure!(
                reqwest::Url::parse(url).is_ok_and(|url| matches!(url.scheme(), "http" | "https")),
                "`engine.url` should look like http://127.0.0.1:8000"
            );
        } else if let Some(command) = &self.command {
            let args = self.args.iter().flat_map(|args| &args.0);
            let mut words =
                command.0.iter().chain(args).chain(self.env.values().map(|word| &word.0));
            ensure!(
                words.any(|word| word.contains("{port}")),
                "`engine.command` never uses `{{port}}`, the free port that the server must listen \
                 on; try [my-server, --port, \"{{port}}\"]"
            );
        } else {
            ensure!(
                kind != EngineKind::Custom,
                "a custom engine needs a `command`, such as [my-server, --port, \"{{port}}\"], or a `url`"
            );
        }
        Ok(())
    }

    /// The model's `path` in the form that `Variant::model_path` has, or why it could not load.
    pub fn resolve_model(&self, path: Option<&str>, folder: &Path) -> Result<Option<String>> {
        let Some(path) = path else {
            ensure!(
                self.url.is_some() || self.command.is_some(),
                "the model needs a `path`: a file, a folder, or a name on Hugging Face"
            );
            return Ok(None);
        };
        if self.url.is_some() {
            return Ok(Some(path.to_owned()));
        }
        let local = locate(Path::new(path), folder)?;
        let wants_gguf = self.kind == Some(EngineKind::LlamaCpp);
        if local.exists() {
            ensure!(
                !wants_gguf || local.is_file(),
                "llama.cpp needs a GGUF file, and `{}` is a folder",
                local.display()
            );
            return Ok(Some(local.display().to_string()));
        }
        let in_container = self.image.is_some() && path.starts_with('/');
        let own_name = self.kind == Some(EngineKind::Custom) && !path.starts_with(['/', '.', '~']);
        let on_hub = HubModel::parse(path).is_some_and(|model| match model.file {
            HubFile::Unnamed => wants_gguf || !path.contains('@'),
            // A file that is missing from a folder of the user's own is a slip, not a download.
            _ => wants_gguf && !folder.join(model.repository).exists(),
        });
        ensure!(
            in_container || own_name || on_hub,
            "there is no model at `{}`; give a file, a folder, or a name on Hugging Face: OWNER/NAME \
             or, for llama.cpp, OWNER/NAME:Q4_K_M or OWNER/NAME/FILE.gguf",
            local.display()
        );
        Ok(Some(path.to_owned()))
    }
}

/// With no `..` or link among its folders, so that it compares equal and holds in a container.
/// A file keeps its own name, by which llama.cpp finds the other parts of a model.
fn locate(path: &Path, folder: &Path) -> Result<PathBuf> {
    let path = match path.strip_prefix("~") {
        Ok(rest) => dirs::home_dir().context("there is no home folder for `~`")?.join(rest),
        Err(_) => folder.join(path),
    };
    let real = match path.is_dir() {
        true => path.canonicalize().ok(),
        false => path.parent().and_then(|it| Some(it.canonicalize().ok()?.join(path.file_name()?))),
    };
    real.map_or_else(|| std::path::absolute(&path), Ok)
        .with_context(|| format!("cannot locate `{}`", path.display()))
}
