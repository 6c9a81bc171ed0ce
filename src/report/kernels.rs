//! Which kernels, or what idle time, explain a difference.

use super::Document;
use crate::model::Profile;

/// The "Performance Summary" of a report. Traces are linked to `artifacts`, where there is one.
pub fn summary(_base: &Profile, _head: &Profile, _artifacts: Option<&str>) -> Document {
    todo!()
}
