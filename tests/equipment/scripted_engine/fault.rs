//! What can go wrong on demand.

use std::io::Write;
use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Fault {
    ExitAtStart,
    /// Logs a fatal line and stays alive, never listening.
    FatalAtStart,
    HangAtStart,
    LogFlood,
    /// A log line that never ends.
    EndlessLine,

    /// The process exits in mid-stream.
    Die,
    /// No request gets another token, while `/health` stays fine.
    Hang,
    /// Logs a fatal line, then hangs.
    Fatal,
    /// An error event inside a 200 stream.
    StreamError,
    /// A well-formed stream with half the tokens.
    Short,
    /// The connection is cut in mid-stream.
    BreakOff,
    /// The body ends properly in mid-stream, with no usage and no `[DONE]`.
    EndEarly,
    NoUsage,
    HttpError,
    /// An SSE frame that never ends.
    EndlessFrame,
    /// The second half of the tokens comes in one chunk, on time, as when ATOM's HTTP loop lags.
    Merge,
    /// TTFT and TPOT are multiplied by `--slow-factor`.
    Slow,
}

pub const FATAL_LINE: &str = "Memory access fault by GPU node-2 on address 0x7f0000000000";

impl Fault {
    pub async fn strike_at_start(self) {
        match self {
            Self::ExitAtStart => {
                eprintln!("scripted engine: cannot load the model");
                std::process::exit(1);
            }
            Self::FatalAtStart => {
                eprintln!("{FATAL_LINE}");
                std::future::pending().await
            }
            Self::HangAtStart => std::future::pending().await,
            Self::LogFlood => flood("the same line again, and again\n"),
            Self::EndlessLine => flood("and on and on and on and on and "),
            _ => {}
        }
    }
}

/// Up to 64 MB a second, for ever.
fn flood(text: &str) {
    let block = text.repeat(2048);
    std::thread::spawn(move || {
        while std::io::stderr().write_all(block.as_bytes()).is_ok() {
            std::thread::sleep(Duration::from_millis(1));
        }
    });
}
