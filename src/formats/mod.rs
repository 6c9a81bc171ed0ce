//! Other tools' files, one module each.

pub mod results;
pub mod suites;
