//! Follows one metric of a sweep through time: where each config's level is, and when it moved.
//! `docs/method.md` explains the whole.

mod evidence;
mod fit;
mod level;
mod panel;
mod point;
mod recovery;
mod track;
mod witness;

pub use panel::{Arrival, Panel};
pub use point::{Point, typical};
pub use track::{Standing, Track};
