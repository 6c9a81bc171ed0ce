//! The table of regressed configs. An issue is some 800 pixels wide, so each metric gets one cell.

use itertools::Itertools;

use crate::model::Metric;
use crate::report::figures::{change, heading, noise, number};
use crate::report::judged::{Dimensions, Recent};
use crate::report::{Column, Line, Span, Table};
use crate::stats::JudgedConfig;

pub const LEGEND: &str = "Worst first. Figures read: baseline → current, change, ±usual noise.";

pub fn table(configs: &[&JudgedConfig], dimensions: &Dimensions, recent: &Recent) -> Table {
    let headlines = configs.iter().filter_map(|judged| judged.metrics.keys().next().copied());
    let has_tpot = configs.iter().any(|judged| judged.metrics.contains_key(&Metric::MeanTpot));
    let metrics =
        headlines.chain(has_tpot.then_some(Metric::MeanTpot)).sorted().dedup().collect_vec();

    let mut columns = dimensions.columns();
    columns.extend(
        metrics.iter().map(|metric| Column::figure(heading(metric.label(), metric.unit()))),
    );
    columns.extend([Column::text("Tripped by"), Column::figure("Recent")]);
    let rows = configs.iter().map(|judged| {
        let mut row = dimensions.cells(&judged.config);
        row.extend(metrics.iter().map(|metric| movement(judged, *metric)));
        row.push(match judged.tripped {
            Some(metric) if judged.gate_alone => format!("{metric} gate").into(),
            Some(metric) if metrics.contains(&metric) => metric.label().into(),
            Some(metric) => Line::from(heading(metric.label(), metric.unit()) + " ")
                .then(movement(judged, metric)),
            None => "a gate".into(),
        });
        let sparkline =
            judged.telling().and_then(|(metric, _)| recent.sparkline(&judged.config, metric));
        row.push(sparkline.unwrap_or_default().into());
        row
    });
    Table { columns, rows: rows.collect() }
}

/// `633.9 → 522.5 -17.6% ±1.2%`, which can break only after the current value.
fn movement(judged: &JudgedConfig, metric: Metric) -> Line {
    let Some(figures) = judged.metrics.get(&metric) else { return Line::default() };
    let value = number(figures.value);
    let Some((baseline, pct)) = figures.baseline.zip(figures.change_pct) else {
        return value.into();
    };
    let is_tripped = judged.tripped == Some(metric);
    Line::from(format!("{}\u{a0}→\u{a0}{value} ", number(baseline)))
        .with(if is_tripped { Span::Strong(change(pct)) } else { Span::Text(change(pct)) })
        .text(figures.noise_pct.map_or(String::new(), |pct| format!("\u{a0}{}", noise(pct))))
}
