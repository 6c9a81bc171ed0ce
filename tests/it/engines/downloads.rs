//! llama.cpp's releases and Hugging Face's models, from a local server that stands in for both.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::json;
use sha2::{Digest, Sha256};

use super::*;

const ARCH: &str = if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" };

#[derive(Default)]
struct State {
    files: HashMap<String, Vec<u8>>,
    /// Each request's head, in lower case.
    requests: Vec<String>,
    /// Sends only half of the next archive, and keeps or drops the connection.
    halt: Option<bool>,
    held: Option<TcpStream>,
}

struct Mirror {
    url: String,
    state: Arc<Mutex<State>>,
}

impl Mirror {
    /// With a pinned release whose server lists `device`.
    fn start(device: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mirror = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            state: Arc::default(),
        };
        let state = mirror.state.clone();
        std::thread::spawn(move || {
            listener.incoming().flatten().for_each(|stream| answer(stream, &state))
        });

        let server = format!(
            "#!/bin/sh\n[ \"$1\" != --list-devices ] || exec echo '{device}: a GPU'\nexec {} --dialect llama.cpp \"$@\"",
            scripted_engine().display()
        );
        let mut header = tar::Header::new_gnu();
        header.set_size(server.len() as u64);
        header.set_mode(0o755);
        let mut tar =
            tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), Default::default()));
        tar.append_data(&mut header, "llama-b9222/llama-server", server.as_bytes()).unwrap();
        let sum = mirror.put("/rocm.tar.gz", tar.into_inner().unwrap().finish().unwrap());
        let assets = [("vulkan", "absent"), ("rocm-7.2", "rocm"), ("rocm-6.4", "absent")].map(
            |(flavour, file)| {
                json!({
                    "name": format!("llama-b9222-bin-ubuntu-{flavour}-{ARCH}.tar.gz"),
                    "browser_download_url": format!("{}/{file}.tar.gz", mirror.url),
                    "digest": format!("sha256:{sum}"),
                })
            },
        );
        mirror.put("/tags/b9222", json!({"assets": assets}).to_string());
        mirror
    }

    /// Gives the file's sum.
    fn put(&self, path: &str, content: impl Into<Vec<u8>>) -> String {
        let content = content.into();
        let sum = Sha256::digest(&content).iter().map(|byte| format!("{byte:02x}")).collect();
        self.state.lock().unwrap().files.insert(path.into(), content);
        sum
    }

    fn requests(&self, about: &str) -> usize {
        self.state.lock().unwrap().requests.iter().filter(|head| head.contains(about)).count()
    }

    fn run(&self, sandbox: &Sandbox) -> Command {
        let mut command = run_command(sandbox);
        command.env("PERFHOUND_LLAMA_RELEASES", &self.url).env("HF_ENDPOINT", &self.url);
        command.env("GITHUB_TOKEN", "for-github-only").env("HF_TOKEN", "for-the-hub");
        command
    }
}

fn answer(mut stream: TcpStream, state: &Mutex<State>) {
    let lines = BufReader::new(&stream).lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let Some(path) = head.first().and_then(|line| line.split([' ', '?']).nth(1)) else { return };
    let from = head
        .iter()
        .find_map(|line| line.strip_prefix("range: bytes=")?.trim_end_matches('-').parse().ok());
    let mut state = state.lock().unwrap();
    state.requests.push(head.join("\n").to_lowercase());
    let halt = state.halt.take_if(|_| path.ends_with(".tar.gz"));
    let (status, body) = match state.files.get(path) {
        Some(file) => (if from.is_some() { 206 } else { 200 }, &file[from.unwrap_or(0)..]),
        None => (404, &[][..]),
    };
    let _ = write!(
        stream,
        "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {}\r\n\r\n",
        body.len()
    );
    let _ = stream.write_all(if halt.is_some() { &body[..body.len() / 2] } else { body });
    if halt == Some(true) {
        state.held = Some(stream);
    }
}

fn llama(keys: &str, path: &str) -> Sandbox {
    let sandbox = with_engine(
        &format!("kind: llama.cpp, args: --journal JOURNAL, {keys}"),
        &format!("path: '{path}'"),
    );
    sandbox.write("model.gguf", "");
    sandbox
}

