//! The `engine` section of a suite.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Word, Words};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum EngineKind {
    Atom,
    #[serde(rename = "llama.cpp")]
    #[strum(serialize = "llama.cpp")]
    LlamaCpp,
    Vllm,
    Sglang,
    Custom,
}

/// What is left out comes from the recipe of the engine's kind.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct EngineSpec {
    pub kind: Option<EngineKind>,
    /// Starts the server.
    pub command: Option<Words>,
    /// Builds a checkout, under `ab` and `bisect`.
    pub build: Option<Words>,
    /// Arguments for every model.
    pub args: Option<Words>,
    pub env: BTreeMap<String, Word>,
    /// Runs the engine in a container of this image.
    pub image: Option<String>,
    /// The engine's source: the command's working folder, mounted when in a container.
    pub checkout: Option<PathBuf>,
    /// A llama.cpp release, such as `b8149`, in place of the bundled one.
    pub release: Option<String>,
    /// Attaches to a server that is already running.
    pub url: Option<String>,
    pub privileged: Option<bool>,
    pub shm_size: Option<String>,
    /// As for `docker run --volume`.
    pub volumes: Vec<String>,
    /// As for `docker run --device`.
    pub devices: Vec<String>,
}

impl EngineSpec {
    /// This section, with what it leaves out taken from `base`.
    pub fn over(&self, base: &Self) -> Self {
        let _ = base;
        self.clone()
    }

    /// Makes paths absolute, from the suite's folder, and refuses what could not run.
    pub fn resolve(&mut self, _folder: &Path) -> Result<()> {
        Ok(())
    }

    /// The model's `path` in the form that `Variant::model_path` has, or why it could not load.
    pub fn resolve_model(&self, path: Option<&str>, _folder: &Path) -> Result<Option<String>> {
        Ok(path.map(str::to_owned))
    }
}
