//! A head against its base.

use itertools::Itertools;

use super::times_between;
use crate::model::short_commit;
use crate::report::figures::{count, noise, percent};
use crate::report::judged::{self, Dimensions, Recent};
use crate::report::{Block, Document, Line, Span};
use crate::stats::compare::{Comparison, Finding, NoiseEstimate, NoiseSource};
use crate::stats::{Difference, JudgedConfig, Verdict};

/// With more compared rows than this, the unchanged ones are folded away.
const MOST_UNFOLDED: usize = 12;

pub fn document(comparison: &Comparison, findings: &[Finding]) -> Document {
    let configs = &comparison.run.configs;
    let name = |side: usize| Line::default().code(short_commit(&comparison.sides[side]));
    let mut document = Document::default();
    document.paragraph(
        name(0).text(" → ").then(name(1)).text(", ").then(judged::tally(configs)).text("."),
    );
    document.list(findings.iter().map(finding));

    let compared =
        configs.iter().filter(|it| it.tripped.is_some() || it.verdict == Verdict::Ok).collect_vec();
    let is_long = compared.len() > MOST_UNFOLDED;
    let (quiet, shown): (Vec<_>, Vec<_>) =
        compared.into_iter().partition(|it| is_long && it.verdict == Verdict::Ok);
    document.append(table(&shown));
    if !quiet.is_empty() {
        let summary = format!("{} within noise", count(quiet.len(), "row")).into();
        document.push(Block::Folded { summary, content: table(&quiet) });
    }
    document
}

/// `10 of 142 improved, 1.36× to 1.86×, all with hsk=576 and nb=4096`.
fn finding(finding: &Finding) -> Line {
    let Finding { verdict, rows, of, speedup, place, others_there } = finding;
    let line = Line::from(Span::Toned(*verdict, format!("{rows} of {of} {verdict}")));
    let mut line = line.text(format!(", {}", times_between(*speedup)));
    for (at, condition) in place.iter().enumerate() {
        let joint = match at {
            0 if *rows == 1 => ", with ",
            0 => ", all with ",
            _ if at + 1 == place.len() => " and ",
            _ => ", ",
        };
        line = line.text(joint).code(condition);
    }
    if place.is_empty() || *others_there == 0 {
        return line;
    }
    line.text(format!(" (of {} such rows)", rows + others_there))
}

/// Only the dimensions that vary among these rows take a column.
fn table(configs: &[&JudgedConfig]) -> Document {
    let dimensions = Dimensions::of(configs.iter().map(|judged| &judged.config));
    let mut document = Document::default();
    document.table(judged::table_with(&dimensions, configs.iter().copied(), &Recent::default()));
    document
}

pub fn notes(estimates: &[NoiseEstimate], differences: &[Difference]) -> Vec<Line> {
    let differences = differences.iter().map(|Difference { name, before, after }| {
        let line = Line::from("The sides differ in ").code(name).text(": ");
        line.code(before.as_deref().unwrap_or_default())
            .text(" → ")
            .code(after.as_deref().unwrap_or_default())
    });
    let by_source = estimates.iter().into_group_map_by(|estimate| estimate.source).into_iter();
    let noise = by_source.sorted_by_key(|(source, _)| *source).map(|(source, estimates)| {
        let origin = match source {
            NoiseSource::Bulk => "is estimated from the unchanged bulk of the table",
            NoiseSource::Runs => "comes from the repeated runs, with an allowance for drift",
            NoiseSource::Repeats => {
                "comes from the ± of each row, with an allowance for the noise between runs"
            }
            NoiseSource::Default => {
                "is a cautious default, as there are no repeats and no unchanged bulk"
            }
        };
        // The tails follow from these, and JSON has them.
        let mut figures = estimates.iter().take(3).map(|it| {
            let (metric, rows) = (it.metric, count(it.rows, "row"));
            format!(
                "{metric} {} on {rows}, listed from {}",
                noise(it.noise_pct),
                percent(it.threshold_pct)
            )
        });
        Line::from(format!("Noise {origin}: {}", figures.join("; ")))
    });
    noise.chain(differences).collect()
}
