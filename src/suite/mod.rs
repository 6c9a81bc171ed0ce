//! YAML to a checked plan, and a plan to shards.

mod engine;
mod expand;
mod file;
mod plan;
mod shards;
mod sweep;
mod text;
mod tool;
mod words;
mod yaml;

use std::path::Path;

use anyhow::{Context, Result};

pub use engine::*;
pub use file::{Gates, Model, Suite};
pub use plan::{Plan, Point, Variant, Workload};
pub use shards::{Durations, Shard};
pub use sweep::{Shape, Sweep, Sweeps};
pub use text::{read_text, text_of};
pub use tool::*;
pub use words::{Word, Words};

pub const MAX_CONFIGS: usize = 100_000;
pub const MAX_SUITE_MIB: u64 = 4;

/// A suite, with what it takes to say where an error in it lies.
pub struct Source<'a> {
    pub suite: Suite,
    pub file: &'a Path,
    /// `None` for a suite that was translated from another tool's.
    pub yaml: Option<String>,
}

/// Where a plan's configs will be measured.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Machines {
    This,
    /// A model at an absolute path then need not be on this one.
    Runners,
}

impl<'a> Source<'a> {
    pub fn parse(yaml: String, file: &'a Path) -> Result<Self> {
        let suite = yaml::parse(&yaml).with_context(|| file.display().to_string())?;
        Ok(Self { suite, file, yaml: Some(yaml) })
    }

    pub fn plan(&self) -> Result<Plan> {
        self.plan_for(Machines::This)
    }

    pub fn plan_for(&self, machines: Machines) -> Result<Plan> {
        self.suite.expand(self.file, machines).map_err(|error| {
            let line = error
                .downcast_ref::<yaml::Place>()
                .and_then(|place| place.line_in(self.yaml.as_ref()?));
            let file = self.file.display();
            error.context(
                line.map_or_else(|| file.to_string(), |line| format!("{file}, line {line}")),
            )
        })
    }

    pub fn to_yaml(&self) -> Result<String> {
        yaml::write(&self.suite)
    }
}
