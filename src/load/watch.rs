//! Watches both ends while requests run: a server that has stopped, and a client that falls behind.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use super::batches::LONGEST_WAIT;
use crate::model::Failure;

const TICK: Duration = Duration::from_millis(20);

/// How late this process's own timer fired.
#[derive(Debug, Default)]
pub struct Lag {
    seconds: f64,
    squared_delays: f64,
}

impl Lag {
    /// How long a chunk that arrives at a random moment waits to be seen. It falls into a pause in
    /// proportion to the pause's length, and then waits for half of it.
    pub fn mean_ms(&self) -> f64 {
        if self.seconds > 0.0 { 1e3 * self.squared_delays / 2.0 / self.seconds } else { 0.0 }
    }
}

/// Returns only when `alive` has not been set for `patience`.
pub async fn until_hung(alive: &AtomicBool, patience: Duration, lag: &mut Lag) -> Failure {
    // Counted in ticks, so that a client which was itself stopped does not blame the server.
    let mut silence = Duration::ZERO;
    while silence < patience.max(2 * LONGEST_WAIT) {
        let before = Instant::now();
        tokio::time::sleep(TICK).await;
        let slept = before.elapsed();
        lag.seconds += slept.as_secs_f64();
        lag.squared_delays += slept.saturating_sub(TICK).as_secs_f64().powi(2);
        silence = if alive.swap(false, Relaxed) { Duration::ZERO } else { silence + TICK };
    }
    Failure::new(hung(patience))
}

pub fn hung(patience: Duration) -> String {
    format!("the server hung: no token for {}", humantime::format_duration(patience))
}
