//! Which routes each engine has, and the small ones among them.

use std::sync::atomic::Ordering::Relaxed;

use axum::extract::{DefaultBodyLimit, State};
use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};

use crate::dialect::Dialect;
use crate::engine::Engine;
use crate::{completion, profile};

type Shared = State<&'static Engine>;

pub fn router(engine: &'static Engine) -> Router {
    let common = Router::new()
        .route("/health", get(health))
        .route("/v1/models", get(models))
        .route("/v1/completions", post(completion::complete))
        .route("/v1/chat/completions", post(completion::complete));
    let profiler = Router::new()
        .route("/start_profile", post(profile::start))
        .route("/stop_profile", post(profile::stop));
    let own = match engine.options.dialect {
        Dialect::Atom => profiler.route("/debug/mtp_stats", get(mtp_stats)),
        Dialect::LlamaCpp => Router::new(),
        Dialect::Vllm => profiler.route("/metrics", get(prometheus)),
        Dialect::Sglang => profiler.route("/server_info", get(server_info)),
    };
    common.merge(own).layer(DefaultBodyLimit::disable()).with_state(engine)
}

async fn health(State(engine): Shared) -> (StatusCode, Json<Value>) {
    if engine.ready.load(Relaxed) {
        (StatusCode::OK, Json(json!({"status": "ok"})))
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, Json(json!({"error": {"message": "Loading model"}})))
    }
}

async fn models(State(engine): Shared) -> Json<Value> {
    if engine.options.late_listing && !engine.asked.load(Relaxed) {
        return Json(json!({}));
    }
    let owner = format!("{:?}", engine.options.dialect).to_lowercase();
    Json(json!({"object": "list", "data": [{"id": engine.options.model, "owned_by": owner}]}))
}

async fn mtp_stats(State(engine): Shared) -> Json<Value> {
    if !engine.speculates() {
        return Json(json!({"enabled": false}));
    }
    let steps = engine.steps.load(Relaxed);
    Json(json!({
        "enabled": true,
        "total_draft_tokens": engine.drafted(steps),
        "total_accepted_tokens": engine.accepted.load(Relaxed),
        "distribution": {"0": 0, (engine.options.tokens_per_chunk - 1).to_string(): steps},
    }))
}

async fn prometheus(State(engine): Shared) -> String {
    let steps = engine.steps.load(Relaxed);
    let counters = [
        ("drafts", steps),
        ("draft_tokens", engine.drafted(steps)),
        ("accepted_tokens", engine.accepted.load(Relaxed)),
        ("accepted_tokens_per_pos", steps),
    ];
    let line = |(name, count)| {
        let name = format!("vllm:spec_decode_num_{name}_total");
        format!("# TYPE {name} counter\n{name}{{engine=\"0\",model_name=\"a b\"}} {count}.0\n")
    };
    counters.into_iter().filter(|_| engine.speculates()).map(line).collect()
}

async fn server_info(State(engine): Shared) -> Json<Value> {
    let steps = engine.steps.load(Relaxed);
    let mut state = json!({});
    if engine.speculates() && steps > 0 {
        let length = 1.0 + engine.accepted.load(Relaxed) as f64 / steps as f64;
        state["avg_spec_accept_length"] = length.into();
    }
    Json(json!({"internal_states": [state]}))
}
