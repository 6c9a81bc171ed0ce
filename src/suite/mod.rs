//! YAML to a checked plan.

mod engine;
mod plan;
mod text;
mod tool;
mod words;

pub use engine::*;
pub use plan::{Plan, Point, Variant, Workload};
pub use text::{read_text, text_of};
pub use tool::*;
pub use words::{Word, Words};
