//! Tables as people paste them: Markdown, or with tabs or mere spaces for its pipes, among log lines.

use itertools::Itertools;
use regex::Regex;

use super::{Remarks, delimited, pattern};

/// How one tool's tables look.
pub struct Layout {
    /// Matches the header line, whatever separates its cells.
    pub header: &'static Regex,
    /// Headings that set a header apart from prose with the same words.
    pub required: &'static [&'static str],
    /// Matches one heading, in a header that has only spaces between them.
    pub heading: &'static Regex,
    /// Matches what only a row has, to tell rows from log lines.
    pub row: &'static Regex,
    /// The pattern of the cells under a heading, for rows that have only spaces between them.
    pub cell: fn(&str) -> &'static str,
}

pub struct Table<'a> {
    pub headings: Vec<String>,
    pub rows: Vec<Row>,
    /// The lines that are not rows, from the header to the next table.
    pub other_lines: Vec<&'a str>,
    separator: Option<u8>,
    spaced_row: Option<Regex>,
}

pub struct Row {
    pub line: usize,
    pub cells: Vec<String>,
}

pub const CUT_SHORT: &str = "rows that are cut short or do not fit their header";

impl Layout {
    pub fn tables<'a>(&self, text: &'a str, remarks: &mut Remarks) -> Vec<Table<'a>> {
        let mut tables: Vec<Table> = Vec::new();
        if !self.header.is_match(text) {
            return tables;
        }
        for (line, text) in (1..).zip(text.lines()) {
            if let Some(table) = self.start(text, tables.last()) {
                tables.push(table);
            } else if let Some(table) = tables.last_mut() {
                match self.row.is_match(text).then(|| table.cells(text)) {
                    Some(Some(cells)) => table.rows.push(Row { line, cells }),
                    Some(None) => remarks.skip_line(CUT_SHORT, line),
                    None => table.other_lines.push(text),
                }
            }
        }
        tables
    }

    fn start<'a>(&self, header: &str, previous: Option<&Table>) -> Option<Table<'a>> {
        self.header.find(header)?;
        let separator = b"|\t;,".iter().copied().find(|it| header.trim().as_bytes().contains(it));
        let mut headings = match separator {
            Some(separator) => split(header, separator),
            None => self.heading.find_iter(&spaced(header)).map(|it| it.as_str().into()).collect(),
        };
        drop_trailing_empties(&mut headings, 0);
        let has = |wanted: &&str| headings.iter().any(|it| it.eq_ignore_ascii_case(wanted));
        if !self.required.iter().all(has) {
            return None;
        }
        let spaced_row = match previous {
            Some(previous) if previous.headings == headings => previous.spaced_row.clone(),
            _ => {
                let cells =
                    headings.iter().map(|it| format!("({})", (self.cell)(&it.to_lowercase())));
                Regex::new(&format!("^{}$", { cells }.join(" "))).ok()
            }
        };
        Some(Table { headings, rows: Vec::new(), other_lines: Vec::new(), separator, spaced_row })
    }
}

impl Table<'_> {
    pub fn column(&self, heading: &str) -> Option<usize> {
        self.headings.iter().position(|it| it.eq_ignore_ascii_case(heading))
    }

    fn cells(&self, line: &str) -> Option<Vec<String>> {
        let separated = self.separator.map(|separator| {
            let mut cells = split(line, separator);
            drop_trailing_empties(&mut cells, self.headings.len());
            cells
        });
        separated.filter(|cells| cells.len() == self.headings.len()).or_else(|| {
            let line = spaced(line);
            let cells = self.spaced_row.as_ref()?.captures(&line)?;
            Some(cells.iter().skip(1).flatten().map(|cell| cell.as_str().into()).collect())
        })
    }
}

fn split(line: &str, separator: u8) -> Vec<String> {
    let line = line.trim_start_matches(['>', ' ']);
    let cells = match separator {
        // What stands before the first pipe, such as a CI log's time, is not a cell.
        b'|' => {
            let inner =
                line.trim_end().strip_suffix('|').and_then(|line| Some(line.split_once('|')?.1));
            inner.unwrap_or(line).split('|').map(str::to_owned).collect()
        }
        _ => delimited::split(line, separator),
    };
    cells.iter().map(|cell| spaced(cell)).collect()
}

fn drop_trailing_empties(cells: &mut Vec<String>, kept: usize) {
    let filled = cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
    cells.truncate(filled.max(kept));
}

/// With single spaces, and none of Markdown's marks.
fn spaced(text: &str) -> String {
    let words = pattern!(r"[^\s|*`]+").find_iter(text).map(|word| word.as_str());
    words.skip_while(|word| *word == ">").join(" ")
}
