//! The CSV files of rocprof and rocprofv3: one row for each dispatch, or totals for each kernel.

use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use csv::{ByteRecord, ReaderBuilder};
use itertools::Itertools;

use super::tally::Tally;
use crate::model::KernelTable;

/// What else the profilers time under the same header as kernels, as their file names have it.
const OTHER_DOMAINS: [&str; 8] =
    ["_api", ".hip", ".hsa", "domain", "copy", "memory", "allocation", "roctx"];
/// An unclosed quote would otherwise take the rest of the file into memory as one row.
const MOST_ROW_BYTES: u64 = 16 << 20;

/// Where the header is, and which columns hold what.
pub struct Header {
    line: usize,
    offset: usize,
    crlf: bool,
    delimiter: u8,
    width: usize,
    name: usize,
    figures: Figures,
}

enum Figures {
    Totals { calls: usize, total: usize },
    Dispatch { start: usize, end: usize, gpu: Option<usize> },
}

/// Whether a file's name says that its totals are not of kernels.
pub fn is_other_domain(path: &Path) -> bool {
    let name = path.to_string_lossy();
    let stem = name.trim_end_matches(".gz").strip_suffix("_stats.csv").unwrap_or_default();
    OTHER_DOMAINS.iter().any(|domain| stem.ends_with(domain))
}

/// `source` is the whole text, of which `head` is the start.
pub fn read(head: &[u8], mut source: impl Read) -> Result<KernelTable> {
    let header = Header::find(head).context("it has no rocprof header")?;
    io::copy(&mut source.by_ref().take(header.offset as u64), &mut io::sink())?;
    let mut rows = reader(header.delimiter, source.take(MOST_ROW_BYTES));
    let (mut tally, mut row) = (Tally::default(), ByteRecord::new());
    let (mut titles, mut origin_ns) = (None, None);
    while rows.read_byte_record(&mut row)? {
        // The reader takes a row to start before the second byte of the CRLF above it.
        let line = row.position().map_or(0, csv::Position::line) + u64::from(header.crlf);
        let line = line + header.line as u64;
        ensure!(rows.get_ref().limit() > 0, "line {line} is over the limit of 16 MiB");
        rows.get_mut().set_limit(MOST_ROW_BYTES);
        // Files that were joined repeat the header, and a lone cell is a note.
        let is_header = row == *titles.get_or_insert_with(|| row.clone());
        if !is_header && row.iter().filter(|cell| !cell.trim_ascii().is_empty()).nth(1).is_some() {
            header.add(&row, &mut origin_ns, &mut tally).with_context(|| format!("line {line}"))?;
        }
    }
    let table = tally.finish();
    if !table.kernels.is_empty() && table.kernels.iter().all(|row| is_host_call(&row.name)) {
        bail!("it times host calls such as `{:.80}`, not kernels", table.kernels[0].name);
    }
    Ok(table)
}

fn reader<R: Read>(delimiter: u8, source: R) -> csv::Reader<R> {
    ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(source)
}

fn is_host_call(name: &str) -> bool {
    let hip_call = name.trim_start_matches('_').strip_prefix("hip");
    hip_call.is_some_and(|rest| rest.starts_with(char::is_uppercase))
        || name.starts_with("hsa_")
        || name.ends_with("_API")
        || name == "KERNEL_DISPATCH"
}

impl Header {
    /// Any lines above it are a title.
    pub fn find(head: &[u8]) -> Option<Self> {
        let mut next_offset = 0;
        head.split_inclusive(|byte| b"\r\n".contains(byte)).take(100).find_map(|text| {
            let offset = next_offset;
            next_offset += text.len();
            // Every header has this word, and a CSV reader is costly to set up for nothing.
            text.windows(4).find(|word| word.eq_ignore_ascii_case(b"name"))?;
            let line = memchr::memchr_iter(b'\n', &head[..offset]).count();
            b",;\t|".iter().find_map(|delimiter| Self::parse(text, *delimiter, line, offset))
        })
    }

