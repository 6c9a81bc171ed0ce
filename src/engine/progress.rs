//! Signs of life during long steps: a moving line on a terminal, and one plain line elsewhere.

use std::io::{IsTerminal, Write, stderr};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Shown until it is dropped.
pub fn spinner(message: String) -> ProgressBar {
    show(message, "{spinner} {msg} ({elapsed})")
}

pub fn download(message: String) -> ProgressBar {
    show(message, "{msg} {wide_bar} {bytes}/{total_bytes}, {eta} left")
}

fn show(message: String, template: &str) -> ProgressBar {
    if !stderr().is_terminal() {
        let _ = writeln!(stderr(), "{message}");
        return ProgressBar::hidden();
    }
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    let bar = ProgressBar::no_length().with_style(style).with_message(message);
    bar.enable_steady_tick(Duration::from_millis(200));
    bar.with_finish(ProgressFinish::AndClear)
}
