//! One streamed reply. Deadlines count from the request's arrival, so a late chunk delays no other.

use std::collections::VecDeque;
use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::response::{IntoResponse, Response};
use futures_util::stream;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, sleep_until};

use crate::dialect::{Dialect, Frames};
use crate::engine::Engine;
use crate::fault::{FATAL_LINE, Fault};

pub struct Reply {
    engine: &'static Engine,
    frames: Frames,
    fault: Option<Fault>,
    arrived: Instant,
    prompt_tokens: usize,
    tokens: usize,
    sent: usize,
    steps: usize,
    ended: bool,
    full_chunk: Bytes,
    unwritten: VecDeque<Bytes>,
    /// For the journal, with the times at which tokens really went out.
    entry: Value,
}

impl Reply {
    pub fn new(
        engine: &'static Engine,
        frames: Frames,
        fault: Option<Fault>,
        arrived: Instant,
        prompt_tokens: usize,
        max_tokens: usize,
        entry: Value,
    ) -> Self {
        engine.in_flight.fetch_add(1, Relaxed);
        // vLLM and SGLang send the role with the first token; llama.cpp's is sent at once here, as
        // some servers do, so that a client which times it shows.
        let early_role = Some(frames.role()).filter(|_| frames.dialect == Dialect::LlamaCpp);
        Self {
            full_chunk: frames.tokens(engine.options.tokens_per_chunk).into(),
            unwritten: early_role
                .filter(|role| !role.is_empty())
                .map(Bytes::from)
                .into_iter()
                .collect(),
            tokens: if fault == Some(Fault::Short) { max_tokens / 2 } else { max_tokens },
            sent: 0,
            steps: 0,
            ended: false,
            engine,
            frames,
            fault,
            arrived,
            prompt_tokens,
            entry,
        }
    }

    async fn next_write(&mut self) -> Option<io::Result<Bytes>> {
        if let Some(rest) = self.unwritten.pop_front() {
            tokio::task::yield_now().await;
            return Some(Ok(rest));
        }
        if self.ended {
            if self.engine.options.linger_ms > 0 {
                sleep(Duration::from_millis(self.engine.options.linger_ms)).await;
            }
            return None;
        }
        let striking = self.fault.filter(|_| self.sent >= self.tokens / 2);
        let per_chunk = match self.sent {
            // The first token comes from prefill, alone.
            0 => 1,
            _ if striking == Some(Fault::Merge) => self.tokens,
            _ => self.engine.options.tokens_per_chunk,
        };
        let count = per_chunk.min(self.tokens - self.sent);
        sleep_until(self.deadline(self.sent + count)).await;

        match striking {
            Some(Fault::Die) => {
                eprintln!("scripted engine: out of memory");
                std::process::exit(1);
            }
            Some(Fault::Hang) => self.engine.hung.store(true, Relaxed),
            Some(Fault::Fatal) if !self.engine.hung.swap(true, Relaxed) => {
                eprintln!("{FATAL_LINE}")
            }
            Some(Fault::StreamError) => {
                self.ended = true;
                return Some(Ok(self.frames.error().into()));
            }
            Some(Fault::BreakOff) => {
                tokio::task::yield_now().await;
                return Some(Err(io::ErrorKind::ConnectionAborted.into()));
            }
            Some(Fault::EndEarly) => return None,
            Some(Fault::EndlessFrame) => return Some(Ok("data: and on ".repeat(5000).into())),
            _ => {}
        }
        if self.engine.hung.load(Relaxed) {
            if !self.engine.options.comments {
                return std::future::pending().await;
            }
            sleep(Duration::from_millis(20)).await;
            return Some(Ok(": keep-alive\n\n".into()));
        }
        let frames = self.advance(count);
        Some(Ok(self.disguise(frames)))
    }

    fn deadline(&self, token: usize) -> Instant {
        let options = &self.engine.options;
        let factor = if self.fault == Some(Fault::Slow) { options.slow_factor } else { 1.0 };
        let ms = options.ttft_ms + options.tpot_ms * token.saturating_sub(1) as f64;
        self.arrived + Duration::from_secs_f64(factor * ms / 1e3)
    }

    fn advance(&mut self, count: usize) -> Bytes {
        let first = self.sent == 0;
        self.sent += count;
        self.steps += usize::from(!first);
        self.ended = self.sent == self.tokens;
        if !first && !self.ended {
            return self.full_chunk.clone();
        }

        let late_role = first && self.frames.dialect != Dialect::LlamaCpp;
        let role = if late_role { self.frames.role() } else { String::new() };
        let frames =
            role + &if self.ended { self.ending(count) } else { self.frames.tokens(count) };
        let ms = self.arrived.elapsed().as_secs_f64() * 1e3;
        if first {
            self.entry["ttft_ms"] = ms.into();
        }
        if self.ended {
            self.entry["e2el_ms"] = ms.into();
            self.entry["completion_tokens"] = self.sent.into();
            self.engine.record(self.entry.take());
        }
        frames.into()
    }

    fn ending(&self, count: usize) -> String {
        let accepted = self.sent.saturating_sub(1 + self.steps);
        self.engine.steps.fetch_add(self.steps, Relaxed);
        self.engine.accepted.fetch_add(accepted, Relaxed);
        let mut timings = json!({"prompt_n": self.prompt_tokens, "predicted_n": self.sent});
        if self.engine.speculates() {
            timings["draft_n"] = self.engine.drafted(self.steps).into();
            timings["draft_n_accepted"] = accepted.into();
        }
        let usage = json!({
            "prompt_tokens": self.prompt_tokens,
            "completion_tokens": self.sent,
            "total_tokens": self.prompt_tokens + self.sent,
        });
        self.frames.ending(count, (self.fault != Some(Fault::NoUsage)).then_some(usage), timings)
    }

    /// Comment lines and split writes, neither of which may trouble a client.
    fn disguise(&mut self, mut frames: Bytes) -> Bytes {
        if self.engine.options.comments {
            frames = [b":\n\n: keep-alive\n\n".as_slice(), &frames].concat().into();
        }
        if self.engine.options.split_frames {
            let lead_byte = frames.iter().position(|byte| !byte.is_ascii()).unwrap_or(0);
            self.unwritten.push_back(frames.split_off(lead_byte + 1));
        }
        frames
    }
}

impl IntoResponse for Reply {
    fn into_response(self) -> Response {
        let writes = stream::unfold(Box::new(self), |mut reply| async move {
            reply.next_write().await.map(|write| (write, reply))
        });
        ([("content-type", "text/event-stream")], Body::from_stream(writes)).into_response()
    }
}

impl Drop for Reply {
    fn drop(&mut self) {
        self.engine.in_flight.fetch_sub(1, Relaxed);
    }
}
