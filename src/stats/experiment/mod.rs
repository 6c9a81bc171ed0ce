//! Deciding between revisions that are measured side by side.

mod result;

pub use result::*;
