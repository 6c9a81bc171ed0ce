//! Test equipment: a server that speaks each engine's dialect with known timing, and fails on demand.
//!
//! Its flags are the fields of [`options::Options`], in kebab case. `--journal FILE` appends a line
//! of JSON for each start, finished request and profiler call.

mod completion;
mod dialect;
mod engine;
mod fault;
mod options;
mod profile;
mod reply;
mod routes;
mod wire;

use std::process::Command;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::json;
use tokio::net::{TcpSocket, lookup_host};
use tokio::signal::unix::{SignalKind, signal};

use dialect::Dialect;
use engine::Engine;
use options::Options;
use wire::{Received, Wires};

/// A worker that a failed test left behind ends by itself.
const WORKER_LIFE: Duration = Duration::from_secs(300);

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    if arguments == ["--worker"] {
        ignore_signals();
        return tokio::time::sleep(WORKER_LIFE).await;
    }
    let engine: &'static Engine = Box::leak(Box::new(Engine::new(Options::parse(&arguments))));
    let options = &engine.options;
    if options.ignore_signals {
        ignore_signals();
    }
    let worker = options.spawn_worker.then(|| {
        Command::new(std::env::current_exe().unwrap()).arg("--worker").spawn().unwrap().id()
    });
    engine.record(json!({
        "event": "start",
        "pid": std::process::id(),
        "worker_pid": worker,
        "arguments": arguments,
        "directory": std::env::current_dir().ok(),
    }));
    println!("scripted engine: starting");
    if options.print_env {
        for (name, value) in std::env::vars_os() {
            println!("{}={}", name.display(), value.display());
        }
    }
    if let Some(fault) = options.fault {
        fault.strike_at_start().await;
    }

    let load_model = async {
        tokio::time::sleep(Duration::from_secs_f64(options.startup_ms / 1e3)).await;
        engine.ready.store(true, Relaxed);
    };
    // Only llama.cpp listens while it loads.
    if options.dialect == Dialect::LlamaCpp && options.startup_ms > 0.0 {
        tokio::join!(load_model, serve(engine));
    } else {
        load_model.await;
        serve(engine).await;
    }
}

async fn serve(engine: &'static Engine) {
    let maximum = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }).unwrap();

    let mut addresses = lookup_host((&*engine.options.host, engine.options.port)).await.unwrap();
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_reuseaddr(true).unwrap();
    socket.bind(addresses.find(|address| address.is_ipv4()).unwrap()).unwrap();
    let listener = socket.listen(4096).unwrap();
    println!("listening on http://{}", listener.local_addr().unwrap());
    let service = routes::router(engine).into_make_service_with_connect_info::<Received>();
    axum::serve(Wires::new(listener), service).await.unwrap();
}

/// tokio keeps a handler for the life of the process.
fn ignore_signals() {
    for kind in [SignalKind::interrupt(), SignalKind::terminate()] {
        let _ = signal(kind).unwrap();
    }
}
