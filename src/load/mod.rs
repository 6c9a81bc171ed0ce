//! The load generator: prompts, the streaming client and serving metrics.

mod batches;
mod chunk;
mod closed_loop;
mod lengths;
mod prompts;
mod server;
mod sockets;
mod speculation;
pub mod stream;
mod summary;
mod watch;

use std::sync::Arc;
use std::time::{Duration, Instant};

use indicatif::ProgressBar;

use crate::model::{Failure, Measurement, Serving};
use closed_loop::ClosedLoop;
use lengths::Lengths;
use prompts::{Prompts, Route};
use server::Server;
pub use server::check_extra_body;
use speculation::Counters;
pub use summary::{STATISTICS, Summary, TIMINGS};

/// A server to put load on.
#[derive(Clone, Debug)]
pub struct Target {
    /// Without `/v1`.
    pub url: String,
    /// Asked of the server where absent.
    pub model: Option<String>,
    pub api_key: Option<String>,
    /// Whether it takes token ids for a prompt. Found by trying, unless known to be false.
    pub token_ids: Option<bool>,
    /// Added to every request's body.
    pub extra_body: serde_json::Map<String, serde_json::Value>,
    /// With no token on any stream for this long, the server counts as hung.
    pub stall_timeout: Duration,
    /// For per-GPU figures.
    pub gpus: Option<u32>,
}

/// Why a server gave no completion.
#[derive(Debug)]
pub struct Unready {
    pub failure: Failure,
    /// Waiting will not help, as with a wrong API key.
    pub lasting: bool,
}

impl Unready {
    fn for_now(cause: impl Into<String>) -> Self {
        Self { failure: Failure::new(cause), lasting: false }
    }

    fn for_good(cause: impl Into<String>) -> Self {
        Self { failure: Failure::new(cause), lasting: true }
    }
}

impl From<Unready> for Failure {
    fn from(unready: Unready) -> Self {
        unready.failure
    }
}

/// What has been learned about one server: its model's name and how to make prompts for it.
pub struct Client {
    server: Arc<Server>,
    plain_prompts: Option<Arc<Prompts>>,
    chat_prompts: Option<Arc<Prompts>>,
}

impl Client {
    /// Succeeds once the server has answered a real completion.
    pub async fn connect(target: Target) -> Result<Self, Failure> {
        Ok(Self::try_connect(target).await?)
    }

    /// As [`Self::connect`], for a caller that would try again.
    pub async fn try_connect(target: Target) -> Result<Self, Unready> {
        let first = Server::find(target.clone()).await?;
        first.count_tokens(Route::Completions, &prompts::greeting()).await?;
        // It may have finished loading only after it was asked what it is.
        let server = Arc::new(if first.is_listed { first } else { Server::find(target).await? });
        Ok(Self { server, plain_prompts: None, chat_prompts: None })
    }

    pub fn engine(&self) -> &str {
        self.server.engine
    }

    pub fn model(&self) -> &str {
        self.server.model.as_deref().unwrap_or("unnamed")
    }

    /// `every_gap` asks for ITL from every chunk of every stream, as a gate on it needs.
    pub async fn measure(
        &mut self,
        load: &Serving,
        every_gap: bool,
    ) -> Result<Measurement, Failure> {
        Ok(self.summarize(load, every_gap, &ProgressBar::hidden()).await?.measurement)
    }

    /// As [`Self::measure`], with the figures that are not stored. `progress` counts requests.
    pub async fn summarize(
        &mut self,
        load: &Serving,
        every_gap: bool,
        progress: &ProgressBar,
    ) -> Result<Summary, Failure> {
        let started = Instant::now();
        let prompts = self.prompts(load).await?;
        let closed_loop = ClosedLoop::new(self.server.clone(), prompts, load, every_gap)?;
        closed_loop.warm_up(Lengths::of_warmups(load), progress).await?;
        let before = Counters::read(&self.server).await;
        let round = closed_loop.run(Lengths::of_measured(load), progress).await?;
        let acceptance = Counters::read(&self.server).await.since(&before, &round.replies);
        Ok(Summary::new(&round, acceptance, self.server.target.gpus, started.elapsed()))
    }

    async fn prompts(&mut self, load: &Serving) -> Result<Arc<Prompts>, Failure> {
        let (known, route) = if load.chat_template {
            (&mut self.chat_prompts, Route::Chat)
        } else {
            (&mut self.plain_prompts, Route::Completions)
        };
        let prompts = match known {
            Some(prompts) => prompts,
            None => known.insert(Arc::new(Prompts::learn(&self.server, route).await?)),
        };
        prompts.check_room(load.isl)?;
        Ok(prompts.clone())
    }
}
