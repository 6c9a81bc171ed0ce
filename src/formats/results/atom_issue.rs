//! The table in the issues that ATOM's nightly opens: tonight's figures beside the night before's.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::number::{Decimals, whole};
use super::pasted::{Layout, Row, Table};
use super::{Batch, Input, Remarks, outcome, pattern};
use crate::model::{Config, ConfigResult, Metric, Metrics};

const METRICS: [(&str, Metric); 3] =
    [("Tput", Metric::OutputThroughput), ("TPOT", Metric::MeanTpot), ("TTFT", Metric::MeanTtft)];
const SIDES: [&str; 2] = ["base", "cur"];

pub fn read(input: &Input, remarks: &mut Remarks) -> Result<Vec<Batch>> {
    let layout = Layout {
        header: pattern!(r"(?i)Tput\s+\(cur\)"),
        required: &["ISL/OSL", "Tput (cur)", "Tput (base)"],
        heading: pattern!(r"(?i)\S+( \((cur|base)\))?"),
        row: pattern!(r"\b\d+/\d+\b"),
        cell: |heading| match heading {
            "model" => ".+?",
            "isl/osl" => r"\d+/\d+",
            _ => r"\S+",
        },
    };
    let mut sides = SIDES.map(|_| Batch { is_selection: true, ..Batch::side() });
    let setup = Arc::default();
    for table in layout.tables(input.text, remarks) {
        let columns = SIDES.map(|side| {
            let column =
                |(name, metric)| Some((metric, table.column(&format!("{name} ({side})"))?));
            Vec::from_iter(METRICS.into_iter().filter_map(column))
        });
        let figures =
            table.rows.iter().flat_map(|row| columns[0].iter().map(|it| &*row.cells[it.1]));
        let decimals = Decimals::of(figures);
        for row in &table.rows {
            let place = || format!("line {}", row.line);
            let config = config(&table, row).with_context(place)?;
            for (side, columns) in sides.iter_mut().zip(&columns) {
                let mut metrics = Metrics::new();
                for &(metric, at) in columns {
                    let figure = decimals.figure(&row.cells[at]).with_context(place)?;
                    metrics.extend(figure.map(|value| (metric, value)));
                }
                let outcome = outcome::of(metrics);
                side.results.push(ConfigResult::new(config.clone(), Arc::clone(&setup), outcome));
            }
        }
    }
    Ok(sides.into())
}

fn config(table: &Table, row: &Row) -> Result<Config> {
    let cell = |heading: &str| {
        let column =
            table.column(heading).with_context(|| format!("there is no column `{heading}`"));
        let cell = row.cells[column?].as_str();
        ensure!(!cell.is_empty(), "`{heading}` is empty");
        Ok(cell)
    };
    let shape = cell("ISL/OSL")?;
    let (isl, osl) =
        shape.split_once('/').with_context(|| format!("`{shape}` is not like 1024/1024"))?;
    let engine = cell("Backend").unwrap_or("atom").to_lowercase();
    Ok(Config::serving(&engine, cell("Model")?, whole(isl)?, whole(osl)?, whole(cell("Conc")?)?))
}
