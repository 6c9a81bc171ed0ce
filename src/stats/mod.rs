//! History in, verdicts and incidents out. Pure: no files, clock or network.

pub mod compare;
pub mod experiment;
mod judge;
mod judgement;

pub use judge::Judge;
pub use judgement::*;
