//! Performance-regression CI for LLM inference engines.
//!
//! Data flows one way: a [`suite`] becomes a plan, the [`runner`] measures it into a run, the
//! [`store`] keeps runs, [`stats`] judges them, and [`report`] and [`github`] tell people.
//! The command line is the supported interface; this library is its inside.

pub mod cli;
pub mod engine;
pub mod formats;
pub mod github;
pub mod load;
pub mod model;
pub mod profile;
pub mod report;
pub mod runner;
pub mod stats;
pub mod store;
pub mod suite;
