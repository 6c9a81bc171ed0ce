//! Terminal, Markdown, plots and the dashboard: values in, text out.

pub mod comparison;
mod document;
pub mod experiment;
pub mod figures;
pub mod github;
pub mod incident;
pub mod judged;
pub mod kernels;
pub mod listings;
pub mod plots;
mod render;
pub mod run;
pub mod site;

pub use document::*;
use render::safe_url;
pub use render::{Terminal, inert};
