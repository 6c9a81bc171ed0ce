//! Sweeps, confirmation, A/B and bisection.

pub mod experiment;
pub mod subject;
pub mod sweep;
pub mod tables;
