//! Deciding between revisions that are measured side by side: a [`Pair`] for an A/B, and a
//! [`Bisection`] for the first slow one of many.
//!
//! Neither has a history to learn from. Levels, the width of the noise and its share of spikes are
//! all unknown, and are summed over.

mod bisection;
mod contrast;
mod lattice;
mod pair;
mod result;
#[cfg(test)]
mod tests;

pub use bisection::{Bisection, Finding, Step};
pub use pair::{Decided, MOST_ROUNDS, Pair};
pub use result::*;
