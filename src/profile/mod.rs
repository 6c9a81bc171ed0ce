//! Traces to kernel tables, and the difference between two of those.
//!
//! Every reader streams: memory follows the number of distinct kernels, not the trace's length.

mod diff;
mod files;
mod kineto;
mod names;
mod rocprof;
mod tally;
mod timeline;
mod vulkan;

pub use diff::{Activities, Cause, Diff, Growth, Length};
pub use files::read;
pub use names::operation;
pub use tally::trimmed;
