//! The reports of `ab` and `bisect`.

use super::Document;
use crate::stats::experiment::{AbResult, BisectResult};

/// Traces are linked to `artifacts`, where there is one.
pub fn ab(_result: &AbResult, _artifacts: Option<&str>) -> Document {
    todo!()
}

pub fn bisect(_result: &BisectResult) -> Document {
    todo!()
}
