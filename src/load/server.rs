//! HTTP to one server: what a request looks like, and what a refusal means.

use std::error::Error;
use std::time::{Duration, Instant};

use itertools::Itertools;
use reqwest::{Method, RequestBuilder, Response, redirect};
use serde_json::{Map, Value, json};
use tokio::time::timeout;

use super::chunk::message_in;
use super::prompts::{Prompt, Route};
use super::stream::{self, Reading};
use super::{Target, Unready};

/// Random prompts lead a model into broken UTF-8, which llama.cpp answers with HTTP 500.
const ASCII_GRAMMAR: &str = "root ::= [ -~]+";
/// These run on uvicorn, where a kept connection is sound. On other servers one may tie up a thread,
/// or hold small writes back.
const KEEP_CONNECTIONS: [&str; 3] = ["atom", "vllm", "sglang"];
/// uvicorn closes an idle connection after five seconds.
const LONGEST_IDLE: Duration = Duration::from_secs(2);
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(10);
const LOOKUP_BYTES: usize = 16 << 20;
const QUOTED_CHARACTERS: usize = 300;

pub struct Server {
    pub target: Target,
    pub model: Option<String>,
    /// Whether it gave a list of models.
    pub is_listed: bool,
    /// As the server names itself in its list of models, and otherwise `custom`.
    pub engine: &'static str,
    http: reqwest::Client,
    /// The members that all request bodies share, as JSON with no braces.
    common_members: String,
}

impl Server {
    pub async fn find(target: Target) -> Result<Self, Unready> {
        check_extra_body(&target.extra_body).map_err(Unready::for_good)?;
        let http = http_client(&target.url, 0)?;
        let mut server = Self {
            target,
            http,
            model: None,
            is_listed: false,
            engine: "custom",
            common_members: String::new(),
        };
        let listing = server.look_up_json("/v1/models").await.unwrap_or_default();
        let listed = &listing["data"][0];
        server.is_listed = listed.is_object();
        server.model = server.target.model.clone().or(listed["id"].as_str().map(str::to_owned));
        server.engine = match listed["owned_by"].as_str() {
            Some("atom") => "atom",
            Some("llamacpp") => "llama.cpp",
            Some("vllm") => "vllm",
            Some("sglang") => "sglang",
            _ => "custom",
        };
        if server.keeps_connections() {
            server.http = http_client(&server.target.url, usize::MAX)?;
        }

        let mut members = Map::new();
        members.extend(server.model.clone().map(|model| ("model".into(), model.into())));
        members.insert("temperature".into(), 0.0.into());
        members.insert("ignore_eos".into(), true.into());
        members.insert("stream".into(), true.into());
        members.insert("stream_options".into(), json!({"include_usage": true}));
        if server.engine == "llama.cpp" {
            members.insert("grammar".into(), ASCII_GRAMMAR.into());
        }
        members.extend(server.target.extra_body.clone());
        let member = |(name, value): (String, Value)| format!("{}:{value}", json!(name));
        server.common_members = members.into_iter().map(member).join(",");
        Ok(server)
    }

    /// The body of a route that not every engine has.
    pub async fn look_up(&self, path: &str) -> Option<String> {
        let patience = LOOKUP_TIMEOUT.min(self.target.stall_timeout);
        let response = self.request(Method::GET, path).timeout(patience).send().await.ok()?;
        Some(read_text(response.error_for_status().ok()?, LOOKUP_BYTES).await)
    }

    pub async fn look_up_json(&self, path: &str) -> Option<Value> {
        serde_json::from_str(&self.look_up(path).await?).ok()
    }

    /// How many tokens the server makes of `prompt`, from a completion of one token.
    pub async fn count_tokens(&self, route: Route, prompt: &Prompt) -> Result<f64, Unready> {
        let request = self.completion(route, prompt, 1);
        let patience = self.target.stall_timeout;
        let reply = timeout(patience, self.send(request, Reading::probe())).await;
        let silent = |_| Unready::for_now(super::watch::hung(patience));
        Ok(reply.map_err(silent)??.prompt_tokens.into())
    }

