//! The dashboard, and single-page HTML reports from the same parts.

use maud::{DOCTYPE, html};

use super::Document;
use crate::stats::JudgedRun;

/// One self-contained page: the document, then plots of `run` and of its `past`.
pub fn page(title: &str, document: &Document, _run: &JudgedRun, _past: &[JudgedRun]) -> String {
    html! { (DOCTYPE) meta charset="utf-8"; title { (title) } h1 { (title) } (document) }
        .into_string()
}
