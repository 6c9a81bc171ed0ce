//! The values of one dimension, side by side.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::{times, times_between};
use crate::model::Config;
use crate::report::figures::{count, number};
use crate::report::judged::{self, Dimensions, Recent};
use crate::report::{Block, Column, Document, Line, Span, Table};
use crate::stats::compare::{Comparison, PatternBreak, Standing};
use crate::stats::loss::loss;
use crate::stats::{JudgedConfig, Verdict};

/// With more sides than this, each takes rows instead of a column.
const MOST_COLUMNS: usize = 8;
const MOST_UNFOLDED: usize = 40;

pub fn document(
    comparison: &Comparison,
    by: &str,
    standings: &[Standing],
    breaks: &[PatternBreak],
) -> Document {
    let Comparison { run, sides, .. } = comparison;
    let line = Line::from(format!("{} by ", count(sides.len(), "side"))).code(by).text(": ");
    let mut document = Document::default();
    document.paragraph(match breaks.len() {
        0 => line.text("no row breaks the pattern of the rest."),
        1 => {
            line.with(Span::Toned(Verdict::Suspect, "1 row breaks the pattern of the rest.".into()))
        }
        rows => line.with(Span::Toned(
            Verdict::Suspect,
            format!("{rows} rows break the pattern of the rest."),
        )),
    });
    let dimensions = Dimensions::of(run.configs.iter().map(|judged| &judged.config));
    let others = if sides.len() == 2 { "the other side" } else { "the other sides" };
    let breaks = breaks.iter().map(|it| {
        let (speed, usual) = (times(it.speed), times(it.usual_speed));
        let line = Line::default().code(dimensions.label(&it.config));
        line.text(format!(" runs at {speed} {others}, where "))
            .code(label(by, &it.side))
            .text(format!(" usually runs at {usual}"))
    });
    document.list(breaks.chain(standings.iter().map(|it| standing(it, by, &sides[0]))));

    let table = if sides.len() <= MOST_COLUMNS {
        side_by_side(&run.configs, by, sides)
    } else {
        judged::table(&run.configs, &Recent::default())
    };
    if table.rows.len() <= MOST_UNFOLDED {
        document.table(table);
    } else {
        let summary = format!("All {}", count(table.rows.len(), "row")).into();
        document.push(Block::Folded {
            summary,
            content: Document { blocks: vec![Block::Table(table)] },
        });
    }
    document
}

/// A bare number names nothing.
pub fn label(by: &str, side: &str) -> String {
    if side.parse::<f64>().is_ok() { format!("{by}={side}") } else { side.to_owned() }
}

fn standing(standing: &Standing, by: &str, first: &str) -> Line {
    let Standing { side, rows, median, range } = standing;
    let line = Line::default()
        .code(label(by, side))
        .text(format!(" runs at {} ", times(*median)))
        .code(label(by, first));
    match rows {
        1 => line,
        _ => line.text(format!(" (median of {rows} rows, {})", times_between(*range))),
    }
}

/// A column for each side, and after the first its speed as a multiple of the first's.
fn side_by_side(configs: &[JudgedConfig], by: &str, sides: &[String]) -> Table {
    let side = |judged: &JudgedConfig| judged.config.get(by).map(ToString::to_string);
    let grouped = configs.iter().into_group_map_by(|judged| side(judged));
    let tells_rows_apart = |name: &str| {
        let is_fixed =
            |side: &Vec<&JudgedConfig>| side.iter().map(|it| it.config.get(name)).all_equal();
        !grouped.values().all(is_fixed)
    };
    let names = configs.iter().flat_map(|judged| judged.config.dimensions()).map(|(name, _)| name);
    let names = names.unique().filter(|name| tells_rows_apart(name)).collect_vec();
    let mut rows: BTreeMap<Config, BTreeMap<Option<String>, &JudgedConfig>> = BTreeMap::new();
    for judged in configs {
        let key = judged.config.select(|name| names.contains(&name));
        rows.entry(key).or_default().insert(side(judged), judged);
    }

    let dimensions = Dimensions::of(rows.keys());
    let metrics = configs.iter().filter_map(|judged| Some(judged.telling()?.0));
    let unit = { metrics }.all_equal_value().map_or("", |metric| metric.unit());
    let mut columns = dimensions.columns();
    for (at, side) in sides.iter().map(|side| label(by, side)).enumerate() {
        columns.push(Column::figure(if at == 0 && !unit.is_empty() {
            format!("{side} ({unit})")
        } else {
            side
        }));
        columns.extend((at > 0).then(|| Column::figure("Speed").optional(1)));
    }
    let row = |(key, row): (&Config, &BTreeMap<Option<String>, &JudgedConfig>)| {
        let results = sides.iter().map(|side| row.get(&Some(side.clone())).copied()).collect_vec();
        let mut cells = dimensions.cells(key);
        for (at, judged) in results.iter().enumerate() {
            cells.push(judged.map(value).unwrap_or_default());
            cells.extend(
                (at > 0).then(|| speed(*judged, results[0]).map(times).unwrap_or_default().into()),
            );
        }
        cells
    };
    Table { columns, rows: rows.iter().map(row).collect() }
}

fn value(judged: &JudgedConfig) -> Line {
    match (judged.verdict, judged.telling()) {
        (Verdict::Suspect, Some((_, it))) => {
            Span::Toned(judged.verdict, format!("! {}", number(it.value))).into()
        }
        (_, Some((_, it))) => number(it.value).into(),
        (verdict, None) => Span::Toned(verdict, verdict.to_string()).into(),
    }
}

fn speed(judged: Option<&JudgedConfig>, first: Option<&JudgedConfig>) -> Option<f64> {
    let (metric, figures) = judged?.telling()?;
    let first = first?.metrics.get(&metric)?.value;
    Some((-loss(metric, first, figures.value)).exp())
}
