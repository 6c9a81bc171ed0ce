//! The few knobs that users have on verdicts.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How much evidence it takes to list a config.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum Sensitivity {
    /// Fewer false listings, and small losses found later.
    Low,
    #[default]
    Normal,
    /// Small losses found sooner, and more false listings.
    High,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Policy {
    pub sensitivity: Sensitivity,
    /// A change smaller than this is never listed, however sure it is.
    pub min_effect_pct: f64,
}

impl Default for Policy {
    fn default() -> Self {
        Self { sensitivity: Sensitivity::default(), min_effect_pct: 2.0 }
    }
}
