//! History in, verdicts and incidents out. Pure: no files, clock or network.

pub mod compare;
pub mod experiment;
mod explain;
mod judge;
mod judgement;
pub mod loss;
pub mod noise;
pub mod robust;

pub use judge::Judge;
pub use judgement::*;
