//! Reads the middle of a stream in batches.
//!
//! Most of a client's cost is a wake-up and a `read` for every chunk, yet TTFT and TPOT need only
//! the first chunk and the last. In between, the kernel gathers them (`SO_RCVLOWAT`). Batches
//! shrink as the end nears, so that the last chunk is timed on its own.

use std::pin::Pin;
use std::time::Duration;

use bytes::Bytes;
use reqwest::Response;
use tokio::time::{Instant, Sleep, sleep};

use super::sockets::Socket;

/// A batch that has not filled by now is taken as it is.
pub const LONGEST_WAIT: Duration = Duration::from_millis(400);
/// Shorter streams are not worth it.
pub const FEWEST_CHUNKS: u32 = 32;
/// How many chunks are read singly at first, to learn their size.
const OPENING_CHUNKS: u32 = 3;
/// A batch is at most this part of what is thought to be left.
const PART_OF_REST: u32 = 4;
/// Fits the connection's first buffer.
const MOST_BYTES: u16 = 7000;
/// A stream that ends this soon after an unfilled batch was taken may have ended long before.
const AT_ONCE: Duration = Duration::from_millis(20);

pub struct Batches<'a> {
    socket: Socket<'a>,
    expected_chunks: u32,
    /// The size of the smallest frame so far.
    frame_bytes: usize,
    batch_bytes: u16,
    timer: Pin<Box<Sleep>>,
    last_unfilled: Option<Instant>,
}

impl<'a> Batches<'a> {
    /// `expected_chunks` should err on the low side.
    pub fn new(socket: Socket<'a>, expected_chunks: u32) -> Self {
        Self {
            socket,
            expected_chunks,
            frame_bytes: usize::MAX,
            batch_bytes: 1,
            timer: Box::pin(sleep(LONGEST_WAIT)),
            last_unfilled: None,
        }
    }

    pub async fn next(&mut self, response: &mut Response) -> reqwest::Result<Option<Bytes>> {
        loop {
            tokio::select! {
                biased;
                bytes = response.chunk() => return bytes,
                () = &mut self.timer, if self.batch_bytes > 1 => {
                    self.last_unfilled = Some(Instant::now());
                    self.resize(1, Instant::now());
                }
            }
        }
    }

    /// A frame of `bytes`, read at `now`, has brought the count to `chunks`.
    pub fn saw_frame(&mut self, bytes: usize, chunks: u32, now: Instant) {
        self.frame_bytes = self.frame_bytes.min(bytes);
        self.resize(batch_bytes(chunks, self.expected_chunks, self.frame_bytes), now);
    }

    /// For a stream that has just ended: how long its last chunk may have lain unread. That takes
    /// a stream which ends far sooner than foreseen, on a connection that stays open.
    pub fn doubt(&self) -> Duration {
        let missed = self.last_unfilled.is_some_and(|taken| taken.elapsed() < AT_ONCE);
        if missed { LONGEST_WAIT } else { Duration::ZERO }
    }

    fn resize(&mut self, bytes: u16, now: Instant) {
        if std::mem::replace(&mut self.batch_bytes, bytes) != bytes {
            self.socket.wake_at(bytes);
        }
        self.timer.as_mut().reset(now + LONGEST_WAIT);
    }
}

/// Steps down by powers of two, as each change is a system call.
fn batch_bytes(chunks: u32, expected_chunks: u32, frame_bytes: usize) -> u16 {
    let frames = expected_chunks.saturating_sub(chunks) / PART_OF_REST;
    if chunks < OPENING_CHUNKS || frames < 2 {
        return 1;
    }
    frame_bytes.saturating_mul(1 << frames.ilog2()).clamp(1, MOST_BYTES.into()) as u16
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The sizes of the batches in which a stream of 200-byte frames is read.
    fn batches(length: u32, expected: u32) -> Vec<u32> {
        let mut sizes = Vec::new();
        let mut chunks = 0;
        while chunks < length {
            sizes.push(u32::from(batch_bytes(chunks, expected, 200)).div_ceil(200));
            chunks += sizes[sizes.len() - 1];
        }
        sizes
    }

    #[test]
    fn a_long_stream_takes_few_reads() {
        assert!(batches(1024, 1024).len() < 64);
    }

    #[test]
    fn the_first_chunk_and_the_last_few_come_singly() {
        for length in 5..2000 {
            let sizes = batches(length, length);
            assert_eq!(sizes[0], 1);
            assert!(sizes.ends_with(&[1; 5]), "{sizes:?}");
        }
    }
}