    pub fn has_timeline(&self) -> bool {
        matches!(self.figures, Figures::Dispatch { .. })
    }

    fn parse(text: &[u8], delimiter: u8, line: usize, offset: usize) -> Option<Self> {
        let letters = |title: &[u8]| {
            title
                .iter()
                .filter(|byte| byte.is_ascii_alphabetic())
                .map(u8::to_ascii_lowercase)
                .collect_vec()
        };
        let titles = reader(delimiter, text).into_byte_records().next()?.ok()?;
        let titles = titles.iter().map(letters).collect_vec();
        let column = |names: &[&str]| {
            titles.iter().position(|title| names.iter().any(|name| name.as_bytes() == title))
        };
        let (name, figures) = if let Some(name) = column(&["kernelname"]) {
            // Counter files have a row for each counter of a dispatch.
            if column(&["countername"]).is_some() {
                return None;
            }
            let start = column(&["beginns", "starttimestamp"])?;
            let end = column(&["endns", "endtimestamp"])?;
            (name, Figures::Dispatch { start, end, gpu: column(&["gpuid", "agentid"]) })
        } else {
            let (calls, total) = (column(&["calls"])?, column(&["totaldurationns"])?);
            (column(&["name"])?, Figures::Totals { calls, total })
        };
        Some(Self {
            line,
            offset,
            crlf: text.ends_with(b"\r"),
            delimiter,
            width: titles.len(),
            name,
            figures,
        })
    }

    /// Times count from `origin_ns`, since a float cannot hold a clock's nanoseconds.
    fn add(&self, row: &ByteRecord, origin_ns: &mut Option<u64>, tally: &mut Tally) -> Result<()> {
        let extra = row.iter().skip(self.width).any(|cell| !cell.trim_ascii().is_empty());
        let (cells, width) = (row.len(), self.width);
        ensure!(!extra, "it has {cells} cells under {width} titles; quote names that hold commas");
        let cell = |column| {
            let cell = row.get(column).with_context(|| format!("it ends after {cells} cells"))?;
            anyhow::Ok(String::from_utf8_lossy(cell.trim_ascii()))
        };
        let name = cell(self.name)?;
        if matches!(name.trim_end_matches(':'), "Total" | "TOTAL" | "total" | "Grand Total") {
            return Ok(());
        }
        let name = name.replace('\u{a0}', " ");
        let name = name.trim_end_matches(" [clone .kd]").trim_end_matches(".kd");
        ensure!(!name.is_empty(), "it names no kernel");
        match self.figures {
            Figures::Totals { calls, total } => {
                let (calls, total_ns) = (whole(&cell(calls)?)?, whole(&cell(total)?)?);
                tally.add(name, calls as f64, total_ns as f64 / 1e3)
            }
            Figures::Dispatch { start, end, gpu } => {
                let (start, end) = (whole(&cell(start)?)?, whole(&cell(end)?)?);
                let us = |from, to| (i128::from(to) - i128::from(from)) as f64 / 1e3;
                let gpu = gpu.map(cell).transpose()?.unwrap_or_default();
                tally.launch(name, &gpu, us(*origin_ns.get_or_insert(start), start), us(start, end))
            }
        }
    }
}

/// Counts and nanoseconds are whole, so a mark before every three digits can only group thousands.
fn whole(text: &str) -> Result<u64> {
    if let Ok(number) = text.parse() {
        return Ok(number);
    }
    let groups = text.split([',', '.', ' ', '\'', '’', '\u{a0}', '\u{202f}']).collect_vec();
    let digits = match groups[..] {
        [number, "0" | "00"] => number.to_owned(),
        [first, ref rest @ ..] if first.len() <= 3 && rest.iter().all(|g| g.len() == 3) => {
            groups.concat()
        }
        _ => String::new(),
    };
    digits.parse().ok().with_context(|| {
        format!("`{text:.40}` is not a whole number; use the file as the profiler wrote it")
    })
}
