//! The timings that llama.cpp logs under `GGML_VK_PERF_LOGGER=1`.

use std::io::{BufRead, BufReader, Read};

use anyhow::{Context, Result};
use regex::Regex;

use super::tally::Tally;
use crate::model::KernelTable;

/// A longer line is some other output, and is looked at in pieces.
const MOST_LINE_BYTES: u64 = 64 << 10;

/// Every block of timings is added up, and all other lines are skipped.
pub fn read(source: impl Read) -> Result<KernelTable> {
    // Early builds give no total, and the first called its microseconds `ms`.
    let timing = Regex::new(r"^\s+(\d+)\s+x\s+(\S+)\s+[um]s(?:\s+=\s+(\S+)\s+us)?(?:\s|$)")?;
    // What a CI job's log or a quotation puts before each line.
    let margin = Regex::new(r"^[\s>]*(?:\d{4}-\d\d-\d\dT\S+\s+)?")?;
    let mut source = BufReader::with_capacity(1 << 16, source);
    let (mut tally, mut line, mut number) = (Tally::default(), Vec::new(), 1);
    while source.by_ref().take(MOST_LINE_BYTES).read_until(b'\n', &mut line)? > 0 {
        let text = String::from_utf8_lossy(&line);
        if let Some((name, figures)) = text.rsplit_once(':')
            && let Some(figures) = timing.captures(figures)
        {
            let mut add = || {
                let (calls, mean): (f64, f64) = (figures[1].parse()?, figures[2].parse()?);
                let total = figures.get(3).map_or(Ok(calls * mean), |us| us.as_str().parse())?;
                tally.add(&margin.replace(name, ""), calls, total)
            };
            add().with_context(|| format!("line {number}, `{:.200}`", text.trim()))?;
        }
        number += usize::from(line.ends_with(b"\n"));
        line.clear();
    }
    Ok(tally.finish())
}
