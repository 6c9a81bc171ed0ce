//! The report of one judged run.

use super::Document;
use crate::stats::{Incident, JudgedRun};

/// `past` is the judged runs before it, oldest first, and `incidents` those that it takes part in.
pub fn document(_run: &JudgedRun, _past: &[JudgedRun], _incidents: &[Incident]) -> Document {
    todo!()
}
