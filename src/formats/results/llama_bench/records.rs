//! llama-bench's `json`, `jsonl`, `csv` and `sql`: one record for each test.

use std::sync::Arc;

use anyhow::{Context, Result};

use super::settings::{self, SETTINGS};
use super::{USUAL_REPEATS, speed};
use crate::formats::results::delimited::Sheet;
use crate::formats::results::fields::{Fields, strict_json};
use crate::formats::results::number::Decimals;
use crate::formats::results::time::DateOrder;
use crate::formats::results::{Batch, Input, Remarks, pasted, pattern};
use crate::model::{Config, ConfigResult, Setup, fact};

const SPEED: &str = "avg_ts";
/// Two model files can have one description.
const FILE: &str = "file";

pub fn read(input: &Input, remarks: &mut Remarks) -> Result<Vec<Batch>> {
    let text = input.text;
    if !pattern!("(?i)avg[_ ]ts").is_match(text) {
        return Ok(Vec::new());
    }
    if pattern!(r#"(?i)"avg_ts"\s*:"#).is_match(text) {
        return batches(Fields::from_json(&strict_json(text))?);
    }
    if text.contains("INSERT INTO") {
        return batches(Fields::from_sql(text)?);
    }
    let sheet = Sheet::find(text, |columns| columns.iter().any(|name| name == SPEED))?;
    sheet.map_or(Ok(Vec::new()), |sheet| batches(from_csv(&sheet, remarks)))
}

fn from_csv<'a>(sheet: &'a Sheet, remarks: &mut Remarks) -> Vec<Fields<'a>> {
    let (rows, others): (Vec<_>, Vec<_>) =
        sheet.rows.iter().partition(|row| row.fits(sheet.columns.len()));
    others.iter().for_each(|row| remarks.skip_line(pasted::CUT_SHORT, row.line));
    let records = rows.into_iter().map(|row| {
        let cells =
            sheet.columns.iter().enumerate().map(|(at, it)| (it.clone(), row.cell(at).into()));
        Fields { line: row.line, values: cells.collect() }
    });
    records.collect()
}

fn batches(mut records: Vec<Fields>) -> Result<Vec<Batch>> {
    records.retain(|record| record.has(SPEED));
    let all = |name: &'static str| records.iter().map(move |it| it.text(name).unwrap_or_default());
    let decimals = Decimals::of(all(SPEED).chain(all("stddev_ts")));
    let dates = DateOrder::of(all("test_time"));
    records.iter().map(|record| record.read(|it| batch(it, decimals, dates))).collect()
}

fn batch(record: &Fields, decimals: Decimals, dates: DateOrder) -> Result<Batch> {
    let figure = |name: &'static str| {
        let figure = decimals.figure(record.text(name).unwrap_or_default());
        figure.map(Option::unwrap_or_default).context(name)
    };
    let deviation = figure("stddev_ts")?;
    let repeats = match record.list("samples_ts").len() {
        0 if deviation > 0.0 => USUAL_REPEATS,
        samples => u32::try_from(samples)?,
    };
    let file = record.text("model_filename").and_then(|path| path.rsplit(['/', '\\']).next());
    let facts =
        [(fact::GPU, record.text("gpu_info")), ("cpu", record.text("cpu_info")), (FILE, file)];
    let facts = facts.into_iter().filter_map(|(name, text)| Some((name.into(), text?.into())));
    let setup = Arc::new(Setup { environment: facts.collect(), ..Setup::default() });
    let outcome = speed(figure(SPEED)?, deviation, repeats);
    Ok(Batch {
        commit: record.text("build_commit").filter(|it| *it != "unknown").map(str::to_owned),
        timestamp: record.text("test_time").map(|text| dates.time(text)).transpose()?,
        labels: vec![FILE.into()],
        results: vec![ConfigResult::new(config(record)?, setup, outcome)],
        ..Batch::default()
    })
}

fn config(record: &Fields) -> Result<Config> {
    let mut parts = Vec::new();
    for (prefix, field) in [("pp", "n_prompt"), ("tg", "n_gen")] {
        let tokens = record.count(field)?.filter(|tokens| *tokens > 0);
        parts.extend(tokens.map(|tokens| format!("{prefix}{tokens}")));
    }
    let name = format!("{}@d{}", parts.join("+"), record.count("n_depth")?.unwrap_or(0));
    let test = settings::test(&name).ok().context("it has neither n_prompt nor n_gen")?;
    let stated =
        SETTINGS.iter().filter_map(|it| settings::dimension(it.field, record.text(it.field)?));
    Ok(Config::new(stated.chain(test).chain([settings::engine()])))
}
