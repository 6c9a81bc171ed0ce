//! Markdown that fits a size limit, such as that of an issue's body.

use crate::report::figures::count;
use crate::report::{Block, Document, Line, Span, Table};

/// When space is short, the characters kept of one span and of one block of code.
const SPAN_CHARACTERS: usize = 400;
const CODE_CHARACTERS: usize = 4000;
/// What is folded away matters less, and keeps this many times fewer rows.
const FOLDED_SHARE: usize = 4;

impl Document {
    /// At most `bytes` long. Tables and lists lose their last rows, which are counted, and logs
    /// their beginning. Only if that is not enough are the last blocks left out.
    pub fn to_markdown_within(&self, bytes: usize) -> String {
        let fitting = |document: &Self| Some(document.to_markdown()).filter(|it| it.len() <= bytes);
        fitting(self)
            .or_else(|| largest(1, bytes, |rows| fitting(&self.shortened(rows))))
            .or_else(|| {
                let blocks = self.shortened(1).blocks;
                largest(0, blocks.len(), |kept| {
                    let mut first = Self { blocks: blocks[..kept].to_vec() };
                    fitting(first.paragraph("… and more that does not fit here."))
                })
            })
            .unwrap_or_default()
    }

    fn shortened(&self, rows: usize) -> Self {
        let mut short = Self::default();
        for block in &self.blocks {
            short.push(shortened(block, rows));
            let (length, noun) = match block {
                Block::Table(table) => (table.rows.len(), "more row"),
                Block::List(items) => (items.len(), "more item"),
                _ => continue,
            };
            if length > rows {
                short.paragraph(format!("… and {}.", count(length - rows, noun)));
            }
        }
        short
    }
}

fn shortened(block: &Block, rows: usize) -> Block {
    match block {
        Block::Heading(line) => Block::Heading(clipped(line)),
        Block::Paragraph(line) => Block::Paragraph(clipped(line)),
        Block::List(items) => Block::List(items.iter().take(rows).map(clipped).collect()),
        Block::Table(table) => Block::Table(Table {
            columns: table.columns.clone(),
            rows: table
                .rows
                .iter()
                .take(rows)
                .map(|row| row.iter().map(clipped).collect())
                .collect(),
        }),
        Block::Code(text) => Block::Code(match text.char_indices().nth_back(CODE_CHARACTERS) {
            Some((start, _)) => format!("…{}", &text[start..]),
            None => text.clone(),
        }),
        Block::Folded { summary, content } => Block::Folded {
            summary: clipped(summary),
            content: content.shortened(rows.div_ceil(FOLDED_SHARE)),
        },
        Block::Image { .. } => block.clone(),
    }
}

fn clipped(line: &Line) -> Line {
    let clip = |span: &Span| match span.content().char_indices().nth(SPAN_CHARACTERS) {
        Some((end, _)) => Span::Code(format!("{}…", &span.content()[..end])),
        None => span.clone(),
    };
    Line(line.0.iter().map(clip).collect())
}

/// The result of the largest size in `low..=high` that has one, by bisection.
fn largest<T>(mut low: usize, mut high: usize, attempt: impl Fn(usize) -> Option<T>) -> Option<T> {
    let mut best = attempt(low)?;
    while low < high {
        let middle = low + (high - low).div_ceil(2);
        match attempt(middle) {
            Some(result) => (best, low) = (result, middle),
            None => high = middle - 1,
        }
    }
    Some(best)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::Column;

    fn document() -> Document {
        let rows = (0..2000).map(|row| vec![format!("row {row}").into()]).collect();
        let mut document = Document::default();
        document.table(Table { columns: vec![Column::text("Name")], rows }).paragraph("The end.");
        document
    }

    #[test]
    fn the_first_rows_stay_and_the_rest_are_counted() {
        let text = document().to_markdown_within(1000);
        let kept = text.matches("| row").count();
        assert!((980..=1000).contains(&text.len()) && text.contains("| row 0 |"), "{text}");
        assert!(text.ends_with(&format!("{}.\n\nThe end.\n", count(2000 - kept, "more row"))));
    }

    #[test]
    fn any_budget_is_kept() {
        let mut document = document();
        document.paragraph("é".repeat(9000)).push(Block::Code("é".repeat(9000) + "last words"));
        for bytes in [0, 40, 100, 2000] {
            assert!(document.to_markdown_within(bytes).len() <= bytes);
        }
        assert!(document.to_markdown_within(12_000).contains("last words"));
    }
}
