//! The completion and chat routes: reading a request.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use axum::Json;
use axum::body::Bytes;
use axum::extract::{ConnectInfo, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio::time::Instant;

use crate::dialect::{Dialect, Frames};
use crate::engine::Engine;
use crate::fault::Fault;
use crate::reply::Reply;
use crate::wire::Received;

const BOS_TOKENS: usize = 1;
const TEMPLATE_TOKENS: usize = 7;

#[derive(Deserialize)]
struct Request {
    #[serde(default)]
    prompt: Value,
    #[serde(default)]
    messages: Vec<Message>,
    model: Option<String>,
    max_tokens: usize,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

#[derive(Deserialize)]
struct Message {
    content: String,
}

pub async fn complete(
    State(engine): State<&'static Engine>,
    ConnectInfo(received): ConnectInfo<Received>,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let (arrived, queued) = (Instant::now(), received.elapsed());
    match accept(engine, &headers, &body, arrived, queued) {
        Ok(reply) => reply.into_response(),
        Err((status, message)) => {
            let body = match engine.options.dialect {
                Dialect::Atom => json!({"detail": message}),
                _ => json!({"error": {"message": message, "code": status}}),
            };
            (StatusCode::from_u16(status).unwrap(), Json(body)).into_response()
        }
    }
}

fn accept(
    engine: &'static Engine,
    headers: &HeaderMap,
    body: &[u8],
    arrived: Instant,
    queued: Duration,
) -> Result<Reply, (u16, &'static str)> {
    let options = &engine.options;
    engine.asked.store(true, Relaxed);
    if !engine.ready.load(Relaxed) {
        return Err((503, "Loading model"));
    }
    let authorization = headers.get("authorization").map(|value| value.to_str().unwrap());
    if options.api_key.as_ref().is_some_and(|key| authorization != Some(&format!("Bearer {key}"))) {
        return Err((401, "Invalid API key"));
    }
    let request: Request = serde_json::from_slice(body).map_err(|_| (422, "Malformed request"))?;
    let checks_model = matches!(options.dialect, Dialect::Atom | Dialect::Vllm);
    if checks_model && request.model.as_ref().is_some_and(|model| *model != options.model) {
        return Err((400, "No such model is served"));
    }

    let (tokens, added) = match (&request.prompt, request.messages.first()) {
        (_, Some(message)) => (tokenize(engine, &message.content), TEMPLATE_TOKENS),
        (Value::String(text), _) => (tokenize(engine, text), BOS_TOKENS),
        (Value::Array(ids), _) if options.dialect != Dialect::Atom => {
            let known = |id: &Value| id.as_u64().filter(|&id| id < options.vocabulary);
            (ids.iter().map(known).collect::<Option<_>>().ok_or((400, "Invalid token id"))?, 0)
        }
        _ => return Err((422, "Input should be a valid string")),
    };
    let prompt_tokens = tokens.len() + added;
    if prompt_tokens + request.max_tokens > options.context_limit {
        return Err((400, "The request exceeds the maximum context length"));
    }

    // A request for one token is a probe: it meets no fault, and counts towards none.
    let fault = if request.max_tokens > 1 { engine.fault_for(prompt_tokens) } else { None };
    if fault == Some(Fault::HttpError) {
        return Err((options.http_status, "The queue is full"));
    }
    let chat = !request.messages.is_empty();
    let include_usage = request.rest.get("stream_options").map(|it| &it["include_usage"]);
    let frames = Frames {
        dialect: options.dialect,
        chat,
        model: options.model.clone(),
        include_usage: include_usage == Some(&Value::Bool(true)),
    };
    let entry = json!({
        "event": "request",
        "pid": std::process::id(),
        "at": chrono::Utc::now().timestamp_micros() as f64 / 1e6,
        "queued_ms": queued.as_secs_f64() * 1e3,
        "prompt": if chat { "chat" } else if request.prompt.is_array() { "ids" } else { "text" },
        "prompt_tokens": prompt_tokens,
        "max_tokens": request.max_tokens,
        "shared_prefix": engine.shared_prefix(&tokens),
        "in_flight": engine.in_flight.load(Relaxed) + 1,
        "profiled": engine.profiling.load(Relaxed),
        "body": request.rest,
    });
    Ok(Reply::new(engine, frames, fault, arrived, prompt_tokens, request.max_tokens, entry))
}

fn tokenize(engine: &Engine, text: &str) -> Vec<u64> {
    let hasher = BuildHasherDefault::<DefaultHasher>::new();
    let costly: Vec<_> = engine.options.costly_words.split(',').collect();
    let letters = |word| if costly.contains(&word) { 1 } else { engine.options.letters_per_token };
    text.split_whitespace()
        .flat_map(|word| word.as_bytes().chunks(letters(word)))
        .map(|piece| hasher.hash_one(piece))
        .collect()
}
