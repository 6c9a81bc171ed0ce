//! What a report says, apart from how it is drawn. Each report is built once, as a [`Document`],
//! and rendered for the terminal, as Markdown or as HTML.

use crate::stats::Verdict;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Document {
    pub blocks: Vec<Block>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Block {
    Heading(Line),
    Paragraph(Line),
    List(Vec<Line>),
    Table(Table),
    /// Commands or a log, shown as they stand.
    Code(String),
    /// Hidden behind its summary. The terminal shows the summary alone.
    Folded {
        summary: Line,
        content: Document,
    },
    Image {
        alt: String,
        url: String,
    },
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<Line>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    pub heading: String,
    /// Figures align right.
    pub numeric: bool,
    /// A terminal too narrow for the table leaves out the columns of the highest rank first.
    pub optional: Option<u8>,
    /// A shorter heading for such a terminal.
    pub brief: Option<&'static str>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Line(pub Vec<Span>);

/// Renderers escape every kind of span, so no text can become markup, a mention or a command.
#[derive(Clone, Debug, PartialEq)]
pub enum Span {
    Text(String),
    Strong(String),
    /// A name, an argument or anything else that came from outside.
    Code(String),
    Link {
        text: String,
        url: String,
    },
    /// Text in the colour of a verdict.
    Toned(Verdict, String),
}

impl Document {
    pub fn push(&mut self, block: Block) -> &mut Self {
        self.blocks.push(block);
        self
    }

    pub fn heading(&mut self, line: impl Into<Line>) -> &mut Self {
        self.push(Block::Heading(line.into()))
    }

    pub fn paragraph(&mut self, line: impl Into<Line>) -> &mut Self {
        self.push(Block::Paragraph(line.into()))
    }

    /// A table with no rows is left out.
    pub fn table(&mut self, table: Table) -> &mut Self {
        if table.rows.is_empty() { self } else { self.push(Block::Table(table)) }
    }

    /// A list with no items is left out.
    pub fn list(&mut self, items: impl IntoIterator<Item = Line>) -> &mut Self {
        let items = Vec::from_iter(items);
        if items.is_empty() { self } else { self.push(Block::List(items)) }
    }

    /// An empty section is left out, heading and all.
    pub fn section(&mut self, heading: &str, content: Self) -> &mut Self {
        if content.blocks.is_empty() { self } else { self.heading(heading).append(content) }
    }

    pub fn append(&mut self, other: Self) -> &mut Self {
        self.blocks.extend(other.blocks);
        self
    }
}

impl Column {
    pub fn text(heading: impl Into<String>) -> Self {
        Self { heading: heading.into(), numeric: false, optional: None, brief: None }
    }

    pub fn figure(heading: impl Into<String>) -> Self {
        Self { heading: heading.into(), numeric: true, optional: None, brief: None }
    }

    pub fn brief(self, heading: &'static str) -> Self {
        Self { brief: Some(heading), ..self }
    }

    pub fn optional(self, rank: u8) -> Self {
        Self { optional: Some(rank), ..self }
    }
}

impl Line {
    pub fn with(mut self, span: Span) -> Self {
        self.0.push(span);
        self
    }

    pub fn text(self, text: impl Into<String>) -> Self {
        self.with(Span::Text(text.into()))
    }

    pub fn code(self, text: impl ToString) -> Self {
        self.with(Span::Code(text.to_string()))
    }

    pub fn link(self, text: impl Into<String>, url: impl Into<String>) -> Self {
        self.with(Span::Link { text: text.into(), url: url.into() })
    }

    pub fn then(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    pub fn joined(lines: impl IntoIterator<Item = Self>, separator: &str) -> Self {
        lines.into_iter().reduce(|all, next| all.text(separator).then(next)).unwrap_or_default()
    }

    /// The words alone, not escaped.
    pub fn plain(&self) -> String {
        self.0.iter().map(Span::content).collect()
    }
}

impl Span {
    pub fn content(&self) -> &str {
        match self {
            Self::Text(text)
            | Self::Strong(text)
            | Self::Code(text)
            | Self::Link { text, .. }
            | Self::Toned(_, text) => text,
        }
    }
}

impl From<Span> for Line {
    fn from(span: Span) -> Self {
        Self(vec![span])
    }
}

impl From<String> for Line {
    fn from(text: String) -> Self {
        Span::Text(text).into()
    }
}

impl From<&str> for Line {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}
