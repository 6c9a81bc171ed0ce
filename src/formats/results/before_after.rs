//! The tables of llama.cpp's `compare-llama-bench.py`: settings, two builds' speeds and a speedup.

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use itertools::Itertools;

use super::llama_bench::settings::{self, TEST_NAME};
use super::number::Decimals;
use super::pasted::{Layout, Row, Table};
use super::{Batch, Input, Remarks, backend_ops, outcome, pattern};
use crate::model::{Config, ConfigResult, Metric, Setup, dimension};

/// A paste may have a table for each GPU, with the same rows.
const TABLE: &str = "table";

pub fn read(input: &Input, remarks: &mut Remarks) -> Result<Vec<Batch>> {
    let layout = Layout {
        header: pattern!(r"(?im)((t/s|FLOPS|\(GB/s\))[ \t].*){2}\bspeedup[^\w\n]*$"),
        required: &["Speedup"],
        heading: pattern!(
            r"(?ix) (t/s | [kMGT]?FLOPS | Bandwidth\ \(GB/s\))\ \S+ | Model\ size\ \[GiB\] | Num\.\ of\ par\.
            | \S+\ (size|type|layers|mask|strict|mode|split|overrides|parameters)\b
            | GGML\ op | Main\ GPU | Use\ mmap | \S+"
        ),
        row: pattern!(r"(?i)((\d[\d.,]*|n/a|nan|inf)\W+){2}(\d[\d.,]*|n/a|nan|inf)\W*$"),
        cell: |heading| match heading {
            "gpu" | "cpu" => ".+?",
            // After a device's name, a model is told by its architecture, which is in lower case.
            "model" => r"[a-z].*?",
            "test" => TEST_NAME,
            _ => r"\S+",
        },
    };
    let mut sides = [(); 2].map(|()| Batch { labels: vec![TABLE.into()], ..Batch::side() });
    for (number, table) in (1..).zip(layout.tables(input.text, remarks)) {
        let Some(first) = table.headings.len().checked_sub(3) else { continue };
        let figures = table.rows.iter().flat_map(|row| &row.cells[first..]);
        let decimals = Decimals::of(figures.map(String::as_str));
        let [base, head] = [speeds(&table.headings[first])?, speeds(&table.headings[first + 1])?];
        let environment = [(TABLE.into(), number.to_string())].into();
        let setup = Arc::new(Setup { environment, ..Setup::default() });
        for row in &table.rows {
            let place = || format!("line {}", row.line);
            let config = config(&table, row, first).with_context(place)?;
            let figures = row.cells[first..first + 2].iter().map(|cell| decimals.figure(cell));
            let figures: Vec<_> = figures.try_collect().with_context(place)?;
            // With two decimals, a zero is a speed too small for the table's unit.
            if figures.iter().all(|figure| figure.is_none_or(|it| it == 0.0)) {
                remarks.skip("rows with no figure but zero", config);
                continue;
            }
            for ((side, speeds), figure) in sides.iter_mut().zip([&base, &head]).zip(figures) {
                let outcome =
                    figure.map(|it| outcome::of([(speeds.metric, it * speeds.scale)].into()));
                let result =
                    |outcome| ConfigResult::new(config.clone(), Arc::clone(&setup), outcome);
                side.results.extend(outcome.map(result));
                side.commit.get_or_insert_with(|| speeds.build.clone());
            }
        }
    }
    Ok(sides.into())
}

/// What the heading of a column of speeds says.
struct Speeds {
    metric: Metric,
    scale: f64,
    build: String,
}

fn speeds(heading: &str) -> Result<Speeds> {
    let (unit, build) = heading.rsplit_once(' ').unwrap_or((heading, ""));
    let (metric, scale) = match unit.split(' ').next().unwrap_or_default().to_lowercase().as_str() {
        "t/s" => (Metric::TokensPerSecond, 1.0),
        "bandwidth" => (Metric::Bandwidth, 1.0),
        "tflops" => (Metric::Tflops, 1.0),
        "gflops" => (Metric::Tflops, 1e-3),
        "mflops" => (Metric::Tflops, 1e-6),
        "kflops" => (Metric::Tflops, 1e-9),
        "flops" => (Metric::Tflops, 1e-12),
        _ => bail!("the two columns before `Speedup` must be speeds, and `{heading}` is not one"),
    };
    Ok(Speeds { metric, scale, build: build.to_owned() })
}

fn config(table: &Table, row: &Row, settings: usize) -> Result<Config> {
    let mut dimensions = vec![settings::engine()];
    for (heading, cell) in table.headings.iter().zip(&row.cells).take(settings) {
        match heading.to_lowercase().as_str() {
            "" => {}
            "ggml op" => dimensions.push((dimension::OP.into(), cell.as_str().into())),
            "op parameters" => dimensions.extend(backend_ops::parameters(cell)),
            "test" => dimensions.extend(settings::test(cell)?),
            _ => dimensions.extend(settings::dimension(heading, cell)),
        }
    }
    Ok(Config::new(dimensions))
}
