//! Reads one reply's event stream, and accepts it only if it is whole.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use reqwest::Response;
use sse_core::{MessageEvent, SseDecoder, SseEvent};

use super::Unready;
use super::batches::Batches;
use super::chunk::{Choice, Chunk, Timings, Usage};
use super::server::describe;
use super::sockets::Sockets;

const FRAME_LIMIT_MIB: usize = 1;
/// Room beyond `max_tokens` for chunks that carry no token, and for a last speculative step.
const SPARE_CHUNKS: u32 = 64;
/// A server that is left before it has ended the body logs an aborted request, and the connection is lost.
const PARTING: Duration = Duration::from_millis(5);

/// How to read a stream.
pub struct Reading<'a> {
    pub max_tokens: u32,
    /// To read in batches: where the socket is, and how many chunks to expect.
    pub batches: Option<(&'a Sockets, u32)>,
    /// Whether its end may come inside a batch, where only the connection's closing wakes the reader.
    pub until_closed: bool,
    pub keep_gaps: bool,
    /// Set whenever a token comes.
    pub alive: &'a AtomicBool,
}

impl Reading<'_> {
    pub fn probe() -> Self {
        static UNWATCHED: AtomicBool = AtomicBool::new(false);
        Self {
            max_tokens: 1,
            batches: None,
            until_closed: false,
            keep_gaps: false,
            alive: &UNWATCHED,
        }
    }
}

/// A complete reply.
#[derive(Debug, Default)]
pub struct Reply {
    pub ttft: Duration,
    pub e2el: Duration,
    pub prompt_tokens: u32,
    pub output_tokens: u32,
    /// Those that carried tokens.
    pub chunks: u32,
    /// Between chunks. Empty unless asked for.
    pub gaps_ms: Vec<f32>,
    /// How much too long `e2el` may be, because the stream ended inside a batch.
    pub doubt: Duration,
    pub timings: Timings,
}

pub async fn read(
    mut response: Response,
    sent: Instant,
    reading: Reading<'_>,
) -> Result<Reply, Unready> {
    let limit = NonZeroUsize::new(FRAME_LIMIT_MIB << 20).expect("the limit is not zero");
    let mut decoder = SseDecoder::with_limit(limit);
    let mut batches = reading.batches.and_then(|(sockets, expected_chunks)| {
        Some(Batches::new(sockets.find(&response)?, expected_chunks))
    });
    let mut tally = Tally { reading, reply: Reply::default(), usage: None, finish_reason: None };
    loop {
        let next = match &mut batches {
            Some(batches) => batches.next(&mut response).await,
            None => response.chunk().await,
        };
        let mut bytes = match next {
            Ok(Some(bytes)) => bytes,
            Ok(None) if tally.reply.chunks == 0 => return Err(no_stream(&response)),
            Ok(None) => return Err(tally.broken_off("it ended without [DONE]")),
            Err(error) => return Err(tally.broken_off(&describe(&error))),
        };
        let now = Instant::now();
        while let Some(event) = decoder.next(&mut bytes) {
            let too_large = |_| format!("an SSE frame is over the limit of {FRAME_LIMIT_MIB} MiB");
            match event.map_err(too_large).map_err(Unready::for_good)? {
                SseEvent::Message(event) if event.data.trim_end() == "[DONE]" => {
                    tally.reply.doubt = batches.map(|batches| batches.doubt()).unwrap_or_default();
                    let _ = tokio::time::timeout(PARTING, response.chunk()).await;
                    return tally.finish();
                }
                SseEvent::Message(event) => {
                    tally.add(&event, now - sent).map_err(Unready::for_now)?;
                    if let Some(batches) = &mut batches {
                        batches.saw_frame(event.data.len(), tally.reply.chunks, now.into());
                    }
                }
                SseEvent::Retry(_) => {}
            }
        }
    }
}

/// A reply so far.
struct Tally<'a> {
    reading: Reading<'a>,
    reply: Reply,
    usage: Option<Usage>,
    finish_reason: Option<String>,
}

impl Tally<'_> {
    fn add(&mut self, event: &MessageEvent, at: Duration) -> Result<(), String> {
        let Some(chunk) = Chunk::parse(event)? else { return Ok(()) };
        self.usage = chunk.usage.or(self.usage);
        if let Some(timings) = chunk.timings {
            self.reply.timings = timings;
        }
        match chunk.choices.as_deref() {
            Some([choice, ..]) => self.add_choice(choice, at),
            _ => Ok(()),
        }
    }

    /// A token can have no text, so only chunks that plainly do something else are set apart.
    fn add_choice(&mut self, choice: &Choice, at: Duration) -> Result<(), String> {
        let reply = &mut self.reply;
        let (has_text, finishes) = (choice.has_text(), choice.finish_reason().is_some());
        if finishes && self.finish_reason.is_none() {
            self.finish_reason = choice.finish_reason().map(str::to_owned);
        }
        if !has_text && !finishes && choice.announces_role() && reply.chunks == 0 {
            return Ok(());
        }
        let previous = std::mem::replace(&mut reply.e2el, at);
        if reply.chunks == 0 {
            reply.ttft = at;
        } else if finishes && !has_text {
            return Ok(());
        } else if self.reading.keep_gaps {
            reply.gaps_ms.push((at - previous).as_secs_f32() * 1e3);
        }
        reply.chunks += 1;
        self.reading.alive.store(true, Relaxed);
        let asked = self.reading.max_tokens;
        if reply.chunks / 2 > asked.saturating_add(SPARE_CHUNKS) {
            return Err(format!("the server streams on past the {asked} tokens asked for"));
        }
        Ok(())
    }

    fn finish(self) -> Result<Reply, Unready> {
        let Some(Usage {
            prompt_tokens: Some(prompt_tokens),
            completion_tokens: Some(output_tokens),
        }) = self.usage
        else {
            return Err(Unready::for_good(
                "the stream has no `usage`, so its tokens cannot be counted; \
                 the server must honour stream_options.include_usage",
            ));
        };
        let asked = self.reading.max_tokens;
        if output_tokens < asked {
            return Err(Unready::for_now(format!(
                "output cut short: {output_tokens} of {asked} tokens, finish reason `{}`; \
                 the context may be too small, or the server may not honour ignore_eos",
                self.finish_reason.as_deref().unwrap_or("none")
            )));
        }
        if self.reply.chunks == 0 {
            return Err(Unready::for_now("the stream carried no token"));
        }
        Ok(Reply { prompt_tokens, output_tokens, ..self.reply })
    }

    fn broken_off(&self, how: &str) -> Unready {
        Unready::for_now(format!("the stream broke off after {} chunks: {how}", self.reply.chunks))
    }
}

fn no_stream(response: &Response) -> Unready {
    match response.headers().get("content-type").and_then(|kind| kind.to_str().ok()) {
        Some(kind) if !kind.starts_with("text/event-stream") => {
            Unready::for_good(format!("the server answered with {kind}, not an event stream"))
        }
        _ => Unready::for_now("the stream broke off before its first token"),
    }
}
