//! Suites, ATOM's catalog and cvs configs. What follows a NUL byte is a cvs threshold file.
#![no_main]

use perfhound::formats::suites;
use perfhound::suite::Source;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let mut parts = data.split(|byte| *byte == 0);
    let file = perfhound_fuzz::file("suite", parts.next().unwrap_or_default());
    perfhound_fuzz::file("threshold.json", parts.next().unwrap_or_default());
    let Ok(source) = suites::read(&file) else { return };
    let Ok(plan) = source.plan() else { return };
    if let Ok(again) = Source::parse(source.to_yaml().unwrap(), &file).and_then(|it| it.plan()) {
        assert!(plan.configs().eq(again.configs()));
    }
});
