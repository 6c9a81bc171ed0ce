//! Which connection a request goes out on. One that is open already keeps the server's delay in
//! accepting it out of TTFT.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use reqwest::header::{CONNECTION, HeaderValue};
use reqwest::{Client, Method, RequestBuilder, Response, redirect};

/// uvicorn, and so ATOM, vLLM and SGLang, close an idle connection after five seconds.
const LONGEST_IDLE: Duration = Duration::from_secs(3);

pub struct Connections {
    kept: Client,
    single: Client,
    server_keeps: AtomicBool,
}

impl Connections {
    pub fn to(url: &str) -> reqwest::Result<Self> {
        // Straight to the server, with nothing in between to measure.
        let client = |most_idle| {
            let builder = Client::builder()
                .no_proxy()
                .redirect(redirect::Policy::none())
                .http1_only()
                .pool_idle_timeout(LONGEST_IDLE)
                .pool_max_idle_per_host(most_idle);
            // Loading the system's certificates takes time, and fails in a container that has none.
            if url.starts_with("http://") { builder.tls_certs_only([]) } else { builder }.build()
        };
        Ok(Self { kept: client(usize::MAX)?, single: client(0)?, server_keeps: true.into() })
    }

    pub fn request(&self, method: Method, url: String) -> RequestBuilder {
        self.single.request(method, url)
    }

    pub fn keep_none(&self) {
        self.server_keeps.store(false, Relaxed);
    }

    /// `until_closed` has the server close the connection at the reply's end.
    pub async fn send(
        &self,
        request: RequestBuilder,
        until_closed: bool,
    ) -> reqwest::Result<Response> {
        let mut request = request.build()?;
        if !until_closed
            && self.server_keeps.load(Relaxed)
            && let Some(request) = request.try_clone()
        {
            match self.kept.execute(request).await {
                // A server may close a kept connection unannounced. It is not trusted again, so
                // that one which drops requests cannot go on hiding behind second tries.
                Err(error) if error.is_request() && !error.is_connect() => self.keep_none(),
                answer => return answer,
            }
        }
        request.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
        self.single.execute(request).await
    }
}
