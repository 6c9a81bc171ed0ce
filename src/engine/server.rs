//! An engine that serves: waiting until it is ready, putting load on it, and ending it.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use humantime::format_duration;
use reqwest::RequestBuilder;
use tokio::time::{sleep, timeout};

use super::claim::pause;
use super::process::Process;
use crate::load::{Client, Target, Unready};
use crate::model::{Failure, Measurement, Serving};

pub const GRACE: Duration = Duration::from_secs(5);
/// Writing a trace of gigabytes takes minutes.
pub const EXPORT_TIMEOUT: Duration = Duration::from_secs(600);

pub struct Server {
    target: Target,
    client: Client,
    /// Absent where the server is someone else's.
    pub(super) process: Option<Process>,
}

impl Server {
    pub(super) async fn attach(target: Target) -> Result<Self> {
        Ok(Self { client: Client::connect(target.clone()).await?, target, process: None })
    }

    pub(super) async fn await_ready(
        mut process: Process,
        port: u16,
        target: Target,
        limit: Duration,
    ) -> Result<Self> {
        let ready = async {
            let mut last = format!("nothing listens on port {port}");
            timeout(limit, first_completion(port, &target, &mut last)).await.unwrap_or_else(|_| {
                let limit = format_duration(limit);
                Err(Failure::new(format!(
                    "the engine was not ready within {limit} (`engine.start_timeout`): {last}"
                )))
            })
        };
        let client = process.during(ready).await.map_err(|failure| Failure {
            cause: format!("at start, {}", failure.cause),
            ..failure
        })?;
        Ok(Self { target, client, process: Some(process) })
    }

    pub async fn measure(
        &mut self,
        load: &Serving,
        every_gap: bool,
    ) -> Result<Measurement, Failure> {
        let measuring = self.client.measure(load, every_gap);
        match &mut self.process {
            Some(process) => process.during(measuring).await,
            None => measuring.await,
        }
    }

    /// Calls one of the profiler's routes.
    pub async fn post(&self, route: &str) -> Result<()> {
        // The server is one that perfhound started, on loopback.
        let client = reqwest::Client::builder().no_proxy().timeout(EXPORT_TIMEOUT).build()?;
        let request = client.post(format!("{}{route}", self.target.url));
        let request = self.target.api_key.iter().fold(request, RequestBuilder::bearer_auth);
        let status = request.send().await?.status();
        ensure!(status.is_success(), "the engine answered `POST {route}` with HTTP {status}");
        Ok(())
    }

    pub async fn stop(self) {
        if let Some(mut process) = self.process {
            process.stop(GRACE).await;
        }
    }
}

/// Tries until it works, leaving in `last` why it has not so far.
async fn first_completion(
    port: u16,
    target: &Target,
    last: &mut String,
) -> Result<Client, Failure> {
    let start = Instant::now();
    while tokio::net::TcpStream::connect(("127.0.0.1", port)).await.is_err() {
        sleep(pause(start)).await;
    }
    *last = "it listens, but does not answer".into();
    let mut first_error = None;
    loop {
        let Unready { failure, lasting } = match Client::try_connect(target.clone()).await {
            Ok(client) => return Ok(client),
            Err(unready) => unready,
        };
        // Engines say 503 for as long as they load. Other errors get as long as a stall would.
        let loading = failure.cause.contains("HTTP 503");
        if lasting
            || !loading
                && first_error.get_or_insert_with(Instant::now).elapsed() > target.stall_timeout
        {
            return Err(failure);
        }
        *last = failure.cause;
        sleep(pause(start).max(Duration::from_millis(10))).await;
    }
}