#[test]
fn the_rocm_release_is_downloaded_once_even_by_two_runs_at_once() {
    let (mirror, first, second) = (
        Mirror::start("ROCm0"),
        llama("backend: rocm", "model.gguf"),
        llama("backend: rocm", "model.gguf"),
    );
    let runs = [&first, &second]
        .map(|sandbox| spawn(mirror.run(sandbox).env("XDG_CACHE_HOME", first.path("cache"))));
    for run in runs {
        Finished::from(run.wait_with_output().unwrap()).exits(0);
    }
    assert_has(&contents(&second, "baselines"), "b9222 (rocm)");
    assert_eq!((mirror.requests("/tags/"), mirror.requests(".tar.gz")), (1, 1));
    assert_eq!(mirror.requests("authorization"), 0);
}

#[test]
fn a_download_resumes_after_a_broken_connection() {
    let (mirror, sandbox) = (Mirror::start("ROCm0"), llama("backend: rocm", "model.gguf"));
    mirror.state.lock().unwrap().halt = Some(false);
    finish(&mut mirror.run(&sandbox)).exits(0).says("Downloading rocm.tar.gz");
    assert_eq!(mirror.requests(".tar.gz"), 2);
}

#[test]
fn a_download_resumes_after_kill_9() {
    let (mirror, sandbox) = (Mirror::start("ROCm0"), llama("backend: rocm", "model.gguf"));
    mirror.state.lock().unwrap().halt = Some(true);
    let child = spawn(&mut mirror.run(&sandbox));
    wait_until("half has arrived", || {
        let mut files = walkdir::WalkDir::new(sandbox.path("cache")).into_iter().flatten();
        files.any(|file| file.metadata().is_ok_and(|it| it.is_file() && it.len() > 0))
    });
    interrupt(child, Signal::KILL);
    finish(&mut mirror.run(&sandbox)).exits(0);
    assert_eq!(mirror.requests("range: bytes="), 1);
}

#[test]
fn a_damaged_download_is_never_run() {
    let (mirror, sandbox) = (Mirror::start("ROCm0"), llama("backend: rocm", "model.gguf"));
    mirror.put("/rocm.tar.gz", "something else");
    finish(&mut mirror.run(&sandbox)).exits(3).says("its SHA-256 sum is not the expected");
    finish(&mut Mirror::start("ROCm0").run(&sandbox)).exits(0);
}

#[test]
fn a_release_that_cannot_serve_says_why() {
    let mirror = Mirror::start("BLAS");
    for (keys, cause) in [
        ("backend: rocm", "finds no GPU, and would measure the CPU"),
        ("backend: cpu", "has no cpu build"),
        ("release: b1", "has no release b1"),
    ] {
        finish(&mut mirror.run(&llama(keys, "model.gguf"))).exits(3).says(cause);
    }
}

#[test]
fn a_gguf_on_the_hub_is_fetched_in_all_its_parts() {
    let mirror = Mirror::start("ROCm0");
    let files = [
        "big/m-Q8_0-00001-of-00002.gguf",
        "big/m-Q8_0-00002-of-00002.gguf",
        "m-Q4_0.gguf",
        "mmproj-Q8_0.gguf",
    ];
    let tree = files.map(|path| json!({"path": path, "lfs": {"oid": mirror.put(&format!("/a/b/resolve/main/{path}"), path)}}));
    mirror.put("/api/models/a/b/tree/main", json!(tree).to_string());

    let sandbox = llama("binary: SCRIPTED", "a/b:q8_0");
    finish(&mut mirror.run(&sandbox)).exits(0);
    finish(&mut mirror.run(&sandbox)).exits(0);
    assert_has(&arguments(&sandbox), "/m-Q8_0-00001-of-00002.gguf --host");
    assert_eq!((mirror.requests("/resolve/"), mirror.requests("bearer for-the-hub")), (2, 3));

    finish(mirror.run(&llama("binary: SCRIPTED", "a/b/m-Q4_0.gguf")).env("HF_TOKEN", "")).exits(0);
    assert_eq!(mirror.requests("authorization"), 3, "an empty token is none");
    finish(&mut mirror.run(&llama("binary: SCRIPTED", "a/b")))
        .exits(3)
        .says("00002.gguf, m-Q4_0.gguf");
    finish(&mut mirror.run(&llama("binary: SCRIPTED", "a/c"))).exits(3).says("has no model a/c");
}
