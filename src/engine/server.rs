//! An engine that serves: waiting until it is ready, putting load on it, and ending it.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use humantime::format_duration;
use reqwest::StatusCode;
use tokio::time::{sleep, timeout};

use super::claim::pause;
use super::process::Process;
use crate::load::{Client, Target};
use crate::model::{Failure, Measurement, Serving};

pub const GRACE: Duration = Duration::from_secs(5);
/// Writing a trace of gigabytes takes minutes.
pub const EXPORT_TIMEOUT: Duration = Duration::from_secs(600);
/// A first request can outlast the stall timeout while kernels compile.
const FIRST_TRIES: u32 = 3;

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
            timeout(limit, first_completion(port, &target)).await.unwrap_or_else(|_| {
                Err(Failure::new(format!(
                    "the engine had answered no completion on port {port} after {} (`engine.start_timeout`)",
                    format_duration(limit)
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
        let status = post(&self.target, route).timeout(EXPORT_TIMEOUT).send().await?.status();
        ensure!(status.is_success(), "the engine answered `POST {route}` with HTTP {status}");
        Ok(())
    }

    pub async fn stop(self) {
        if let Some(mut process) = self.process {
            process.stop(GRACE).await;
        }
    }
}

async fn first_completion(port: u16, target: &Target) -> Result<Client, Failure> {
    let start = Instant::now();
    while tokio::net::TcpStream::connect(("127.0.0.1", port)).await.is_err() {
        sleep(pause(start)).await;
    }
    for _ in 1..FIRST_TRIES {
        if let Ok(client) = Client::connect(target.clone()).await {
            return Ok(client);
        }
        while is_loading(target).await {
            sleep(pause(start).max(Duration::from_millis(10))).await;
        }
    }
    Client::connect(target.clone()).await
}

/// Some engines listen first, and turn requests away until their model is loaded.
async fn is_loading(target: &Target) -> bool {
    let body = serde_json::json!({"prompt": "Hello", "max_tokens": 1});
    match post(target, "/v1/completions").json(&body).timeout(target.stall_timeout).send().await {
        Ok(reply) => {
            matches!(reply.status(), StatusCode::SERVICE_UNAVAILABLE | StatusCode::BAD_GATEWAY)
        }
        Err(error) => error.is_connect(),
    }
}

/// Only for servers that perfhound started, which are on loopback and need no certificates.
fn post(target: &Target, route: &str) -> reqwest::RequestBuilder {
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build();
    let request =
        client.expect("a plain client can be built").post(format!("{}{route}", target.url));
    match &target.api_key {
        Some(key) => request.bearer_auth(key),
        None => request,
    }
}
