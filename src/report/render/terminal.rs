//! A document for a terminal or a pipe.

use comfy_table::{
    Cell, CellAlignment, Color, ColumnConstraint, ContentArrangement, LineStyle, TableStyle, Width,
};
use itertools::Itertools;
use unicode_width::UnicodeWidthStr;

use super::inert::{inert, one_line, without_commands};
use crate::report::{Block, Column, Document, Line, Span, Table};
use crate::stats::Verdict;

const GAP: u16 = 2;
/// Text wraps to fit the terminal, but to no less than this: an incident's id stays whole.
const NARROWEST_TEXT: u16 = 13;

/// How the terminal can show things.
#[derive(Clone, Copy, Debug, Default)]
pub struct Terminal {
    pub color: bool,
    /// `None` in a pipe, where nothing is wrapped.
    pub width: Option<u16>,
}

impl Document {
    pub fn to_terminal(&self, terminal: Terminal) -> String {
        let blocks = self.blocks.iter().filter_map(|block| terminal.block(block));
        without_commands(&blocks.map(|block| block + "\n").join("\n"))
    }
}

impl Terminal {
    fn block(self, block: &Block) -> Option<String> {
        Some(match block {
            Block::Heading(line) => self.paint("1", one_line(&line.plain())),
            Block::Paragraph(line) | Block::Folded { summary: line, .. } => self.line(line),
            Block::List(items) => {
                items.iter().map(|item| format!("- {}", self.line(item))).join("\n")
            }
            Block::Table(table) => self.table(table),
            Block::Code(text) => inert(text).lines().map(|line| format!("    {line}")).join("\n"),
            Block::Image { .. } => return None,
        })
    }

    fn line(self, line: &Line) -> String {
        let span = |span: &Span| {
            let text = one_line(span.content());
            match span {
                Span::Strong(_) => self.paint("1", text),
                Span::Toned(verdict, _) => match tone(*verdict) {
                    Some(color) => self.paint(&format!("38;5;{color}"), text),
                    None => text,
                },
                Span::Link { url, .. } if *url != text => format!("{text} ({})", one_line(url)),
                _ => text,
            }
        };
        line.0.iter().map(span).collect()
    }

    fn paint(self, style: &str, text: String) -> String {
        if self.color { format!("\x1b[{style}m{text}\x1b[0m") } else { text }
    }

    fn table(self, table: &Table) -> String {
        let is_crowded = self.columns_that_fit(table, false).len() < table.columns.len();
        let shown = self.columns_that_fit(table, is_crowded);
        let mut drawn = comfy_table::Table::new();
        drawn.force_no_tty();
        drawn.load_style(TableStyle::new().header_separator(LineStyle::none().fill('─')));
        if self.color {
            drawn.enforce_styling().style_text_only();
        }
        if let Some(width) = self.width {
            drawn.set_width(width).set_content_arrangement(ContentArrangement::Dynamic);
        }
        drawn
            .set_header(shown.iter().map(|&(index, _)| heading(&table.columns[index], is_crowded)));
        for row in &table.rows {
            drawn.add_row(shown.iter().filter_map(|&(index, _)| row.get(index)).map(cell));
        }
        for (column, &(index, width)) in drawn.column_iter_mut().zip(&shown) {
            column.set_padding((0, GAP));
            if table.columns[index].numeric {
                column.set_cell_alignment(CellAlignment::Right);
            }
            let wraps = !table.columns[index].numeric && width > NARROWEST_TEXT.into();
            column.set_constraint(if wraps {
                ColumnConstraint::LowerBoundary(Width::Fixed(NARROWEST_TEXT + GAP))
            } else {
                ColumnConstraint::ContentWidth
            });
        }
        let text = drawn.trim_fmt();
        match table.columns.len() - shown.len() {
            0 => text,
            hidden => {
                let note = format!("({hidden} more columns in a wider terminal, or in a pipe)");
                format!("{text}\n{}", self.paint("2", note))
            }
        }
    }

    /// Each column's index and width, without the optional ones that there is no room for.
    fn columns_that_fit(self, table: &Table, brief: bool) -> Vec<(usize, usize)> {
        let width = |index: usize| {
            let cells = table.rows.iter().filter_map(|row| row.get(index));
            let heading = heading(&table.columns[index], brief).lines().map(str::width).max();
            cells.map(|cell| cell.plain().width()).chain(heading).max().unwrap_or(0)
        };
        let rank = |&(index, _): &(usize, usize)| table.columns[index].optional;
        let room = self.width.map_or(usize::MAX, usize::from);
        let mut shown = (0..table.columns.len()).map(|index| (index, width(index))).collect_vec();
        while shown.iter().map(|(_, width)| width + usize::from(GAP)).sum::<usize>() > room
            && let Some(highest) = shown.iter().filter_map(rank).max()
        {
            shown.retain(|column| rank(column) != Some(highest));
        }
        shown
    }
}

/// A unit goes under its name, which keeps a column of figures narrow.
fn heading(column: &Column, brief: bool) -> String {
    let heading = one_line(column.brief.filter(|_| brief).unwrap_or(&column.heading));
    if column.numeric { heading.replacen(" (", "\n(", 1) } else { heading }
}

fn cell(line: &Line) -> Cell {
    let cell = Cell::new(inert(&one_line(&line.plain())));
    let color = line.0.iter().find_map(|span| match span {
        Span::Toned(verdict, _) => tone(*verdict),
        _ => None,
    });
    match color {
        Some(color) => cell.fg(Color::AnsiValue(color)),
        None => cell,
    }
}

/// One of the terminal's own eight colours, which its theme keeps legible.
fn tone(verdict: Verdict) -> Option<u8> {
    match verdict {
        Verdict::Regressed => Some(1),
        Verdict::Improved => Some(2),
        Verdict::Suspect => Some(3),
        Verdict::Failed | Verdict::Missing => Some(5),
        Verdict::New => Some(6),
        Verdict::Ok => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn document() -> Document {
        let mut document = Document::default();
        document.table(Table {
            columns: vec![
                Column::text("Model"),
                Column::figure("Change"),
                Column::figure("Baseline (tok/s)").optional(1),
            ],
            rows: vec![vec![
                "some long name ::error::x".into(),
                Span::Toned(Verdict::Regressed, "-17.6%".into()).into(),
                "633.9".into(),
            ]],
        });
        document
    }

    #[test]
    fn a_pipe_gets_every_column_and_no_colour() {
        let text = document().to_terminal(Terminal::default());
        assert!(text.ends_with("some long name ::error::x  -17.6%     633.9\n"), "{text}");
    }

    #[test]
    fn a_narrow_terminal_wraps_text_and_drops_optional_columns() {
        let text = document().to_terminal(Terminal { color: true, width: Some(26) });
        assert!(text.contains("\x1b[38;5;1m-17.6%") && !text.contains("633.9"), "{text}");
        assert!(text.contains("\n: :error::x"), "{text}");
    }
}
