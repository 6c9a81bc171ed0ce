//! `perfhound bench` against the scripted engine, whose journal says what was really sent.

mod accuracy;
mod connections;
mod failures;
mod usage;
mod workload;

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use serde_json::Value;

use crate::support::{Finished, Sandbox, scripted_engine};

const DIALECTS: [&str; 4] = ["atom", "llama.cpp", "vllm", "sglang"];

struct Engine {
    sandbox: Sandbox,
    process: Child,
    url: String,
}

impl Engine {
    fn start(flags: &str) -> Self {
        let sandbox = Sandbox::new();
        let mut process = sandbox
            .program(scripted_engine())
            .args(["--journal", "journal"])
            .args(flags.split_whitespace())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(process.stdout.as_mut().unwrap()).lines();
        let url = lines.find_map(|line| Some(line.ok()?.strip_prefix("listening on ")?.to_owned()));
        Self { sandbox, process, url: url.unwrap() }
    }

    fn bench(&self, flags: &str) -> Finished {
        self.sandbox.run(&format!("bench --url {} {flags}", self.url))
    }

    #[track_caller]
    fn measure(&self, flags: &str) -> Value {
        self.bench(&format!("{flags} --format json")).exits(0).json()
    }

    /// Finished requests in order of arrival, without the probes.
    fn requests(&self) -> Vec<Value> {
        let journal = self.sandbox.read("journal");
        let entries = journal.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let mut requests: Vec<_> =
            entries.filter(|entry| entry["max_tokens"].as_u64() > Some(1)).collect();
        requests.sort_by(|a, b| number(a, "at").total_cmp(&number(b, "at")));
        requests
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

#[track_caller]
fn number(object: &Value, name: &str) -> f64 {
    object[name].as_f64().unwrap_or_else(|| panic!("no `{name}` in {object}"))
}

fn column(requests: &[Value], name: &str) -> Vec<f64> {
    requests.iter().map(|request| number(request, name)).collect()
}
