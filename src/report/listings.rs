//! Plans, baselines, decisions and replays as tables.

use itertools::Itertools;

use super::figures::{count, duration, noise, percent, quantity, time};
use super::judged::{self, Dimensions};
use super::{Column, Document, Line, Span, Table, incident};
use crate::model::{Config, Decision, Entry, Event, dimension, short_commit};
use crate::stats::{Baseline, Incident, JudgedRun, Verdict};

/// Configs that differ only in concurrency share a row.
pub fn plan<'a>(
    name: &str,
    configs: impl Iterator<Item = &'a Config>,
    starts: usize,
    estimate: Option<std::time::Duration>,
) -> Document {
    let configs = configs.collect_vec();
    let rows =
        configs.iter().chunk_by(|config| config.select(|name| name != dimension::CONCURRENCY));
    let rows = rows
        .into_iter()
        .map(|(rest, configs)| {
            (rest, configs.filter_map(|config| config.get(dimension::CONCURRENCY)).join(", "))
        })
        .collect_vec();
    let dimensions = Dimensions::of(rows.iter().map(|(rest, _)| rest));
    let serving = rows.iter().any(|(_, levels)| !levels.is_empty());
    let table = Table {
        columns: dimensions
            .columns()
            .into_iter()
            .chain(serving.then(|| Column::text("Concurrency")))
            .collect(),
        rows: rows
            .iter()
            .map(|(rest, levels)| {
                dimensions
                    .cells(rest)
                    .into_iter()
                    .chain(serving.then(|| levels.as_str().into()))
                    .collect()
            })
            .collect(),
    };
    let size = format!(": {} on {}", count(configs.len(), "config"), count(starts, "engine start"));
    let takes = estimate
        .map(|estimate| format!(", about {} by history, plus the starts", duration(estimate)));
    let mut document = Document::default();
    document
        .paragraph(Line::default().code(name).text(size + &takes.unwrap_or_default() + "."))
        .table(table);
    document
}

pub fn baselines(baselines: &[Baseline]) -> Document {
    let mut document = Document::default();
    for (testbed, baselines) in baselines
        .iter()
        .into_group_map_by(|baseline| &baseline.testbed)
        .into_iter()
        .sorted_by_key(|(testbed, _)| *testbed)
    {
        let dimensions = Dimensions::of(baselines.iter().map(|baseline| &baseline.config));
        let mut columns = dimensions.columns();
        columns.extend([
            Column::figure("Level"),
            Column::figure("Noise").optional(1),
            Column::figure("Smallest visible loss").brief("Visible"),
            Column::figure("Runs").optional(2),
            Column::text("Since").optional(3),
        ]);
        let rows = baselines.iter().filter_map(|baseline| {
            let (metric, expected) = baseline.metrics.first_key_value()?;
            let muted = baseline
                .muted_until
                .map(|until| format!(", muted until {until}"))
                .unwrap_or_default();
            let figures = [
                quantity(expected.level, metric.unit()),
                noise(expected.noise_pct),
                percent(expected.smallest_loss_pct),
                baseline.runs.to_string(),
                format!("{}{muted}", baseline.since.date_naive()),
            ];
            Some(
                dimensions
                    .cells(&baseline.config)
                    .into_iter()
                    .chain(figures.map(Line::from))
                    .collect(),
            )
        });
        document.paragraph(
            Line::from(format!("{} on testbed ", count(baselines.len(), "baseline"))).code(testbed),
        );
        document.table(Table { columns, rows: rows.collect() });
    }
    document
}

/// The decision in an entry, and what it does.
pub fn decision(entry: &Entry) -> Option<(&Decision, Line)> {
    let some = |configs: &[Config]| match configs {
        [only] => Line::default().code(only),
        _ => count(configs.len(), "config").into(),
    };
    match &entry.event {
        Event::Accept { incident, configs, decision, .. } => {
            let line = Line::from("accepted ").then(some(configs));
            Some((decision, incident.iter().fold(line, |line, id| line.text(" of ").code(id))))
        }
        Event::Mute { configs, until, decision } => Some((
            decision,
            Line::from("muted ").then(some(configs)).text(format!(" until {until}")),
        )),
        Event::Undo { undoes, decision } => Some((decision, Line::from("undid ").code(undoes))),
        Event::Incident { .. } | Event::Issue(_) => None,
    }
}

pub fn decisions(entries: &[Entry]) -> Document {
    let rows = entries.iter().filter_map(|entry| {
        let (Decision { id, by, reason }, what) = decision(entry)?;
        let code = |text| Line::default().code(text);
        Some(vec![
            code(id),
            time(entry.at).into(),
            code(by),
            what,
            code(&entry.testbed),
            reason.as_str().into(),
        ])
    });
    let [id, when, who, what, testbed, why] =
        ["Decision", "When", "Who", "What", "Testbed", "Why"].map(Column::text);
    let columns = vec![id, when.optional(1), who.optional(1), what, testbed.optional(2), why];
    let mut document = Document::default();
    if entries.is_empty() {
        document.paragraph("No decision is recorded.");
    }
    document.table(Table { columns, rows: rows.collect() });
    document
}

/// So that a healthy run of a few configs does not read as if all were well.
pub fn open_elsewhere(incidents: &[Incident], testbed: &str) -> Document {
    let open =
        incidents.iter().filter(|each| each.state.is_open() && each.first_bad.testbed == testbed);
    let lines = open
        .map(|each| Line::default().code(&each.id).text(": ").then(incident::headline(each)))
        .collect_vec();
    let mut document = Document::default();
    if !lines.is_empty() {
        document.heading("Still open, on configs that this run did not measure").list(lines);
    }
    document
}

/// A run's row in [`replay`].
pub fn replayed(run: &JudgedRun) -> Vec<Line> {
    vec![
        time(run.info.timestamp).into(),
        Line::default().code(short_commit(&run.info.commit)),
        Line::default().code(&run.info.testbed),
        judged::tally(&run.configs),
    ]
}

pub fn replay(runs: Vec<Vec<Line>>, incidents: &[Incident]) -> Document {
    let open = incidents.iter().filter(|incident| incident.state.is_open()).count();
    let rows = incidents.iter().map(|each| {
        let tone = if each.state.is_open() { Verdict::Regressed } else { Verdict::Ok };
        vec![
            Line::default().code(&each.id),
            time(each.first_bad.timestamp).into(),
            incident::headline(each),
            Span::Toned(tone, each.state.to_string()).into(),
            each.ended.as_ref().map(|ended| time(ended.timestamp)).unwrap_or_default().into(),
        ]
    });
    let mut document = Document::default();
    document
        .paragraph(format!(
            "{}, {}, {open} still open.",
            count(runs.len(), "run"),
            count(incidents.len(), "incident")
        ))
        .table(Table {
            columns: ["Run", "Commit", "Testbed", "Verdicts"].map(Column::text).into(),
            rows: runs,
        })
        .table(Table {
            columns: ["Incident", "Began", "What", "State", "Ended"].map(Column::text).into(),
            rows: rows.collect(),
        });
    document
}
