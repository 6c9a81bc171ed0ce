//! Terminal, Markdown, plots and the dashboard: values in, text out.

pub mod comparison;
mod document;
pub mod experiment;
pub mod github;
pub mod kernels;
pub mod listings;
mod render;
pub mod run;
pub mod site;

pub use document::*;
pub use render::*;
