//! Traces to kernel tables, and the difference between two of those.

use std::path::Path;

use crate::model::KernelTable;

/// Reads a trace, or a folder of them.
pub fn read(_path: &Path) -> anyhow::Result<KernelTable> {
    todo!()
}
