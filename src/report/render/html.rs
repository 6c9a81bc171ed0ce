//! A document as part of a web page.

use maud::{Markup, Render, html};

use super::inert::{one_line, printable};
use super::safe_url;
use crate::report::{Block, Document, Line, Span, Table};

impl Render for Document {
    fn render(&self) -> Markup {
        html! {
            @for block in &self.blocks {
                @match block {
                    Block::Heading(line) => h2 { (line) },
                    Block::Paragraph(line) => p { (line) },
                    Block::List(items) => ul { @for item in items { li { (item) } } },
                    Block::Table(table) => (table),
                    Block::Code(text) => pre { (printable(text)) },
                    Block::Folded { summary, content } => details { summary { (summary) } (content) },
                    // A page loads nothing from outside, so a picture is only linked.
                    Block::Image { alt, url } => p { (Line::default().link(alt, url)) },
                }
            }
        }
    }
}

impl Render for Table {
    fn render(&self) -> Markup {
        html! {
            .scroll { table {
                thead { tr { @for column in &self.columns {
                    th class=[column.numeric.then_some("figure")] { (column.heading) }
                } } }
                tbody { @for row in &self.rows { tr {
                    @for (cell, column) in row.iter().zip(&self.columns) {
                        td class=[column.numeric.then_some("figure")] { (cell) }
                    }
                } } }
            } }
        }
    }
}

impl Render for Line {
    fn render(&self) -> Markup {
        html! {
            @for span in &self.0 {
                @let text = one_line(span.content());
                @match span {
                    Span::Text(_) if text.contains(|c| matches!(c, '▁'..='█')) => span.sparkline { (text) },
                    Span::Text(_) => (text),
                    Span::Strong(_) => strong { (text) },
                    Span::Code(_) => code { (text) },
                    Span::Link { url, .. } => a href=[safe_url(url)] { (text) },
                    Span::Toned(verdict, _) => span class={ "tone " (verdict) } { (text) },
                }
            }
        }
    }
}
