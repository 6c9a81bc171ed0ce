//! Connections are kept where that is safe, seen through a relay in front of the engine.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;

use super::Engine;
use crate::support::Finished;

const LOAD: &str = "--isl 16 --osl 4 --concurrency 2 --num-prompts 60 --warmups 0";

/// Runs `bench` through a relay that cuts a connection at the completion numbered `cut`, if any.
/// Also gives how many connections were opened.
fn relayed(engine: &Engine, cut: Option<usize>) -> (Finished, usize) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let upstream = engine.url.trim_start_matches("http://").to_owned();
    let (opened, completions) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicUsize::new(0)));
    let counted = opened.clone();
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            counted.fetch_add(1, SeqCst);
            let mut server = TcpStream::connect(&upstream).unwrap();
            client.set_nodelay(true).unwrap();
            let (mut from, mut to) = (server.try_clone().unwrap(), client.try_clone().unwrap());
            thread::spawn(move || io::copy(&mut from, &mut to));
            let completions = completions.clone();
            thread::spawn(move || {
                let mut bytes = [0; 1 << 14];
                while let Ok(length @ 1..) = client.read(&mut bytes) {
                    if bytes.starts_with(b"POST") && cut == Some(completions.fetch_add(1, SeqCst)) {
                        break;
                    }
                    server.write_all(&bytes[..length]).unwrap();
                }
                let _ = client.shutdown(Shutdown::Both);
                server.shutdown(Shutdown::Both)
            });
        }
    });
    let finished = engine.sandbox.run(&format!("bench --url http://{address} {LOAD}"));
    (finished, opened.load(SeqCst))
}

#[test]
fn connections_are_kept_only_to_engines_that_are_known_to_bear_it() {
    for (dialect, expected) in [("vllm", 2..30), ("llama.cpp", 60..80)] {
        let (finished, opened) = relayed(&Engine::start(&format!("--dialect {dialect}")), None);
        finished.exits(0);
        assert!(expected.contains(&opened), "{dialect}: {opened}");
    }
}

#[test]
fn one_request_dropped_on_a_kept_connection_fails_the_config() {
    relayed(&Engine::start(""), Some(30)).0.exits(3).says("no answer from");
}
