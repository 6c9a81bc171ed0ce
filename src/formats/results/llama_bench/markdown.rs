//! llama-bench's Markdown table, also as it comes out of a browser.

use std::sync::Arc;

use anyhow::{Context, Result};
use itertools::Itertools;

use super::settings::{self, TEST_NAME};
use super::{USUAL_REPEATS, speed};
use crate::formats::results::number::Decimals;
use crate::formats::results::pasted::{CUT_SHORT, Layout, Row, Table};
use crate::formats::results::{Batch, Input, Remarks, pattern};
use crate::model::{Config, ConfigResult, Setup};

const SPEED: &str = "t/s";
/// Two model files can have one description.
const SIZE: &str = "size";

pub fn read(input: &Input, remarks: &mut Remarks) -> Result<Vec<Batch>> {
    let layout = Layout {
        header: pattern!(r"(?i)\bt/s\b"),
        required: &["test", SPEED],
        heading: pattern!(r"\S+"),
        row: pattern!(r"(?i)\b(pp|tg) ?\d+\b"),
        cell: |heading| match heading {
            "model" => ".+?",
            SIZE => r"[\d.,]+ ?[KMGT]iB",
            "params" => r"[\d.,]+ ?[KMBT]",
            "test" => TEST_NAME,
            SPEED => r"[\d.,]+(?: ?[^\d. ,]+ ?[\d.,]+)?",
            _ => r"\S+",
        },
    };
    let mut batches = Vec::new();
    for mut table in layout.tables(input.text, remarks) {
        let Some(column) = table.column(SPEED) else { continue };
        drop_cut_rows(&mut table, column, remarks);
        batches.push(batch(&table, column)?);
    }
    Ok(batches)
}

/// The mean and the deviation. Older Windows consoles write the `±` in a code page of their own.
fn figures(row: &Row, column: usize) -> (&str, Option<&str>) {
    let mut parts = pattern!(r" ?(Â?±|\+/?-|┬▒|\u{fffd}+|\?) ?").splitn(&row.cells[column], 2);
    (parts.next().unwrap_or_default(), parts.next())
}

/// A row that ends before its `±` may have lost digits of the mean too.
fn drop_cut_rows(table: &mut Table, column: usize, remarks: &mut Remarks) {
    if table.rows.iter().any(|row| figures(row, column).1.is_some()) {
        for row in table.rows.extract_if(.., |row| figures(row, column).1.is_none()) {
            remarks.skip_line(CUT_SHORT, row.line);
        }
    }
}

fn batch(table: &Table, column: usize) -> Result<Batch> {
    let decimals = Decimals::of(table.rows.iter().map(|row| figures(row, column).0));
    let figure = |text| decimals.figure(text).map(Option::unwrap_or_default);
    let deviation = |row| figures(row, column).1.map_or(Ok(0.0), figure);
    // `-r 1` prints a deviation of zero on every row, which says nothing of the noise.
    let is_repeated = table.rows.iter().any(|row| deviation(row).is_ok_and(|it| it > 0.0));
    let repeats = if is_repeated { USUAL_REPEATS } else { 1 };
    let setup = |row: &Row| {
        let size = table.column(SIZE).map(|at| (SIZE.into(), row.cells[at].clone()));
        Arc::new(Setup { environment: size.into_iter().collect(), ..Setup::default() })
    };
    let result = |row| {
        let outcome = speed(figure(figures(row, column).0)?, deviation(row)?, repeats);
        anyhow::Ok(ConfigResult::new(config(table, row)?, setup(row), outcome))
    };
    let results =
        table.rows.iter().map(|row| result(row).with_context(|| format!("line {}", row.line)));
    let footer = pattern!(r"\bbuild: ([0-9a-f]{6,}) \(\d+\)");
    let commit = table.other_lines.iter().find_map(|line| Some(footer.captures(line)?[1].into()));
    Ok(Batch {
        commit,
        labels: vec![SIZE.into()],
        results: results.try_collect()?,
        ..Batch::default()
    })
}

fn config(table: &Table, row: &Row) -> Result<Config> {
    let mut dimensions = vec![settings::engine()];
    for (heading, cell) in table.headings.iter().zip(&row.cells) {
        match heading.to_lowercase().as_str() {
            "" | SIZE | "params" | SPEED => {}
            "test" => dimensions.extend(settings::test(cell)?),
            _ => dimensions.extend(settings::dimension(heading, cell)),
        }
    }
    Ok(Config::new(dimensions))
}
