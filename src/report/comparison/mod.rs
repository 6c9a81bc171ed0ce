//! The report of `compare`.

mod across;
mod change;
mod falloff;

use itertools::Itertools;

use super::figures::count;
use super::judged::{self, Dimensions};
use super::{Block, Document, Line};
use crate::model::short_commit;
use crate::stats::compare::{Comparison, Conclusion};
use crate::stats::{JudgedConfig, Verdict};

/// `remarks` say what was left out or assumed in reading the files.
pub fn document(comparison: &Comparison, remarks: &[String]) -> Document {
    let configs = &comparison.run.configs;
    let (mut document, mut notes) = match &comparison.outcome {
        Conclusion::Change { findings, noise, differences } => {
            (change::document(comparison, findings), change::notes(noise, differences))
        }
        Conclusion::Across { by, standings, pattern_breaks } => {
            (across::document(comparison, by, standings, pattern_breaks), Vec::new())
        }
    };
    let label = |side: &str| match &comparison.outcome {
        Conclusion::Across { by, .. } => across::label(by, side),
        Conclusion::Change { .. } => short_commit(side).to_owned(),
    };
    let failed = configs.iter().filter(|judged| judged.verdict == Verdict::Failed);
    document.section("Fall-off with depth", falloff::document(&comparison.falloff, label));
    document.section("On one side only", one_sided(configs));
    document.section("Not measured", judged::failures(failed));
    notes.extend(remarks.iter().map(|remark| Line::from(remark.as_str())));
    let mut list = Document::default();
    list.list(notes);
    document.section("Notes", list);
    document
}

fn one_sided(configs: &[JudgedConfig]) -> Document {
    const IN_THE_OPEN: usize = 20;
    let dimensions = Dimensions::of(configs.iter().map(|judged| &judged.config));
    let alone = configs.iter().filter(|it| matches!(it.verdict, Verdict::Missing | Verdict::New));
    let mut lines = alone.sorted_by_key(|judged| judged.verdict).map(|judged| {
        let name = Line::default().code(dimensions.label(&judged.config));
        name.text(format!(": {}", judged.notes.join("; ")))
    });
    let mut document = Document::default();
    document.list(lines.by_ref().take(IN_THE_OPEN));
    if lines.len() > 0 {
        let summary = format!("… and {}", count(lines.len(), "more row")).into();
        document.push(Block::Folded {
            summary,
            content: Document { blocks: vec![Block::List(lines.collect())] },
        });
    }
    document
}

/// `1.36×`, or `0.007×` where two decimals would say nothing.
fn times(factor: f64) -> String {
    format!("{factor:.*}×", if factor < 0.1 { 3 } else { 2 })
}

fn times_between((least, most): (f64, f64)) -> String {
    [least, most].map(times).iter().dedup().join(" to ")
}
