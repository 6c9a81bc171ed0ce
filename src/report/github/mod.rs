//! The text of issues and pull-request comments.

mod issue;
mod links;
mod news;
pub mod replies;
mod table;

pub use issue::{Evidence, IssueText};
pub use links::{Links, is_revision};
pub use news::{News, Standing};

use super::Document;

pub const USUAL_DATA_BRANCH: &str = "perfhound-data";

/// GitHub takes 65,536 characters and does not say how it counts them. This leaves room for any
/// way of counting, and for a marker.
const BODY_BYTES: usize = 58_000;

/// `document` as the body of an issue or comment.
pub fn body(document: &Document) -> String {
    document.to_markdown_within(BODY_BYTES)
}
