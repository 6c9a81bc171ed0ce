//! Recipes, installation, and the life of a process or container.
//!
//! An [`Engine`] is a variant with everything in place. Starting it gives a [`Server`].

mod arguments;
mod build;
mod claim;
mod container;
mod facts;
mod gpu;
mod host;
mod install;
mod installed;
mod launcher;
mod log;
mod process;
mod progress;
mod recipe;
mod secrets;
mod server;
mod tracing;

pub use build::build;
pub use facts::settings;
pub use host::{cache, slug, testbed};
pub use installed::Engine;
pub use secrets::Secrets;
pub use server::Server;
pub use tracing::Tracing;
