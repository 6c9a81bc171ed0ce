//! `report`, `data`, `bot` and the workflows, against a GitHub on loopback.

mod bot;
mod data_branch;
mod emulate;
pub mod fake;
mod faults;
mod issues;
mod nights;
mod project;
mod text;
mod workflows;
