//! A document as GitHub's Markdown.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::inert::{one_line, printable, without_commands};
use super::safe_url;
use crate::report::{Block, Document, Line, Span, Table};
use crate::stats::Verdict;

/// GitHub finds mentions, references, maths, emoji and addresses after it has taken backslashes
/// out, so only a code span keeps such a word as text.
static ACTIVE_WORD: LazyLock<Regex> = LazyLock::new(|| {
    let trigger = r"[@#](?:[^ ]|$)|\$|[Gg][Hh]-[0-9]|://|[Ww]{3}\.|:[A-Za-z0-9_+-]+:";
    Regex::new(&format!("[^ ]*(?:{trigger})[^ ]*")).unwrap()
});

impl Document {
    pub fn to_markdown(&self) -> String {
        without_commands(&self.blocks.iter().map(|each| block(each) + "\n").join("\n"))
    }
}

fn block(block: &Block) -> String {
    match block {
        Block::Heading(line) => format!("### {}", inline(line)),
        Block::Paragraph(line) => paragraph(line),
        Block::List(items) => items.iter().map(|item| format!("- {}", paragraph(item))).join("\n"),
        Block::Table(content) => table(content),
        Block::Code(text) => {
            let text = printable(text);
            let fence = "`".repeat(longest_backticks(&text).max(2) + 1);
            format!("{fence}text\n{}\n{fence}", text.trim_end())
        }
        Block::Folded { summary, content } => {
            let (summary, content) = (html_summary(summary), content.to_markdown());
            format!("<details><summary>{summary}</summary>\n\n{content}\n</details>")
        }
        Block::Image { alt, url } => match safe_url(url) {
            Some(url) => format!("![{}]({url})", prose(&one_line(alt))),
            None => paragraph(&alt.as_str().into()),
        },
    }
}

fn table(table: &Table) -> String {
    let row = |line: &Line| inline(line).replace('|', r"\|");
    let headings = table.columns.iter().map(|column| row(&column.heading.as_str().into()));
    let rule = table.columns.iter().map(|column| if column.numeric { "--:" } else { "---" });
    [headings.format(" | ").to_string(), rule.format(" | ").to_string()]
        .into_iter()
        .chain(table.rows.iter().map(|cells| cells.iter().map(row).join(" | ")))
        .map(|cells| format!("| {cells} |"))
        .join("\n")
}

/// A line that does not begin like a list or a rule.
fn paragraph(line: &Line) -> String {
    let mut text = inline(line).trim().to_owned();
    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    let marks: &[char] = if digits == 0 { &['-', '+'] } else { &['.', ')'] };
    let after_mark = text[digits..].strip_prefix(marks);
    if after_mark.is_some_and(|rest| !rest.starts_with(char::is_alphanumeric)) {
        text.insert(digits, '\\');
    }
    text
}

fn inline(line: &Line) -> String {
    let mut out = String::new();
    for span in &line.0 {
        let text = one_line(span.content());
        let next = match span {
            Span::Code(_) => code(&text),
            Span::Strong(_)
            | Span::Toned(Verdict::Regressed | Verdict::Failed | Verdict::Missing, _) => {
                strong(&text)
            }
            Span::Link { url, .. } if let Some(url) = safe_url(url) => {
                format!("[{}]({url})", prose(&text))
            }
            _ => prose(&text),
        };
        // Side by side, these would fuse into a longer code fence or an image.
        if let (Some('`'), Some('`')) | (Some('!'), Some('[')) =
            (out.chars().next_back(), next.chars().next())
        {
            out.push(' ');
        }
        out.push_str(&next);
    }
    out
}

fn strong(text: &str) -> String {
    match text.trim() {
        "" => text.to_owned(),
        words => text.replacen(words, &format!("**{}**", prose(words)), 1),
    }
}

fn prose(text: &str) -> String {
    let mut out = String::new();
    for (words, is_active) in pieces(text) {
        if is_active {
            out.push_str(&code(words));
            continue;
        }
        for character in words.chars() {
            if r"\`*_[]<>~&#".contains(character) {
                out.push('\\');
            }
            out.push(character);
        }
    }
    out
}

/// `text` cut into the words that GitHub would act on, and what lies between them.
fn pieces(text: &str) -> Vec<(&str, bool)> {
    let mut pieces = Vec::new();
    let mut done = 0;
    for word in ACTIVE_WORD.find_iter(text) {
        pieces.extend([(&text[done..word.start()], false), (word.as_str(), true)]);
        done = word.end();
    }
    pieces.push((&text[done..], false));
    pieces
}

fn code(text: &str) -> String {
    match longest_backticks(text) {
        _ if text.is_empty() => String::new(),
        0 => format!("`{text}`"),
        longest => format!("{0} {text} {0}", "`".repeat(longest + 1)),
    }
}

fn longest_backticks(text: &str) -> usize {
    text.split(|character| character != '`').map(str::len).max().unwrap_or(0)
}

/// Markdown is not read inside `<summary>`.
fn html_summary(line: &Line) -> String {
    let text = one_line(&line.plain());
    let html = maud::html! {
        @for (words, is_active) in pieces(&text) {
            @if is_active { code { (words) } } @else { (words) }
        }
    };
    html.into_string()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::Column;

    #[test]
    fn text_stays_text() {
        for (text, expected) in [
            ("thanks @octocat (#12), GH-3", "thanks `@octocat` `(#12),` `GH-3`"),
            ("$x$ :tada: https://a.example/1", "`$x$` `:tada:` `https://a.example/1`"),
            ("<b>*a*</b> <!-- [x](y) &lt;", r"\<b\>\*a\*\</b\> \<!-- \[x\](y) \&lt;"),
            ("- a\n# b", r"\- a \# b"),
            ("1. a", r"1\. a"),
            ("-1.5% at 01:23, 3 regressed @ abc", "-1.5% at 01:23, 3 regressed @ abc"),
        ] {
            assert_eq!(paragraph(&text.into()), expected);
        }
    }

    #[test]
    fn code_cannot_be_broken_out_of() {
        assert_eq!(inline(&Line::default().code("a` @b").code("c")), "`` a` @b `` `c`");
        let mut document = Document::default();
        document.push(Block::Code("```\n::error::x".into()));
        assert_eq!(document.to_markdown(), "````text\n```\n: :error::x\n````\n");
    }

    #[test]
    fn a_cell_cannot_break_its_table() {
        let rows = vec![vec![Line::default().code("a|b\nc")]];
        let text = table(&Table { columns: vec![Column::text("x|y")], rows });
        assert_eq!(text, "| x\\|y |\n| --- |\n| `a\\|b c` |");
    }

    #[test]
    fn only_web_and_relative_addresses_are_linked() {
        let link = |url: &str| inline(&Line::default().link("run", url));
        assert_eq!(link("https://a.example/x y)"), "[run](https://a.example/x%20y%29)");
        assert_eq!(link("javascript:alert(1)"), "run");
    }
}
