//! The table of judged configs.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::{Dimensions, Recent, worst_first};
use crate::model::Metric;
use crate::report::figures::{change, heading, noise, number, quantity};
use crate::report::{Column, Line, Span, Table};
use crate::stats::JudgedConfig;

/// Worst first, with the headline metric and TPOT against their baselines.
pub fn table<'a>(configs: impl IntoIterator<Item = &'a JudgedConfig>, recent: &Recent) -> Table {
    let configs = Vec::from_iter(configs);
    table_with(&Dimensions::of(configs.iter().map(|judged| &judged.config)), configs, recent)
}

/// The same for some of a run's configs, told apart by the `dimensions` of all of them.
pub fn table_with<'a>(
    dimensions: &Dimensions,
    configs: impl IntoIterator<Item = &'a JudgedConfig>,
    recent: &Recent,
) -> Table {
    let configs = worst_first(configs);
    let mut table = Table {
        columns: dimensions.columns(),
        rows: configs.iter().map(|judged| dimensions.cells(&judged.config)).collect(),
    };
    // A column that would be empty in every row is left out.
    let mut add = |column: Column, cell: &dyn Fn(&JudgedConfig) -> Option<Line>| {
        let cells = configs.iter().map(|judged| cell(judged)).collect_vec();
        if cells.iter().any(Option::is_some) {
            table.columns.push(column);
            table
                .rows
                .iter_mut()
                .zip(cells)
                .for_each(|(row, cell)| row.push(cell.unwrap_or_default()));
        }
    };

    let headlines: BTreeSet<Metric> =
        configs.iter().filter_map(|judged| judged.metrics.keys().next().copied()).collect();
    add(Column::text("Verdict"), &|judged| {
        Some(Span::Toned(judged.verdict, judged.verdict.to_string()).into())
    });
    add(Column::text("Tripped by"), &|judged| tripped_by(judged, &headlines));
    add(Column::figure("Recent").optional(2), &|judged| {
        let metric = judged.telling().map(|(metric, _)| metric).or(headlines.first().copied())?;
        recent.sparkline(&judged.config, metric).map(Line::from)
    });
    for metric in headlines.iter().copied().chain([Metric::MeanTpot]).unique() {
        let main =
            |column: Column| if headlines.contains(&metric) { column } else { column.optional(3) };
        let detail =
            |column: Column| column.optional(if headlines.contains(&metric) { 1 } else { 4 });
        let of = |judged: &JudgedConfig| judged.metrics.get(&metric).copied();
        let value = Column::figure(heading(metric.label(), metric.unit()));
        add(main(if metric.unit() == "tok/s" { value.brief("tok/s") } else { value }), &|judged| {
            Some(number(of(judged)?.value).into())
        });
        add(detail(Column::figure("Baseline")), &|judged| {
            Some(number(of(judged)?.baseline?).into())
        });
        add(main(Column::figure("Change")), &|judged| {
            let text = change(of(judged)?.change_pct?);
            let is_tripped = judged.tripped == Some(metric);
            Some(if is_tripped { Span::Toned(judged.verdict, text).into() } else { text.into() })
        });
        add(detail(Column::figure("Noise")), &|judged| Some(noise(of(judged)?.noise_pct?).into()));
    }
    table
}

/// The metric behind the verdict, with those of its figures that may have no column.
fn tripped_by(judged: &JudgedConfig, headlines: &BTreeSet<Metric>) -> Option<Line> {
    let broken_gate = judged.gates.iter().find(|gate| gate.fails_config());
    if let Some(metric) = broken_gate.map(|broken| broken.gate.metric)
        && judged.tripped.is_none_or(|tripped| tripped == metric)
    {
        return Some(format!("{metric} gate").into());
    }
    // Of one metric alone, the coloured change says it all.
    let metric = judged.tripped.filter(|_| judged.metrics.len() > 1 || headlines.len() > 1)?;
    let figures = judged.metrics.get(&metric).filter(|_| !headlines.contains(&metric));
    let text = match figures.and_then(|it| Some((it.value, it.baseline?, it.change_pct?))) {
        Some((_, _, pct)) if metric == Metric::MeanTpot => format!("{metric} {}", change(pct)),
        Some((value, baseline, pct)) => {
            let (before, after) = (number(baseline), quantity(value, metric.unit()));
            format!("{metric} {} ({before} → {after})", change(pct))
        }
        None => metric.to_string(),
    };
    Some(text.into())
}
