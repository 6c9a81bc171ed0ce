//! The profiler's routes, and a small Kineto trace in which one kernel's time follows TPOT.

use std::fs::{self, File};
use std::sync::atomic::Ordering::Relaxed;

use axum::Json;
use axum::extract::State;
use flate2::{Compression, write::GzEncoder};
use serde_json::{Value, json};

use crate::engine::Engine;

const STEPS: u32 = 40;
const GEMM_US: f64 = 300.0;
const NORM_US: f64 = 50.0;
const LAUNCH_GAP_US: f64 = 5.0;

/// As ATOM does, this reports success even where no trace will be written.
pub async fn start(State(engine): State<&'static Engine>) -> Json<Value> {
    engine.profiling.store(true, Relaxed);
    engine.record(json!({"event": "start_profile", "pid": std::process::id()}));
    Json(json!({"status": "success"}))
}

pub async fn stop(State(engine): State<&'static Engine>) -> Json<Value> {
    engine.record(json!({"event": "stop_profile", "pid": std::process::id()}));
    let was_profiling = engine.profiling.swap(false, Relaxed);
    let folder = engine.options.torch_profiler_dir.as_ref().filter(|_| was_profiling);
    let traces = Vec::from_iter(folder.map(|folder| {
        let time = chrono::Utc::now().format("%Y%m%d_%H%M%S_%3f");
        let path = folder.join(format!("rank_0/scripted_ts_{time}.pt.trace.json.gz"));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let mut file = GzEncoder::new(File::create(&path).unwrap(), Compression::fast());
        serde_json::to_writer(&mut file, &trace(engine.options.tpot_ms)).unwrap();
        file.finish().unwrap();
        path
    }));
    Json(json!({"status": "success", "traces": traces}))
}

fn trace(tpot_ms: f64) -> Value {
    let attention_us = (tpot_ms * 1e3 - GEMM_US - NORM_US).max(1.0);
    let step = [
        ("rmsnorm_kernel", NORM_US),
        ("paged_attention_kernel", attention_us),
        ("gemm_kernel", GEMM_US),
    ];
    let mut events = Vec::new();
    let mut now = 1e6;
    for (correlation, (name, duration)) in (0..STEPS).flat_map(|_| step).enumerate() {
        events.push(json!({
            "ph": "X", "cat": "cuda_runtime", "name": "hipLaunchKernel", "pid": 100, "tid": 100,
            "ts": now - LAUNCH_GAP_US, "dur": 2.0, "args": {"correlation": correlation},
        }));
        events.push(json!({
            "ph": "X", "cat": "kernel", "name": name, "pid": 0, "tid": 1, "ts": now, "dur": duration,
            "args": {"device": 0, "stream": 1, "correlation": correlation},
        }));
        now += duration + LAUNCH_GAP_US;
    }
    json!({"schemaVersion": 1, "distributedInfo": {"rank": 0}, "traceEvents": events})
}
