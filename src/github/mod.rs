//! Issues, comments, statuses and the bot.
//!
//! [`GitHub`] is one repository's API, [`issues`] keeps an issue for each incident, [`bot`] answers
//! requests to measure, and [`DataBranch`] carries the store and the plots from job to job.

mod api;
pub mod bot;
mod client;
mod data_branch;
pub mod issues;
mod marker;

pub use client::{Access, GitHub, Repo};
pub use data_branch::DataBranch;
