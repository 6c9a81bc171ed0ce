//! Revisions measured side by side on one machine: [`ab`] and [`bisect`]. Neither touches the store.

mod ab;
mod bisect;
mod builds;
mod git;
mod lab;
mod notebook;
mod revisions;

pub use ab::ab;
pub use bisect::bisect;
pub use git::git_command;
pub use lab::{Arm, Event, Lab};
pub use revisions::Revisions;
