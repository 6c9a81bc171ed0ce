//! Tables with a separator between cells, as spreadsheets save them.

use std::borrow::Cow;

use anyhow::{Result, ensure};
use csv::StringRecord;
use itertools::Itertools;

const SEPARATORS: [u8; 4] = *b",;\t|";

/// How far down a header is looked for, past titles and log lines.
const MOST_LINES_ABOVE: usize = 200;

pub struct Sheet {
    /// In lower case, with `_` between words.
    pub columns: Vec<String>,
    pub rows: Vec<Row>,
    /// Lines with a single cell, such as a footer or a log line.
    pub strays: Vec<Row>,
}

pub struct Row {
    pub line: usize,
    cells: StringRecord,
}

impl Row {
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).unwrap_or_default().trim()
    }

    pub fn width(&self) -> usize {
        self.cells.len()
    }

    /// Whether it has a cell for each of so many columns, and nothing beyond them.
    pub fn fits(&self, columns: usize) -> bool {
        self.width() >= columns && (columns..self.width()).all(|at| self.cell(at).is_empty())
    }

    fn filled(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().map(str::trim).filter(|cell| !cell.is_empty())
    }
}

impl Sheet {
    /// The table under the first line that `is_header` accepts.
    pub fn find(text: &str, is_header: impl Fn(&[String]) -> bool) -> Result<Option<Self>> {
        let mut start = 0;
        for (above, line) in text.split_inclusive('\n').take(MOST_LINES_ABOVE).enumerate() {
            let splits = SEPARATORS.iter().filter(|it| could_be_header(line, **it));
            for &separator in splits {
                let columns = split(line, separator).iter().map(|it| column_name(it)).collect_vec();
                if is_header(&columns) {
                    return Self::read(&text[start..], above, separator, columns).map(Some);
                }
            }
            start += line.len();
        }
        Ok(None)
    }

    fn read(text: &str, above: usize, separator: u8, columns: Vec<String>) -> Result<Self> {
        let twice = columns.iter().filter(|name| !name.is_empty()).duplicates().join("`, `");
        ensure!(twice.is_empty(), "line {}: more than one column is named `{twice}`", above + 1);
        let mut sheet = Self { columns, rows: Vec::new(), strays: Vec::new() };
        let text = unpadded(text, separator);
        let (mut line, mut counted) = (above + 1, 0);
        for cells in reader(&text, separator).into_records().skip(1) {
            let cells = cells?;
            // The reader places a record before the empty lines that precede it.
            let at = cells.position().map_or(counted, |position| position.byte() as usize);
            let at = text.len() - text[at..].trim_start_matches('\n').len();
            line += memchr::memchr_iter(b'\n', &text.as_bytes()[counted..at]).count();
            counted = at;
            // A note may have several lines, but does not hold a row's worth of separators.
            let holds_a_row = |cell: &str| {
                cell.contains('\n') && cell.split(separator as char).count() >= sheet.columns.len()
            };
            ensure!(
                !(cells.as_slice().contains('\n') && cells.iter().any(holds_a_row)),
                "line {line}: a quote is not closed, and takes in the rows below it"
            );
            sheet.add(Row { line, cells });
        }
        Ok(sheet)
    }

    fn add(&mut self, row: Row) {
        let is_blank = row.filled().all(|cell| cell.bytes().all(|byte| b"-:=".contains(&byte)));
        let is_header = || {
            let starts_with_letter = row.filled().all(|it| it.starts_with(char::is_alphabetic));
            let named = self.columns.iter().filter(|name| !name.is_empty());
            starts_with_letter && row.filled().map(column_name).eq(named.cloned())
        };
        if is_blank || is_header() {
            return;
        }
        let is_stray = row.filled().nth(1).is_none() || row.cell(0).starts_with('#');
        if is_stray { self.strays.push(row) } else { self.rows.push(row) }
    }
}

/// The cells of one line.
pub fn split(line: &str, separator: u8) -> Vec<String> {
    let line = unpadded(line, separator);
    let cells = reader(&line, separator).into_records().next().and_then(Result::ok);
    cells.iter().flatten().map(|cell| cell.trim().to_owned()).collect()
}

pub fn column_name(heading: &str) -> String {
    let words = heading.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.map(str::to_lowercase).join("_")
}

/// A line of JSON has commas and the names of metrics too.
fn could_be_header(line: &str, separator: u8) -> bool {
    line.len() < 1 << 16 && line.as_bytes().contains(&separator) && !line.contains("\":")
}

/// A quote opens a cell only straight after the separator, and people put a space there.
fn unpadded(text: &str, separator: u8) -> Cow<'_, str> {
    let padded = format!("{} \"", separator as char);
    if text.contains(&padded) {
        text.replace(&padded, &padded.replace(' ', "")).into()
    } else {
        text.into()
    }
}

fn reader(text: &str, separator: u8) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes())
}
