//! How long one GPU was busy, from kernels that may overlap and come in any order.

use itertools::Itertools;

use crate::model::Activity;

/// With this many stretches in hand, the older ones are summarised.
const MOST_STRETCHES: usize = 1 << 16;

/// Exact, unless a kernel comes over 16,000 kernels later than its place in time. Such a kernel is
/// taken to overlap its summarised neighbours as often as chance would have it.
#[derive(Default)]
pub struct Timeline {
    stretches: Vec<Stretch>,
    launches: f64,
    /// Times are counted from the first kernel's, as sums of times since 1970 lose their fractions.
    origin: Option<f64>,
}

#[derive(Clone, Copy)]
struct Stretch {
    start: f64,
    end: f64,
    busy: f64,
}

impl Timeline {
    pub fn add(&mut self, start_us: f64, length_us: f64) {
        let start = start_us - *self.origin.get_or_insert(start_us);
        self.launches += 1.0;
        self.stretches.push(Stretch { start, end: start + length_us, busy: length_us });
        if self.stretches.len() == MOST_STRETCHES {
            self.join_overlaps();
            let recent = self.stretches.len().saturating_sub(MOST_STRETCHES / 4);
            let old = self.stretches[..recent].chunks(4).filter_map(Stretch::all).collect_vec();
            self.stretches.splice(..recent, old);
        }
    }

    pub fn activity(mut self) -> Activity {
        self.join_overlaps();
        let whole = Stretch::all(&self.stretches).expect("a timeline starts with a launch");
        Activity { span_us: whole.length(), busy_us: whole.busy, launches: self.launches }
    }

    fn join_overlaps(&mut self) {
        self.stretches.sort_by(|a, b| a.start.total_cmp(&b.start));
        self.stretches.dedup_by(|later, earlier| {
            let overlaps = later.start < earlier.end;
            if overlaps {
                *earlier = earlier.joined(*later);
            }
            overlaps
        });
    }
}

impl Stretch {
    fn all(in_order: &[Self]) -> Option<Self> {
        in_order.iter().copied().reduce(Self::joined)
    }

    fn joined(self, later: Self) -> Self {
        let overlap = self.end.min(later.end) - later.start;
        let twice = if overlap > 0.0 { overlap * self.density() * later.density() } else { 0.0 };
        Self {
            start: self.start,
            end: self.end.max(later.end),
            busy: self.busy + later.busy - twice,
        }
    }

    fn length(self) -> f64 {
        self.end - self.start
    }

    fn density(self) -> f64 {
        self.busy / self.length()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlapping_streams_count_once_however_long_the_trace() {
        let steps = 3 * MOST_STRETCHES;
        let mut starts = (0..steps).flat_map(|step| [10 * step, 10 * step + 2]).collect_vec();
        let mut random = fastrand::Rng::with_seed(1);
        starts.chunks_mut(5000).for_each(|batch| random.shuffle(batch));
        let mut timeline = Timeline::default();
        for start in starts {
            timeline.add(start as f64, 4.0);
            assert!(timeline.stretches.len() < MOST_STRETCHES);
        }
        let (activity, steps) = (timeline.activity(), steps as f64);
        assert_eq!((activity.span_us, activity.launches), (10.0 * steps - 4.0, 2.0 * steps));
        assert!((activity.busy_us - 6.0 * steps).abs() < 1e-3, "{activity:?}");
    }
}
