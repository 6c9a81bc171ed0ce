//! History in, verdicts and incidents out. Pure: no files, clock or network.

pub mod compare;
mod decisions;
mod detector;
pub mod experiment;
mod explain;
mod gates;
mod incidents;
mod judge;
mod judgement;
pub mod loss;
pub mod noise;
mod record;
pub mod robust;
pub mod scopes;
mod sweep;
mod testbed;
mod verdict;

pub use judge::Judge;
pub use judgement::*;
