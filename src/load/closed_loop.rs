//! Keeps a fixed number of requests in flight: each slot sends its next when its last has ended.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use indicatif::ProgressBar;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::task::{JoinSet, yield_now};

use super::batches::FEWEST_CHUNKS;
use super::lengths::{Lengths, Size};
use super::prompts::Prompts;
use super::server::Server;
use super::sockets::Sockets;
use super::stream::{Reading, Reply};
use super::watch::{self, Lag};
use crate::model::{Failure, Serving};

/// From this concurrency up, only [`EAGER_SLOTS`] time every chunk, for ITL. An engine steps all its
/// streams together, so a few see much the same gaps as all.
const SAMPLE_FROM: u32 = 64;
const EAGER_SLOTS: u32 = 8;
/// Logs, pipes and the like.
const SPARE_FILES: u64 = 128;

/// The requests of one config, all complete.
pub struct Round {
    pub replies: Vec<Reply>,
    pub duration: Duration,
    pub lag: Lag,
}

pub struct ClosedLoop {
    server: Arc<Server>,
    prompts: Arc<Prompts>,
    concurrency: u32,
    /// One slot in so many is eager. The others read in batches.
    eager_every: u32,
    sockets: Sockets,
    alive: AtomicBool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    unsent: Option<Lengths>,
    replies: Vec<Reply>,
    /// The most in any reply so far. Until one is known, a stream's end cannot be foreseen.
    tokens_per_chunk: Option<f64>,
}

impl ClosedLoop {
    pub fn new(
        server: Arc<Server>,
        prompts: Arc<Prompts>,
        load: &Serving,
        every_gap: bool,
    ) -> Result<Arc<Self>, Failure> {
        let concurrency = load.concurrency.min(load.num_prompts.max(load.warmups));
        // Idle connections linger while others are opened.
        let open_files = 2 * u64::from(concurrency) + SPARE_FILES;
        allow_open_files(open_files)?;
        let sampled = !every_gap && concurrency >= SAMPLE_FROM;
        Ok(Arc::new(Self {
            server,
            prompts,
            concurrency,
            eager_every: if sampled { concurrency.div_ceil(EAGER_SLOTS) } else { 1 },
            sockets: Sockets::among(open_files),
            alive: false.into(),
            state: Mutex::default(),
        }))
    }

    pub async fn warm_up(
        self: &Arc<Self>,
        lengths: Lengths,
        progress: &ProgressBar,
    ) -> Result<(), Failure> {
        // These times are thrown away, so a wrong guess does no harm.
        self.state().tokens_per_chunk = Some(1.0);
        let round = self.run(lengths, progress).await;
        let round = round.map_err(|failure| Failure::new(format!("in warm-up, {failure}")))?;
        let mut state = self.state();
        state.tokens_per_chunk = state.tokens_per_chunk.filter(|_| !round.replies.is_empty());
        Ok(())
    }

    /// The first request to fail ends all the others.
    pub async fn run(
        self: &Arc<Self>,
        lengths: Lengths,
        progress: &ProgressBar,
    ) -> Result<Round, Failure> {
        self.state().unsent = Some(lengths);
        let started = Instant::now();
        let mut lag = Lag::default();
        let mut slots = JoinSet::new();
        let work = async {
            for slot in 0..self.concurrency {
                slots
                    .spawn(self.clone().serve_slot(slot % self.eager_every == 0, progress.clone()));
                // Lets this request go out before the next one's clock starts.
                yield_now().await;
            }
            while let Some(outcome) = slots.join_next().await {
                outcome.expect("a slot does not panic")?;
            }
            Ok::<_, Failure>(())
        };
        tokio::select! {
            outcome = work => outcome?,
            hung = watch::until_hung(&self.alive, self.server.target.stall_timeout, &mut lag) => {
                return Err(hung);
            }
        }
        let replies = std::mem::take(&mut self.state().replies);
        Ok(Round { replies, duration: started.elapsed(), lag })
    }

    async fn serve_slot(
        self: Arc<Self>,
        eager: bool,
        progress: ProgressBar,
    ) -> Result<(), Failure> {
        while let Some(size) = self.next_size() {
            let prompt = self.prompts.make(size.input);
            let request = self.server.completion(self.prompts.route, &prompt, size.output);
            drop(prompt);
            let expected_chunks = self.expected_chunks(size).filter(|_| !eager);
            let reading = Reading {
                max_tokens: size.output,
                batches: expected_chunks.map(|chunks| (&self.sockets, chunks)),
                until_closed: expected_chunks.is_some_and(|chunks| chunks < size.output),
                keep_gaps: eager,
                alive: &self.alive,
            };
            let reply = self.server.send(request, reading).await?;
            check_prompt_length(size, &reply)?;
            self.record(reply);
            progress.inc(1);
        }
        Ok(())
    }

    fn next_size(&self) -> Option<Size> {
        self.state().unsent.as_mut()?.next()
    }

    /// Absent where the stream is not to be read in batches, which rely on Linux's wake-ups.
    fn expected_chunks(&self, size: Size) -> Option<u32> {
        let chunks = (f64::from(size.output) / self.state().tokens_per_chunk?) as u32;
        (cfg!(target_os = "linux") && chunks >= FEWEST_CHUNKS).then_some(chunks)
    }

    fn record(&self, reply: Reply) {
        let mut state = self.state();
        let ratio = f64::from(reply.output_tokens) / f64::from(reply.chunks);
        state.tokens_per_chunk = Some(state.tokens_per_chunk.map_or(ratio, |most| most.max(ratio)));
        state.replies.push(reply);
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("a slot does not panic")
    }
}

/// Leaves room for a tokenizer whose words could only be averaged, and catches truncation.
fn check_prompt_length(size: Size, reply: &Reply) -> Result<(), Failure> {
    if reply.prompt_tokens.abs_diff(size.input) > 16 + size.input / 20 {
        return Err(Failure::new(format!(
            "the server counted {} tokens in a prompt of {}; it may truncate prompts",
            reply.prompt_tokens, size.input
        )));
    }
    Ok(())
}

fn allow_open_files(needed: u64) -> Result<(), Failure> {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    if current.is_none_or(|current| current >= needed) {
        return Ok(());
    }
    setrlimit(Resource::Nofile, Rlimit { current: Some(needed), maximum }).map_err(|_| {
        Failure::new(format!(
            "this concurrency needs {needed} open files, and the hard limit (`ulimit -Hn`) is {}",
            maximum.unwrap_or(u64::MAX)
        ))
    })
}
