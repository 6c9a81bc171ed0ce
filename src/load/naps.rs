//! When a stream can be left unread.
//!
//! Most of a client's cost is one `read` for every chunk, yet TTFT and TPOT need only the first
//! and the last. In between, the reader naps while chunks gather in the socket. Naps shorten as the
//! end nears and then stop, so that the last chunk finds the reader waiting.

use std::time::Duration;

pub const LONGEST_NAP: Duration = Duration::from_millis(250);
/// A stream would have to run this many times faster than it ever has to end during a nap.
const MARGIN: u32 = 8;
/// More would outgrow the connection's first buffer.
const MOST_CHUNKS_PER_NAP: u32 = 24;
/// The pace is taken over at least this many chunks.
const WINDOW: u32 = 8;

/// Times count from when the request was sent.
pub struct Naps {
    expected_chunks: u32,
    /// The shortest time per chunk so far.
    pace: Option<Duration>,
    window_start: Option<(u32, Duration)>,
    /// When the reader last began to wait for a chunk.
    waiting_since: Duration,
    /// The nap whose chunks are still being read.
    catching_up: Duration,
}

impl Naps {
    /// `expected_chunks` should err on the low side.
    pub fn new(expected_chunks: u32) -> Self {
        Self {
            expected_chunks,
            pace: None,
            window_start: None,
            waiting_since: Duration::ZERO,
            catching_up: Duration::ZERO,
        }
    }

    /// How long to nap after a read at `now` that brought the count to `chunks`.
    pub fn after(&mut self, chunks: u32, now: Duration) -> Option<Duration> {
        let waited = now.saturating_sub(std::mem::replace(&mut self.waiting_since, now));
        // Only a chunk that had to be waited for shows that none is left in the socket.
        if chunks == 0 || self.pace.is_some_and(|pace| waited < pace / 2) {
            return None;
        }
        self.catching_up = Duration::ZERO;
        let (first, start) = *self.window_start.get_or_insert((chunks, now));
        if chunks - first >= WINDOW {
            let pace = (now - start) / (chunks - first);
            self.pace = Some(self.pace.map_or(pace, |fastest| fastest.min(pace)));
            self.window_start = Some((chunks, now));
        }
        let skipped =
            (self.expected_chunks.saturating_sub(chunks) / MARGIN).min(MOST_CHUNKS_PER_NAP);
        if skipped < 2 {
            return None;
        }
        self.catching_up = (self.pace? * skipped).min(LONGEST_NAP);
        self.waiting_since = now + self.catching_up;
        Some(self.catching_up)
    }

    /// For a stream that has ended: how long its last chunk may have lain unread.
    pub fn overslept(&self) -> Duration {
        self.catching_up
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Reads chunks that arrive after these gaps. Gives the wake-ups, and the last chunk's delay.
    fn read(gaps_ms: impl Iterator<Item = f64>, naps: &mut Naps) -> (u32, Duration) {
        let (mut arrival, mut now, mut wakeups) = (Duration::ZERO, Duration::ZERO, 0);
        let mut delay = Duration::ZERO;
        for (chunks, gap) in (1..).zip(gaps_ms) {
            arrival += Duration::from_secs_f64(gap / 1e3);
            wakeups += u32::from(arrival > now);
            now = now.max(arrival);
            delay = now - arrival;
            if let Some(nap) = naps.after(chunks, now) {
                now += nap;
                wakeups += 1;
            }
        }
        (wakeups, delay)
    }

    #[test]
    fn a_steady_stream_is_seldom_read_and_its_end_is_timed_exactly() {
        let mut naps = Naps::new(1024);
        let (wakeups, delay) = read((0..1024).map(|_| 10.0), &mut naps);
        assert!(wakeups < 150, "{wakeups}");
        assert_eq!((delay, naps.overslept()), (Duration::ZERO, Duration::ZERO));
    }

    #[test]
    fn a_stream_may_speed_up_sevenfold_at_any_point() {
        for turn in 0..1024 {
            let gaps = (0..1024).map(|chunk| if chunk < turn { 14.0 } else { 2.0 });
            assert_eq!(read(gaps, &mut Naps::new(1024)).1, Duration::ZERO, "from chunk {turn}");
        }
    }

    #[test]
    fn a_stream_that_ends_during_a_nap_owns_up() {
        let mut naps = Naps::new(1024);
        let (_, delay) = read((0..500).map(|_| 10.0), &mut naps);
        assert!(delay > Duration::ZERO);
        assert!(naps.overslept() >= delay);
    }
}
