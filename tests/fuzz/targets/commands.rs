//! What people type: bot commands and filters, and any text on its way into a log.
#![no_main]

use perfhound::github::bot::Command;
use perfhound::model::{Config, Filter};
use perfhound::report::inert;

libfuzzer_sys::fuzz_target!(|text: &str| {
    Command::parse(text);
    let config = Config::serving("atom", text.trim(), 1024, 1024, 4);
    if let Ok(filter) = text.parse::<Filter>() {
        filter.matches(&config);
    }
    assert!(Filter::text_for(&config).parse::<Filter>().unwrap().matches(&config));

    let logged = inert(text);
    assert!(!logged.contains("##[") && !logged.contains('\x1b'));
    assert!(logged.lines().all(|line| !line.trim_start().starts_with("::")));
});
