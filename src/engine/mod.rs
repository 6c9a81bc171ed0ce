//! Recipes, installation, and the life of a process or container.
//!
//! An [`Engine`] is a variant with everything in place. Starting it gives a [`Server`].

mod arguments;
mod claim;
mod container;
mod gpu;
mod host;
mod installed;
mod launcher;
mod log;
mod process;
mod progress;
mod recipe;
mod secrets;
mod server;

pub use host::testbed;
pub use installed::{Engine, Tracing, build};
pub use secrets::Secrets;
pub use server::Server;
