//! What each column of a history means.

use std::collections::HashSet;

use itertools::Itertools;

use crate::formats::results::delimited::Sheet;
use crate::formats::results::number::{as_whole, is_blank};
use crate::formats::results::pattern;
use crate::model::{Metric, dimension, fact};

#[derive(Clone, Debug, PartialEq)]
pub enum Column {
    Timestamp,
    Commit,
    Origin,
    Dimension(String),
    /// Part of the model's name, as in a suite.
    Variant,
    Completed,
    Metric(Metric),
    Method(&'static str),
    Environment(&'static str),
    /// Unknown, and a dimension if it tells rows apart.
    Label(String),
    Unknown,
}

impl Column {
    pub fn named(name: &str) -> Self {
        use dimension::*;
        let among = |known: &[&'static str]| known.iter().copied().find(|known| *known == name);
        let method =
            among(&[fact::CLIENT, fact::RANGE_RATIO, fact::NUM_PROMPTS, fact::CHAT_TEMPLATE]);
        let environment = among(&[
            fact::GPU,
            fact::GPU_COUNT,
            fact::ROCM,
            fact::IMAGE,
            fact::IMAGE_DIGEST,
            fact::ENGINE_VERSION,
            fact::HOST,
            fact::ARGUMENTS,
            // So that rows of unlike machines are not taken for repeats.
            "testbed",
        ]);
        match name {
            "timestamp" | "date" | "time" | "datetime" => Self::Timestamp,
            "commit" | "sha" | "commit_sha" => Self::Commit,
            "origin" => Self::Origin,
            "variant" => Self::Variant,
            "completed" => Self::Completed,
            "tp" | "tensor_parallel" | "tensor_parallel_size" => {
                Self::Environment(fact::TENSOR_PARALLEL)
            }
            "random_input_len" => Self::Dimension(ISL.into()),
            "random_output_len" => Self::Dimension(OSL.into()),
            "max_concurrency" | "conc" => Self::Dimension(CONCURRENCY.into()),
            "random_range_ratio" => Self::Method(fact::RANGE_RATIO),
            ENGINE | MODEL | ISL | OSL | CONCURRENCY | BACKEND | TEST | DEPTH | OP | "fa"
            | "ubatch" | "device" | "precision" => Self::Dimension(name.into()),
            _ => Metric::from_name(name)
                .map(Self::Metric)
                .or(method.map(Self::Method))
                .or(environment.map(Self::Environment))
                .unwrap_or(Self::Unknown),
        }
    }

    pub fn of_sheet(sheet: &Sheet) -> Vec<Self> {
        let mut columns = sheet.columns.iter().map(|name| Self::named(name)).collect_vec();
        // Beside the setting, `concurrency` is benchmark_serving's measured mean.
        if sheet.columns.iter().any(|name| name == "max_concurrency") {
            let measured = sheet.columns.iter().position(|name| name == dimension::CONCURRENCY);
            measured.into_iter().for_each(|at| columns[at] = Self::Unknown);
        }
        let run = columns.iter().positions(|it| matches!(it, Self::Timestamp | Self::Commit));
        let run = run.collect_vec();
        for (at, column) in columns.iter_mut().enumerate() {
            // A column with a new value in every row counts the rows.
            let recurs = || kinds(sheet, &run) == 1 || kinds(sheet, &[at]) < sheet.rows.len();
            if *column == Self::Unknown && could_be_dimension(sheet, at) && recurs() {
                *column = Self::Label(sheet.columns[at].clone());
            }
        }
        columns
    }
}

fn could_be_dimension(sheet: &Sheet, at: usize) -> bool {
    let not_a_setting = pattern!(
        "^(|unnamed.*|id|index|row|repeat|rep|run|iteration|trial|notes?|comments?|duration\
         |job|attempt|(run|job|build|workflow|pipeline)_(id|number|attempt)|.*url|concurrency\
         |total_.*|.*_ms|.*_throughput)$"
    );
    let is_fraction = |cell: &str| {
        !is_blank(cell) && cell.replace(',', ".").parse::<f64>().is_ok() && as_whole(cell).is_none()
    };
    let fractions = sheet.rows.iter().map(|row| row.cell(at)).filter(|cell| is_fraction(cell));
    // A request rate takes a few fractional values, and a measurement as many as there are rows.
    !not_a_setting.is_match(&sheet.columns[at])
        && !dimension::RESERVED.contains(&sheet.columns[at].as_str())
        && fractions.unique().count() * 2 <= sheet.rows.len()
}

/// How many different rows there are, counting only the columns `among`.
fn kinds(sheet: &Sheet, among: &[usize]) -> usize {
    let rows = sheet.rows.iter().map(|row| among.iter().map(|at| row.cell(*at)).collect_vec());
    rows.collect::<HashSet<_>>().len()
}
