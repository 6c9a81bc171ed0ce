//! What a report did, or would do.

use serde::Serialize;

use super::Change;
use crate::report::{Block, Column, Document, Line, Table};

#[derive(Default, Serialize)]
pub struct Report {
    pub issues: Vec<Reported>,
    pub warnings: Vec<String>,
    /// What was not delivered. The next report tries again.
    pub errors: Vec<String>,
}

#[derive(Serialize)]
pub struct Reported {
    pub incident: String,
    pub number: Option<u64>,
    pub url: Option<String>,
    #[serde(flatten)]
    pub change: Change,
}

impl Report {
    /// A dry run also shows the text that would be written.
    pub fn document(&self, is_dry_run: bool) -> Document {
        let writes = Vec::from_iter(self.issues.iter().filter(|it| it.change.action.writes()));
        let mut document = Document::default();
        document.paragraph(match (writes.len(), is_dry_run) {
            _ if !self.errors.is_empty() => "Not everything was delivered.".to_owned(),
            (0, _) if self.issues.is_empty() => "No incident is open.".to_owned(),
            (0, _) => "GitHub is up to date.".to_owned(),
            (count, true) => format!("Dry run: would write to {count} issue(s)."),
            (count, false) => format!("Wrote to {count} issue(s)."),
        });
        let rows = self.issues.iter().map(|issue| {
            let link = issue.number.zip(issue.url.as_ref());
            vec![
                link.map_or("new".into(), |(number, url)| {
                    Line::default().link(number.to_string(), url)
                }),
                issue.change.action.to_string().into(),
                issue.change.title.as_str().into(),
                Line::default().code(&issue.incident),
            ]
        });
        let columns = ["Issue", "Action", "Title", "Incident"].map(Column::text).into();
        document.table(Table { columns, rows: rows.collect() });
        for Reported { change, .. } in writes.iter().filter(|_| is_dry_run) {
            document.heading(change.title.as_str()).push(Block::Code(change.body.clone()));
            if let Some(comment) = &change.comment {
                document.paragraph("With the comment:").push(Block::Code(comment.clone()));
            }
        }
        document
    }
}
