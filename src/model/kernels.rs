//! Where a GPU's time went, small enough to keep in the store.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct KernelTable {
    /// Largest total first.
    pub kernels: Vec<Kernel>,
    /// Absent where the source has totals but no timeline.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub activity: Option<Activity>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Kernel {
    pub name: String,
    pub calls: f64,
    pub total_us: f64,
}

/// How busy the GPU was between its first kernel and its last.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Activity {
    pub span_us: f64,
    /// Time with at least one kernel running, so overlapping streams count once.
    pub busy_us: f64,
    pub launches: f64,
}
