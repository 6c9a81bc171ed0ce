//! From paths to text.

use std::borrow::Cow;
use std::fmt;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use walkdir::WalkDir;

use super::pattern;
use crate::suite::text_of;

/// Above a serving result that keeps the time of every token, the largest real input.
const LIMIT_MIB: u64 = 1024;

pub struct Source {
    path: PathBuf,
    /// Found in a folder, rather than named by the user.
    pub in_folder: bool,
}

impl Source {
    /// Every file once, in a fixed order. Hidden files in folders are passed over.
    pub fn list(paths: &[PathBuf]) -> Result<Vec<Self>> {
        let mut sources = Vec::new();
        for path in paths {
            if !path.is_dir() {
                sources.push(Self { path: path.clone(), in_folder: false });
                continue;
            }
            let entries =
                WalkDir::new(path).sort_by_file_name().into_iter().filter_entry(|entry| {
                    entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
                });
            for entry in entries {
                let entry = entry.with_context(|| format!("cannot read {}", path.display()))?;
                if entry.path().is_file() {
                    sources.push(Self { path: entry.into_path(), in_folder: true });
                }
            }
        }
        let identity =
            |source: &Self| fs::canonicalize(&source.path).unwrap_or(source.path.clone());
        Ok(sources.into_iter().unique_by(identity).collect())
    }

    pub fn file_name(&self) -> Cow<'_, str> {
        self.path.file_name().unwrap_or_default().to_string_lossy()
    }

    pub fn is_too_large(&self) -> bool {
        fs::metadata(&self.path).is_ok_and(|metadata| metadata.len() > LIMIT_MIB << 20)
    }

    pub fn text(&self) -> Result<String> {
        ensure!(!self.is_too_large(), "it is over the limit of {LIMIT_MIB} MiB");
        let reader: Box<dyn Read> =
            if self.is_stdin() { Box::new(io::stdin()) } else { Box::new(File::open(&self.path)?) };
        let text = text_of(reader, LIMIT_MIB)?;
        Ok(if let Cow::Owned(cleaned) = plain(&text) { cleaned } else { text })
    }

    fn is_stdin(&self) -> bool {
        self.path == Path::new("-")
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_stdin() { f.pad("standard input") } else { self.path.display().fmt(f) }
    }
}

/// `text` without what terminals, browsers and Windows add: colours, fixed spaces and returns.
pub fn plain(text: &str) -> Cow<'_, str> {
    let added =
        pattern!(r"\r+\n|\r|\x1b\[[0-9;]*[A-Za-z]|[\u{a0}\u{202f}\u{2212}\u{200b}\u{feff}]");
    added.replace_all(text, |found: &regex::Captures| match &found[0] {
        "\u{a0}" | "\u{202f}" => " ",
        "\u{2212}" => "-",
        line_end if line_end.starts_with('\r') => "\n",
        _ => "",
    })
}
