//! Which kernels, or what idle time, explain a difference.

use itertools::Itertools;

use super::figures::{change, count, number, percent};
use super::{Block, Column, Document, Line, Span, Table};
use crate::model::{Activity, Profile};
use crate::profile::{Activities, Cause, Diff, Growth, Length};

const SUMMARY_ROWS: usize = 8;
/// Of a report's rows, up to this many go to the operations that gave most time back.
const SAVING_ROWS: usize = 3;
/// A change under this share of the base's kernel time earns no row.
const LEAST_SHARE: f64 = 0.001;
const NAME_CHARS: usize = 64;
const TRACES_NAMED: usize = 8;

/// The "Performance Summary" of a report. Traces are linked to `artifacts`, where there is one.
pub fn summary(base: &Profile, head: &Profile, artifacts: Option<&str>) -> Document {
    let mut summary = Document::default();
    summary.heading("Performance Summary");
    summary.append(document(&Diff::of(&base.table, &head.table, Length::Same), SUMMARY_ROWS));
    if !head.traces.is_empty() {
        let named = head.traces.iter().take(TRACES_NAMED).map(|path| Line::default().code(path));
        let line = Line::from("Traces, for ").link("Perfetto", "https://ui.perfetto.dev");
        let line = match artifacts {
            Some(url) => line.text(", in the run's ").link("artifacts", url),
            None => line.text(", in the run's output folder"),
        };
        let more = if head.traces.len() > TRACES_NAMED { ", …" } else { "" };
        summary.paragraph(line.text(": ").then(Line::joined(named, ", ")).text(more));
    }
    summary
}

pub fn document(diff: &Diff, most_rows: usize) -> Document {
    let mut document = Document::default();
    document.paragraph(finding(diff));
    if (diff.length_ratio - 1.0).abs() > 0.001 {
        document.paragraph(format!(
            "Going by its calls, the head covers {} times as much work as the base, so its figures \
             are divided by that.",
            number(diff.length_ratio)
        ));
    }
    let notable = |row: &&Growth| row.added_us().abs() > LEAST_SHARE * diff.total.base_us;
    let (grown, shrunk): (Vec<_>, Vec<_>) =
        diff.operations.iter().filter(notable).partition(|row| row.added_us() > 0.0);
    let savings =
        shrunk.len().min(SAVING_ROWS.min(most_rows / 2).max(most_rows.saturating_sub(grown.len())));
    let shown = grown.iter().take(most_rows - savings).chain(&shrunk[shrunk.len() - savings..]);
    let shown = shown.copied().collect_vec();
    document.table(operations(&shown));
    if let hidden @ 1.. = diff.operations.len() - shown.len() {
        let added_us = diff.total.added_us() - shown.iter().map(|row| row.added_us()).sum::<f64>();
        let others = count(hidden, if shown.is_empty() { "operation" } else { "other operation" });
        document.paragraph(format!("{others}: {} ms in all.", signed_ms(added_us)));
    }
    document.blocks.extend(diff.activity.map(|both| Block::Table(activity(both))));
    document
}

fn finding(diff: &Diff) -> Line {
    let strong = |text: &str| Line::from(Span::Strong(text.into()));
    let kernel_time =
        format!(" Kernel time: {}.", before_and_after(diff.total.base_us, diff.total.head_us));
    match (diff.cause, diff.activity, diff.operations.first()) {
        (Cause::Kernels, _, Some(top)) if diff.total.added_us() > 0.0 => {
            let share = percent(100.0 * top.added_us() / diff.total.added_us());
            let line = strong("Kernels took longer.").text(kernel_time + " ").code(shortened(&top.name));
            let line = line.text(format!(" added {share} of the growth."));
            match ["nccl", "rccl", "reduce_1stage", "reduce_2stage"].iter().any(|it| top.name.contains(it)) {
                true => line.text(" A collective also waits for its slowest rank: compare single ranks too."),
                false => line,
            }
        }
        (Cause::Kernels, ..) => strong("Kernels overlapped less.").text(kernel_time),
        (Cause::Idle, Some(both), _) => strong("The GPU was left idle.").text(format!(
            " It waited {} ms longer between kernels: look at the host, and at copies.{kernel_time}",
            number(both.added_idle_us() / 1e3)
        )),
        (_, Some(_), _) => strong("Neither kernels nor idle time grew.").text(kernel_time),
        (_, None, _) => strong("Kernels took no longer.")
            .text(kernel_time + " Without a timeline on both sides, idle time is not known."),
    }
}

fn operations(rows: &[&Growth]) -> Table {
    let row = |row: &&Growth| {
        let how = match (row.base_calls > 0.0, row.head_calls > 0.0) {
            (false, _) => "new".into(),
            (_, false) => "gone".into(),
            _ => relative(row.base_us, row.head_us),
        };
        let sides = [(row.base_us, row.base_calls), (row.head_us, row.head_calls)];
        let pair = |figure: fn(f64, f64) -> String| {
            sides
                .map(|(us, calls)| if calls > 0.0 { figure(us, calls) } else { "-".into() })
                .join(" → ")
        };
        vec![
            Line::default().code(shortened(&row.name)),
            signed_ms(row.added_us()).into(),
            how.into(),
            pair(|us, _| number(us / 1e3)).into(),
            pair(|_, calls| whole(calls)).into(),
            pair(|us, calls| number(us / calls)).into(),
        ]
    };
    Table {
        columns: vec![
            Column::text("Operation"),
            Column::figure("Added (ms)"),
            Column::figure("Change"),
            Column::figure("Time (ms)").optional(3),
            Column::figure("Calls").optional(1),
            Column::figure("Per call (µs)").optional(2),
        ],
        rows: rows.iter().map(row).collect(),
    }
}

fn activity(Activities { base, head }: Activities) -> Table {
    let row = |side: &str, it: Activity| {
        let cells = [
            side.to_owned(),
            number(it.span_us / 1e3),
            percent(100.0 * it.busy_us / it.span_us.max(f64::MIN_POSITIVE)),
            whole(it.launches),
            number((it.span_us - it.busy_us) / it.launches),
        ];
        cells.map(Line::from).into()
    };
    let figures = ["First to last kernel (ms)", "Busy", "Launches", "Gap per launch (µs)"];
    Table {
        columns: [Column::text("GPU")].into_iter().chain(figures.map(Column::figure)).collect(),
        rows: vec![row("base", base), row("head", head)],
    }
}

fn before_and_after(base_us: f64, head_us: f64) -> String {
    format!(
        "{} → {} ms ({})",
        number(base_us / 1e3),
        number(head_us / 1e3),
        relative(base_us, head_us)
    )
}

fn relative(base: f64, head: f64) -> String {
    if base > 0.0 { change(100.0 * (head / base - 1.0)) } else { "new".into() }
}

fn signed_ms(us: f64) -> String {
    format!("{}{}", if us > 0.0 { "+" } else { "" }, number(us / 1e3))
}

/// Calls are whole, unless a trace was scaled.
fn whole(calls: f64) -> String {
    if calls < 1000.0 && calls.fract() == 0.0 { calls.to_string() } else { number(calls) }
}

fn shortened(name: &str) -> String {
    match name.char_indices().nth(NAME_CHARS) {
        Some((end, _)) => format!("{}…", &name[..end]),
        None => name.to_owned(),
    }
}
