//! What the bot says.

use crate::model::short_commit;
use crate::report::{Block, Document, Line, Span};

/// What a job is asked to measure.
pub struct Asked<'a> {
    pub base: &'a str,
    pub head: &'a str,
    pub only: Option<&'a str>,
    pub by: Option<&'a str>,
    /// The CI run that does it.
    pub run: Option<&'a str>,
}

pub fn help() -> Document {
    let commands = [
        ("/perf run [FILTER]", "on a pull request: measures its head against its merge base"),
        ("/perf run SHA [FILTER]", "the same on one from a fork; SHA is its head, in full"),
        ("/perf accept REASON", "on an incident's issue: accepts the change, and closes the issue"),
    ];
    let mut document = Document::default();
    document.list(commands.map(|(usage, does)| Line::default().code(usage).text(" ").text(does)));
    document.paragraph(
        Line::from("They need write access. A filter reads like ")
            .code("model=DeepSeek*,shape=1024/1024,concurrency=4|8")
            .text("."),
    );
    document
}

pub fn unknown(word: &str) -> Document {
    let mut document =
        say(Line::from("There is no command ").code(format!("{word:.40}")).text("."));
    document.append(help());
    document
}

pub fn needs_write_access() -> Document {
    say("Only people with write access to this repository can do that.")
}

pub fn needs_pull_request() -> Document {
    say(Line::default().code("/perf run").text(" works on pull requests only."))
}

pub fn needs_incident() -> Document {
    say(Line::default().code("/perf accept").text(" works only on the issue of an incident."))
}

pub fn needs_reason() -> Document {
    say(Line::from("Say why, for whoever reads the ledger later: ").code("/perf accept REASON"))
}

pub fn needs_head(head: &str, only: Option<&str>, named_another: bool) -> Document {
    let why = if named_another {
        "That is not the head of this pull request: it may have been pushed to since."
    } else {
        "This pull request comes from a fork, so name the commit that you have read."
    };
    let mut document = say(format!("{why} If its head is safe to run on your machines:"));
    document.push(Block::Code(format!("/perf run {head} {}", only.unwrap_or_default())));
    document
}

pub fn cannot(what: &str, error: &anyhow::Error) -> Document {
    let mut document = say(format!("Cannot {what}:"));
    document.push(Block::Code(format!("{error:#}")));
    document
}

impl Asked<'_> {
    pub fn under_way(&self) -> Document {
        let line = Line::from(Span::Strong("Measuring".into())).text(" ");
        let line = line.code(short_commit(self.head)).text(" against ");
        self.signed(say(line.code(short_commit(self.base)).text(". The result will be here.")))
    }

    pub fn no_result(&self, why: &str, log_tail: Option<String>) -> Document {
        let line = Line::from(Span::Strong("No result".into())).text(" for ");
        let mut document = say(line.code(short_commit(self.head)).text(": ").code(why));
        document.blocks.extend(log_tail.map(Block::Code));
        self.signed(document)
    }

    /// `document`, and below it who asked for what.
    pub fn signed(&self, mut document: Document) -> Document {
        let mut line = Line::from("Head ").code(self.head).text(", base ").code(self.base);
        if let Some(only) = self.only {
            line = line.text(", only ").code(only);
        }
        if let Some(by) = self.by {
            line = line.text(", asked for by ").code(by);
        }
        document.paragraph(match self.run {
            Some(url) => line.text(", ").link("run and artifacts", url),
            None => line,
        });
        document
    }
}

fn say(line: impl Into<Line>) -> Document {
    Document { blocks: vec![Block::Paragraph(line.into())] }
}
