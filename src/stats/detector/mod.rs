//! Follows one metric of a sweep through time: where each config's level is, and when it moved.
//! `docs/method.md` explains the whole.

mod change;
mod creep;
mod evidence;
mod fit;
mod layout;
mod level;
mod panel;
mod point;
mod recovery;
mod ruling;
mod stir;
mod track;
mod whole_runs;
mod witness;

pub use layout::Layout;
pub use panel::{Arrival, Panel, Part};
pub use point::{Point, typical};
pub use track::{Standing, Track};

/// The most runs that are weighed together.
pub(super) const WINDOW: usize = 6;
/// With fewer configs, a shift of the whole run cannot be told from one config's spike.
pub(super) const CROWD: usize = 3;
