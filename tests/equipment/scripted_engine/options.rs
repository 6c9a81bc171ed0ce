//! The command line. Unknown flags are ignored and later ones win, as recipes and tests both add some.

use std::collections::HashMap;
use std::fmt::Debug;
use std::fs;
use std::path::PathBuf;
use std::str::FromStr;

use crate::dialect::Dialect;
use crate::fault::Fault;

pub struct Options {
    pub dialect: Dialect,
    pub host: String,
    /// 0 picks a free one, which the line `listening on URL` tells.
    pub port: u16,
    pub model: String,
    pub api_key: Option<String>,
    pub startup_ms: f64,
    pub ttft_ms: f64,
    pub tpot_ms: f64,
    /// Above 1, the engine reports speculative decoding.
    pub tokens_per_chunk: usize,
    /// Token ids from this one up are refused.
    pub vocabulary: u64,
    /// A word of text is one token for every so many letters.
    pub letters_per_token: usize,
    /// These, parted by commas, are a token for each letter.
    pub costly_words: String,
    /// Prompt and output together.
    pub context_limit: usize,
    /// Writes every frame in two parts, cut inside a UTF-8 character.
    pub split_frames: bool,
    /// Sends an SSE comment line before every frame.
    pub comments: bool,
    /// How long a body stays open after its last frame.
    pub linger_ms: u64,
    /// Lists no model until it has been asked for a completion, as if it were loading until then.
    pub late_listing: bool,
    pub print_env: bool,
    /// Starts a child that ignores SIGINT and SIGTERM and outlives its parent.
    pub spawn_worker: bool,
    pub ignore_signals: bool,
    pub journal: Option<PathBuf>,
    pub torch_profiler_dir: Option<PathBuf>,
    pub fault: Option<Fault>,
    /// How many requests succeed first.
    pub fault_after: usize,
    pub fault_min_prompt: usize,
    pub fault_max_prompt: usize,
    /// The fault happens only in a start that does not find this file, and makes it.
    pub fault_once: Option<PathBuf>,
    pub http_status: u16,
    pub slow_factor: f64,
}

impl Options {
    pub fn parse(arguments: &[String]) -> Self {
        let mut flags = Flags::default();
        flags.read(arguments);
        Self {
            dialect: flags.get("dialect").unwrap_or(Dialect::Vllm),
            host: flags.get("host").unwrap_or("127.0.0.1".into()),
            port: flags.get("server-port").or_else(|| flags.get("port")).unwrap_or(0),
            model: flags
                .get("served-model-name")
                .or_else(|| flags.get("model"))
                .unwrap_or("scripted".into()),
            api_key: flags.get("api-key"),
            startup_ms: flags.get("startup-ms").unwrap_or(0.0),
            ttft_ms: flags.get("ttft-ms").unwrap_or(10.0),
            tpot_ms: flags.get("tpot-ms").unwrap_or(2.0),
            tokens_per_chunk: flags.get("tokens-per-chunk").unwrap_or(1),
            vocabulary: flags.get("vocabulary").unwrap_or(128_000),
            letters_per_token: flags.get("letters-per-token").unwrap_or(16),
            costly_words: flags.get("costly-words").unwrap_or_default(),
            context_limit: flags.get("context-limit").unwrap_or(usize::MAX),
            split_frames: flags.has("split-frames"),
            comments: flags.has("comments"),
            linger_ms: flags.get("linger-ms").unwrap_or(0),
            late_listing: flags.has("late-listing"),
            print_env: flags.has("print-env"),
            spawn_worker: flags.has("spawn-worker"),
            ignore_signals: flags.has("ignore-signals"),
            journal: flags.get("journal"),
            torch_profiler_dir: flags.get("torch-profiler-dir"),
            fault: flags.get("fault"),
            fault_after: flags.get("fault-after").unwrap_or(0),
            fault_min_prompt: flags.get("fault-min-prompt").unwrap_or(0),
            fault_max_prompt: flags.get("fault-max-prompt").unwrap_or(usize::MAX),
            fault_once: flags.get("fault-once"),
            http_status: flags.get("http-status").unwrap_or(500),
            slow_factor: flags.get("slow-factor").unwrap_or(2.0),
        }
    }
}

#[derive(Default)]
struct Flags(HashMap<String, String>);

impl Flags {
    /// `--flags-file FILE` stands for the words in that file, so that a commit can carry a speed.
    fn read(&mut self, arguments: &[String]) {
        let mut arguments = arguments.iter().peekable();
        while let Some(argument) = arguments.next() {
            let Some(flag) = argument.strip_prefix("--") else { continue };
            let (name, value) = flag.split_once('=').unwrap_or_else(|| {
                (flag, arguments.next_if(|next| !next.starts_with('-')).map_or("", String::as_str))
            });
            if name == "flags-file" {
                self.read(&shell_words::split(&fs::read_to_string(value).unwrap()).unwrap());
            } else {
                self.0.insert(name.replace('_', "-"), value.to_owned());
            }
        }
    }

    fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    fn get<T: FromStr<Err: Debug>>(&self, name: &str) -> Option<T> {
        let value = self.0.get(name)?;
        Some(value.parse().unwrap_or_else(|error| panic!("--{name} {value}: {error:?}")))
    }
}
