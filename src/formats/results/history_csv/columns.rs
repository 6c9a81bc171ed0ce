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
    Metric(Metric),
    Method(&'static str),
    Environment(&'static str),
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
        ]);
        match name {
            "timestamp" | "date" | "time" | "datetime" => Self::Timestamp,
            "commit" | "sha" | "commit_sha" => Self::Commit,
            "origin" => Self::Origin,
            "random_input_len" => Self::Dimension(ISL.into()),
            "random_output_len" => Self::Dimension(OSL.into()),
            "max_concurrency" | "conc" => Self::Dimension(CONCURRENCY.into()),
            "random_range_ratio" => Self::Method(fact::RANGE_RATIO),
            ENGINE | MODEL | ISL | OSL | CONCURRENCY | BACKEND | TEST | DEPTH | OP | "fa"
            | "ubatch" | "device" | "variant" | "tp" | "precision" => Self::Dimension(name.into()),
            _ => Metric::from_name(name)
                .map(Self::Metric)
                .or(method.map(Self::Method))
                .or(environment.map(Self::Environment))
                .unwrap_or(Self::Unknown),
        }
    }

    /// An unknown column is a dimension where it tells rows of one run apart. Anything else, such
    /// as a note or a row number, would split one config's history into many.
    pub fn of_sheet(sheet: &Sheet) -> Vec<Self> {
        let mut columns = sheet.columns.iter().map(|name| Self::named(name)).collect_vec();
        // Beside the setting, `concurrency` is benchmark_serving's measured mean.
        if sheet.columns.iter().any(|name| name == "max_concurrency") {
            let measured = sheet.columns.iter().position(|name| name == dimension::CONCURRENCY);
            measured.into_iter().for_each(|at| columns[at] = Self::Unknown);
        }
        for at in 0..columns.len() {
            if columns[at] == Self::Unknown && could_be_dimension(sheet, at) {
                let run =
                    columns.iter().positions(|it| matches!(it, Self::Timestamp | Self::Commit));
                let run = run.collect_vec();
                let config = columns.iter().positions(|it| matches!(it, Self::Dimension(_)));
                let key = config.chain(run.iter().copied()).collect_vec();
                let tells_apart = kinds(sheet, &[&key[..], &[at]].concat()) > kinds(sheet, &key);
                let recurs = kinds(sheet, &run) == 1 || kinds(sheet, &[at]) < sheet.rows.len();
                if tells_apart && recurs {
                    columns[at] = Self::Dimension(sheet.columns[at].clone());
                }
            }
        }
        columns
    }
}

fn could_be_dimension(sheet: &Sheet, at: usize) -> bool {
    let not_a_setting = pattern!(
        "^(|unnamed.*|id|index|row|repeat|rep|run|iteration|trial|notes?|comments?|duration\
         |completed|concurrency|verdict|metrics|total_.*|.*_ms|.*_throughput)$"
    );
    let is_fraction = |cell: &str| {
        !is_blank(cell) && cell.replace(',', ".").parse::<f64>().is_ok() && as_whole(cell).is_none()
    };
    let fractions = sheet.rows.iter().map(|row| row.cell(at)).filter(|cell| is_fraction(cell));
    // A request rate takes a few fractional values, and a measurement as many as there are rows.
    !not_a_setting.is_match(&sheet.columns[at])
        && fractions.unique().count() * 2 <= sheet.rows.len()
}

/// How many different rows there are, counting only the columns `among`.
fn kinds(sheet: &Sheet, among: &[usize]) -> usize {
    let rows = sheet.rows.iter().map(|row| among.iter().map(|at| row.cell(*at)).collect_vec());
    rows.collect::<HashSet<_>>().len()
}
