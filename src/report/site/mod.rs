//! The dashboard, and single-page HTML reports from the same parts.

use super::Document;
use crate::stats::JudgedRun;

/// One self-contained page: the document, then plots of `run` and of its `past`.
pub fn page(_title: &str, _document: &Document, _run: &JudgedRun, _past: &[JudgedRun]) -> String {
    todo!()
}