    pub fn completion(&self, route: Route, prompt: &Prompt, max_tokens: u32) -> RequestBuilder {
        let (path, before, after) = match route {
            Route::Completions => ("/v1/completions", r#""prompt":"#, ""),
            Route::Chat => {
                ("/v1/chat/completions", r#""messages":[{"role":"user","content":"#, "}]")
            }
        };
        let members = format!(r#"{{{},"max_tokens":{max_tokens},"#, self.common_members);
        let body = [&members, before, &prompt.0, after, "}"].concat();
        self.request(Method::POST, path).header("content-type", "application/json").body(body)
    }

    /// The request's clock starts here, before any connection is opened for it.
    pub async fn send(
        &self,
        request: RequestBuilder,
        reading: Reading<'_>,
    ) -> Result<stream::Reply, Unready> {
        let keep = self.keeps_connections() && !reading.until_closed;
        let request = if keep { request } else { request.header("connection", "close") };
        let sent = Instant::now();
        let outcome = match request.send().await {
            Ok(response) if response.status().is_success() => {
                stream::read(response, sent, reading).await
            }
            Ok(response) => Err(refusal(response).await),
            Err(error) if error.is_builder() => Err(Unready::for_good(describe(&error))),
            Err(error) => Err(Unready::for_now(unanswered(&error))),
        };
        outcome.map_err(|unready| self.fit_to_show(unready))
    }

    fn keeps_connections(&self) -> bool {
        KEEP_CONNECTIONS.contains(&self.engine)
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.http.request(method, format!("{}{path}", self.target.url));
        match &self.target.api_key {
            Some(key) => request.bearer_auth(key),
            None => request,
        }
    }

    /// A server's words may be long, and may repeat the key that it was given.
    fn fit_to_show(&self, mut unready: Unready) -> Unready {
        let cause = &mut unready.failure.cause;
        if let Some(key) = self.target.api_key.as_ref().filter(|key| !key.is_empty()) {
            *cause = cause.replace(key, "***");
        }
        *cause = cause.split_whitespace().join(" ");
        if let Some((cut, _)) = cause.char_indices().nth(QUOTED_CHARACTERS) {
            cause.replace_range(cut.., "…");
        }
        unready
    }
}

pub fn check_extra_body(members: &Map<String, Value>) -> Result<(), String> {
    let own = ["prompt", "messages", "max_tokens", "stream"];
    match own.into_iter().find(|name| members.contains_key(*name)) {
        Some(name) => Err(format!("the extra body may not set `{name}`, which perfhound does")),
        None => Ok(()),
    }
}

/// Straight to the server, with nothing in between to measure.
fn http_client(url: &str, most_idle: usize) -> Result<reqwest::Client, Unready> {
    let builder = reqwest::Client::builder()
        .no_proxy()
        .redirect(redirect::Policy::none())
        .http1_only()
        .pool_idle_timeout(LONGEST_IDLE)
        .pool_max_idle_per_host(most_idle);
    // Loading the system's certificates takes time, and fails in a container that has none.
    let builder = if url.starts_with("http://") { builder.tls_certs_only([]) } else { builder };
    builder.build().map_err(|error| Unready::for_good(describe(&error)))
}

async fn refusal(response: Response) -> Unready {
    let status = response.status();
    let cause = format!("HTTP {status} from {}", response.url().path());
    let message = message_in(&read_text(response, 1 << 16).await);
    let cause = if message.trim().is_empty() { cause } else { format!("{cause}: {message}") };
    let may_pass = status.is_server_error() || [408, 425, 429].contains(&status.as_u16());
    if may_pass { Unready::for_now(cause) } else { Unready::for_good(cause) }
}

async fn read_text(mut response: Response, most_bytes: usize) -> String {
    let mut body = Vec::new();
    while body.len() < most_bytes
        && let Ok(Some(bytes)) = response.chunk().await
    {
        body.extend(bytes);
    }
    String::from_utf8_lossy(&body).into()
}

fn unanswered(error: &reqwest::Error) -> String {
    let origin = error.url().map(|url| url.origin().ascii_serialization()).unwrap_or_default();
    let what = if error.is_connect() { "cannot connect to" } else { "no answer from" };
    format!("{what} {origin}: {}", describe(error))
}

/// The innermost cause: the layers above it only say that a request failed.
pub fn describe(error: &reqwest::Error) -> String {
    let chain = std::iter::successors(Some(error as &dyn Error), |&error| error.source());
    chain.last().unwrap_or(error).to_string()
}
