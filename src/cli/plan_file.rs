//! The file by which `plan`, the shards and `check` agree on one run.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::model::{Config, ConfigResult, RunInfo};
use crate::store::read_versioned;
use crate::suite::{Plan, Shard};

/// Stands for the testbed where neither the suite nor a flag names one, until a shard knows its hardware.
pub const UNNAMED_TESTBED: &str = "";

#[derive(Serialize, Deserialize)]
pub struct PlanFile {
    pub format: u32,
    pub run: RunInfo,
    pub shards: Vec<Shard>,
    /// Every config as it stands if no shard delivers it.
    pub planned: Vec<ConfigResult>,
}

impl PlanFile {
    pub fn read(path: &Path) -> Result<Self> {
        read_versioned(path).context("--plan takes a file from `perfhound plan --out`")
    }

    /// Cuts `plan` down to one shard.
    pub fn narrow(&self, plan: &mut Plan, index: usize) -> Result<()> {
        let shard = self.shards.get(index).with_context(|| {
            format!("there is no shard {index}; the plan has {}, counted from 0", self.shards.len())
        })?;
        let known: HashSet<&Config> = plan.configs().collect();
        if let Some(config) = shard.configs.iter().find(|config| !known.contains(config)) {
            bail!(
                "the plan has `{config}`, and `{}` does not; plan and run the same suite",
                plan.file
            );
        }
        let wanted: HashSet<&Config> = shard.configs.iter().collect();
        plan.retain(|config| wanted.contains(config));
        Ok(())
    }
}

pub fn shard_journal(out: &Path, index: usize) -> PathBuf {
    out.join(format!("shard-{index}.jsonl"))
}

/// The shards' journals at or below `path`.
pub fn shard_journals(path: &Path) -> Vec<PathBuf> {
    let is_journal = |name: &str| {
        let index = name.strip_prefix("shard-").and_then(|rest| rest.strip_suffix(".jsonl"));
        index.is_some_and(|index| index.parse::<usize>().is_ok())
    };
    let entries = WalkDir::new(path).sort_by_file_name().into_iter().flatten();
    entries
        .filter(|entry| entry.file_name().to_str().is_some_and(is_journal))
        .map(|entry| entry.into_path())
        .collect()
}
