//! The changes that are considered, and how likely each is before looking.

use itertools::iproduct;

/// Sizes are tried from the smallest up, each this much larger than the last.
const SMALLEST: f64 = 0.25;
const SIZE_STEP: f64 = 1.5;
const SIZES: i32 = 16;
/// How far sizes spread around the usual one, in logarithms, with heavy tails.
const SIZE_SPREAD: f64 = 0.8;
/// The weight of a change that two runs have failed to settle. Looking again and again must not add
/// up to false listings.
const OVERLOOKED: f64 = 0.004;

/// A shift by `size` over the runs `first` to `last` of the window.
#[derive(Clone, Copy, Debug)]
pub struct Change {
    pub size: f64,
    pub first: usize,
    pub last: usize,
    /// The share of changes that have this size.
    pub prior: f64,
    /// The weight of its being for good. Zero if it is over.
    pub lasting: f64,
}

/// Those that residuals between `least` and `most` could bear out. Changes of one size and first run
/// follow each other, shortest first.
pub fn changes(runs: usize, usual_size: f64, (least, most): (f64, f64)) -> Vec<Change> {
    let multiples = (0..SIZES).map(|step| SMALLEST * SIZE_STEP.powi(step));
    let weight = |multiple: f64| (1.0 + (multiple.ln() / SIZE_SPREAD).powi(2) / 3.0).powi(-2);
    let total: f64 = multiples.clone().map(weight).sum();
    let sizes = iproduct!(multiples, [usual_size, -usual_size])
        .filter(|(multiple, usual)| {
            (least.min(0.0)..most.max(0.0)).contains(&(multiple * usual / SIZE_STEP))
        })
        .map(|(multiple, usual)| (multiple * usual, weight(multiple) / total));
    let spans = (0..runs).flat_map(|first| (first..runs).map(move |last| (first, last)));
    let change = |((size, prior), (first, last)): ((f64, f64), (usize, usize))| {
        let lasting = match last - first {
            _ if last + 1 < runs => 0.0,
            0 | 1 => 1.0,
            _ => OVERLOOKED,
        };
        Change { size, first, last, prior, lasting }
    };
    iproduct!(sizes, spans).map(change).collect()
}
