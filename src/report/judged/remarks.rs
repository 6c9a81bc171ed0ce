//! What a table has no room for: why each verdict fell, what failed, and which gates broke.

use itertools::Itertools;

use super::{Dimensions, worst_first};
use crate::model::Gate;
use crate::report::figures::{count, number, quantity};
use crate::report::{Block, Column, Document, Line, Span, Table};
use crate::stats::{JudgedConfig, Verdict};

/// How many configs are explained or named before the rest are folded away.
const IN_THE_OPEN: usize = 5;

/// One line for each config that moved, worst first.
pub fn explanations<'a>(configs: impl IntoIterator<Item = &'a JudgedConfig>) -> Document {
    let configs = worst_first(configs);
    let dimensions = Dimensions::of(configs.iter().map(|judged| &judged.config));
    let moved = configs.iter().filter(|judged| judged.tripped.is_some());
    let lines = moved.map(|judged| {
        let name = Line::default().code(dimensions.label(&judged.config));
        name.text(format!(": {}", judged.explanation()))
    });
    list_and_rest(lines.collect(), "more explanation")
}

/// Configs with no number, grouped by cause, each group with the end of its log.
pub fn failures<'a>(configs: impl IntoIterator<Item = &'a JudgedConfig>) -> Document {
    let configs = worst_first(configs);
    let dimensions = Dimensions::of(configs.iter().map(|judged| &judged.config));
    let lost = configs.iter().filter(|it| matches!(it.verdict, Verdict::Failed | Verdict::Missing));
    let groups = lost.into_group_map_by(|judged| judged.failure.as_ref().map(|it| &it.cause));
    let mut document = Document::default();
    for (cause, group) in
        groups.iter().sorted_by_key(|(_, group)| (group[0].verdict, &group[0].config))
    {
        let verdict = group[0].verdict;
        let what =
            Line::from(Span::Toned(verdict, format!("{} {verdict}", count(group.len(), "config"))));
        document.paragraph(match cause {
            Some(cause) => what.text(": ").code(cause),
            None if verdict == Verdict::Missing => what.text(": planned, and not delivered"),
            None => what,
        });
        let names = group.iter().map(|it| Line::default().code(dimensions.label(&it.config)));
        document.append(list_and_rest(names.collect(), "more config"));
        let mut logs = group.iter().filter_map(|judged| judged.failure.as_ref());
        if let Some(failure) = logs.find(|failure| !failure.log_tail.is_empty()) {
            document.push(Block::Code(failure.log_tail.clone()));
        }
    }
    document
}

/// How each group of gates fared, and a row for every gate that broke, enforced or only recorded.
pub fn gates<'a>(configs: impl IntoIterator<Item = &'a JudgedConfig>) -> Document {
    let configs = Vec::from_iter(configs);
    let dimensions = Dimensions::of(configs.iter().map(|judged| &judged.config));
    let all = configs.iter().flat_map(|judged| judged.gates.iter().map(move |gate| (judged, gate)));
    let all = all.sorted_by_key(|(_, gate)| (gate.group as u8, !gate.gate.enforce)).collect_vec();
    let groups = all.chunk_by(|(_, a), (_, b)| a.group == b.group).map(|group| {
        let passed = group.iter().filter(|(_, gate)| gate.passed).count();
        Line::from(format!("{}: {passed} of {} passed", group[0].1.group, group.len()))
    });
    let rows = all.iter().filter(|(_, gate)| !gate.passed).map(|(judged, broken)| {
        let metric = broken.gate.metric;
        let mut row = dimensions.cells(&judged.config);
        row.extend([
            broken.group.to_string().into(),
            metric.to_string().into(),
            broken.value.map_or("absent".into(), |value| quantity(value, metric.unit())).into(),
            limits(broken.gate).into(),
            if broken.gate.enforce {
                Span::Toned(Verdict::Regressed, "broken".into()).into()
            } else {
                "broken, only recorded".into()
            },
        ]);
        row
    });
    let mut columns = dimensions.columns();
    columns.extend([Column::text("Group").optional(1), Column::text("Metric")]);
    columns.extend([Column::figure("Value"), Column::figure("Limit"), Column::text("Gate")]);
    let mut document = Document::default();
    document.list(groups).table(Table { columns, rows: rows.collect() });
    document
}

fn limits(gate: Gate) -> String {
    let bounds = [("≥", gate.min), ("≤", gate.max)].into_iter();
    bounds.filter_map(|(sign, limit)| Some(format!("{sign} {}", number(limit?)))).join(", ")
}

fn list_and_rest(mut items: Vec<Line>, noun: &str) -> Document {
    let rest =
        if items.len() > IN_THE_OPEN + 1 { items.split_off(IN_THE_OPEN) } else { Vec::new() };
    let mut document = Document::default();
    document.list(items);
    if !rest.is_empty() {
        let summary = format!("… and {}", count(rest.len(), noun)).into();
        document
            .push(Block::Folded { summary, content: Document { blocks: vec![Block::List(rest)] } });
    }
    document
}
