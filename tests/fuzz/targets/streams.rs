//! An engine's event stream.
#![no_main]

use std::time::Instant;

use perfhound::load::stream::{self, Reading};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let response = reqwest::Response::from(http::Response::new(data.to_vec()));
    if let Ok(reply) = runtime.block_on(stream::read(response, Instant::now(), Reading::probe())) {
        assert!(reply.output_tokens > 0 && reply.ttft <= reply.e2el);
    }
});
