//! Results go to stdout, and everything else to stderr.

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Write};

use anyhow::{Context, Result};
use serde::Serialize;

use crate::model::Failure;
use crate::report::{Document, Terminal, inert};

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Table,
    Json,
    Markdown,
}

#[derive(Clone, Copy, clap::Args)]
pub struct Output {
    /// How to print the result
    #[arg(long, value_enum, default_value_t, global = true)]
    pub format: Format,
}

impl Output {
    pub fn print(self, json: &impl Serialize, document: impl FnOnce() -> Document) -> Result<()> {
        match self.format {
            Format::Table => write(&document().to_terminal(terminal())),
            // GitHub drops a step summary of over 1 MiB.
            Format::Markdown => write(&document().to_markdown_within(1_000_000)),
            Format::Json => to_stdout(|stdout| {
                json.serialize(&mut serde_json::Serializer::with_formatter(
                    &mut *stdout,
                    InertJson,
                ))?;
                stdout.write_all(b"\n")
            }),
        }
    }
}

pub fn write(text: &str) -> Result<()> {
    to_stdout(|stdout| stdout.write_all(text.as_bytes()))
}

/// A line on stderr. With nowhere left to complain, a failure to write it is ignored.
pub fn note(message: impl Display) {
    let _ = writeln!(io::stderr(), "{}", inert(&message.to_string()));
}

fn to_stdout(print: impl FnOnce(&mut BufWriter<io::StdoutLock>) -> io::Result<()>) -> Result<()> {
    let mut stdout = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    match print(&mut stdout).and_then(|()| stdout.flush()) {
        // A reader such as `head` has all it wanted; the exit code still tells the verdict.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.context(Failure::new("cannot write the result")),
    }
}

fn terminal() -> Terminal {
    let interactive = io::stdout().is_terminal();
    Terminal {
        color: interactive && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()),
        width: comfy_table::Table::new().width(),
    }
}

/// A GitHub Actions runner obeys `##[command]` anywhere in a line, so the `[` is written as an escape.
struct InertJson;

impl serde_json::ser::Formatter for InertJson {
    fn write_string_fragment<W: ?Sized + Write>(
        &mut self,
        writer: &mut W,
        text: &str,
    ) -> io::Result<()> {
        if text.contains('#') {
            writer.write_all(text.replace("##[", r"##\u005b").as_bytes())
        } else {
            writer.write_all(text.as_bytes())
        }
    }
}
