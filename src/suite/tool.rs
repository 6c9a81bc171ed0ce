//! The `llama_bench` and `backend_ops` sections of a sweep.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{Config, Facts};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LlamaBenchSweep {}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BackendOpsSweep {}

/// One call of a benchmark program.
#[derive(Clone, Debug)]
pub struct Tool {}

impl Tool {
    pub fn method(&self) -> Facts {
        todo!()
    }
}

impl LlamaBenchSweep {
    pub fn expand(&self, _engine: &str, _model: &str) -> Result<Vec<(Config, Tool)>> {
        todo!()
    }
}

impl BackendOpsSweep {
    pub fn expand(&self, _engine: &str, _model: &str) -> Result<Vec<(Config, Tool)>> {
        todo!()
    }
}
