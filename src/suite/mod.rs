//! YAML to a checked plan.

mod engine;
mod plan;
mod tool;
mod words;

pub use engine::*;
pub use plan::{Plan, Point, Variant, Workload};
pub use tool::*;
pub use words::{Word, Words};
