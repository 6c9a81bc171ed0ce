//! What the routes share.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::Write;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use serde_json::Value;

use crate::fault::Fault;
use crate::options::Options;

/// How far into a prompt a repeat is followed: one block of vLLM's cache.
const PREFIX_TOKENS: usize = 16;

pub struct Engine {
    pub options: Options,
    pub ready: AtomicBool,
    pub asked: AtomicBool,
    pub hung: AtomicBool,
    pub in_flight: AtomicUsize,
    /// Decode steps since the start, and the draft tokens that they accepted.
    pub steps: AtomicUsize,
    pub accepted: AtomicUsize,
    pub profiling: AtomicBool,
    fault_candidates: AtomicUsize,
    prefixes: Mutex<HashSet<Vec<u64>>>,
    journal: Option<File>,
}

impl Engine {
    pub fn new(mut options: Options) -> Self {
        if options.fault_once.as_ref().is_some_and(|marker| File::create_new(marker).is_err()) {
            options.fault = None;
        }
        let append = |path| fs::OpenOptions::new().create(true).append(true).open(path).unwrap();
        Self {
            journal: options.journal.as_ref().map(append),
            options,
            ready: false.into(),
            asked: false.into(),
            hung: false.into(),
            in_flight: 0.into(),
            steps: 0.into(),
            accepted: 0.into(),
            profiling: false.into(),
            fault_candidates: 0.into(),
            prefixes: Mutex::default(),
        }
    }

    /// One line in one write, as several engines may share a journal.
    pub fn record(&self, event: Value) {
        if let Some(mut journal) = self.journal.as_ref() {
            journal.write_all(format!("{event}\n").as_bytes()).unwrap();
        }
    }

    pub fn fault_for(&self, prompt_tokens: usize) -> Option<Fault> {
        let Options { fault, fault_after, fault_min_prompt, fault_max_prompt, .. } = self.options;
        fault
            .filter(|_| (fault_min_prompt..=fault_max_prompt).contains(&prompt_tokens))
            .filter(|_| self.fault_candidates.fetch_add(1, Relaxed) >= fault_after)
    }

    /// How many leading tokens an earlier prompt had too.
    pub fn shared_prefix(&self, tokens: &[u64]) -> usize {
        let mut prefixes = self.prefixes.lock().unwrap();
        let lengths = 1..=tokens.len().min(PREFIX_TOKENS);
        lengths.filter(|&length| !prefixes.insert(tokens[..length].to_vec())).count()
    }

    /// Each step drafts one token more than it accepts.
    pub fn drafted(&self, steps: usize) -> usize {
        steps * self.options.tokens_per_chunk
    }

    pub fn speculates(&self) -> bool {
        self.options.tokens_per_chunk > 1
    }
}
