//! Kineto traces, rocprof tables and Vulkan logs, through to a difference and its report.
#![no_main]

use perfhound::profile::{self, Diff, Length};
use perfhound::report::kernels;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Ok(table) = profile::read(&perfhound_fuzz::file("trace", data)) else { return };
    // The store's JSON has no way to hold anything else.
    assert!(table.kernels.iter().all(|it| it.total_us.is_finite() && it.calls.is_finite()));
    let diff = Diff::of(&profile::trimmed(table.clone()), &table, Length::Estimate);
    kernels::document(&diff, 10).to_markdown();
});
