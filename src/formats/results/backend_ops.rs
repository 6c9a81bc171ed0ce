//! llama.cpp's `test-backend-ops perf`, as console text or SQL.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::fields::Fields;
use super::llama_bench::settings;
use super::number::Decimals;
use super::{Batch, Input, Remarks, outcome, parse_time, pattern};
use crate::model::{Config, ConfigResult, Metric, Setup, Value, dimension, fact};

const UNSUPPORTED: &str = "operations that the backend does not support";

/// Names that mean something else on a config.
const TAKEN: [&str; 6] = ["engine", "model", "backend", "op", "test", "depth"];

pub fn read(input: &Input, remarks: &mut Remarks) -> Result<Vec<Batch>> {
    let text = input.text;
    if text.contains("INSERT INTO test_backend_ops") {
        let records = Fields::from_sql(text)?;
        return records.iter().map(|record| record.read(|it| from_sql(it, remarks))).collect();
    }
    ensure!(
        !pattern!(r#"backend_name"?,"?op_name"#).is_match(text),
        "test-backend-ops writes no timings in CSV; run it with `--output console` or `--output sql`"
    );
    Ok(if text.contains("us/run") { vec![from_console(text, remarks)?] } else { Vec::new() })
}

/// The name is printed before the test runs, so a backend's log lines can part it from its time.
fn from_console(text: &str, remarks: &mut Remarks) -> Result<Batch> {
    let heading = pattern!(r"\bBackend \d+/\d+:? \(?([\w.-]+)");
    let name = pattern!(r"(?:^|\s)([A-Z][A-Z0-9_]*)\((.*?)\):(?:\s|$)");
    let timing = pattern!(r"\d\s+runs\s+-\s+([\d.,]+)\s+us/run");
    let mut batch = Batch::default();
    let (mut backend, mut setup, mut running) = (None, Arc::default(), None);
    for (line, text) in (1..).zip(text.lines()) {
        if let Some(found) = heading.captures(text) {
            (backend, setup) = (found.get(1).map(|name| name.as_str()), Arc::default());
        } else if let Some((_, device)) = text.split_once("Device description:") {
            setup = on_device(Some(device.trim()));
        } else if let Some(found) = name.captures(text) {
            let unfinished = running.replace(config(backend, &found[1], &found[2]));
            batch.results.extend(unfinished.map(|config| without_time(config, &setup)));
        }
        if let Some(found) = timing.captures(text) {
            let place = || format!("line {line}");
            let config = running.take().context("a time with no operation").with_context(place)?;
            let time = Decimals::of([&found[1]]).figure(&found[1]).with_context(place)?;
            batch.results.push(timed(config, &setup, time));
        } else if text.contains("not supported") {
            running.take().into_iter().for_each(|config| remarks.skip(UNSUPPORTED, config));
        }
    }
    batch.results.extend(running.map(|config| without_time(config, &setup)));
    Ok(batch)
}

fn from_sql(record: &Fields, remarks: &mut Remarks) -> Result<Batch> {
    let text = |name| record.text(name).unwrap_or_default();
    ensure!(text("test_mode") == "perf", "it has no timings; run `test-backend-ops perf`");
    let config = config(record.text("backend_name"), text("op_name"), text("op_params"));
    if text("supported") == "0" {
        remarks.skip(UNSUPPORTED, config);
        return Ok(Batch::default());
    }
    let setup = on_device(record.text("device_description"));
    Ok(Batch {
        commit: record.text("build_commit").map(str::to_owned),
        timestamp: record.text("test_time").map(parse_time).transpose()?,
        results: vec![timed(config, &setup, record.figure("time_us")?)],
        ..Batch::default()
    })
}

/// The rate beside the time says the same with fewer digits, and changes its unit from row to row.
fn timed(config: Config, setup: &Arc<Setup>, time_us: Option<f64>) -> ConfigResult {
    let outcome = outcome::of([(Metric::TimePerRun, time_us.unwrap_or_default())].into());
    ConfigResult::new(config, setup.clone(), outcome)
}

fn without_time(config: Config, setup: &Arc<Setup>) -> ConfigResult {
    ConfigResult::new(
        config,
        setup.clone(),
        outcome::failed("the operation started and gave no time"),
    )
}

fn on_device(description: Option<&str>) -> Arc<Setup> {
    let environment = description.map(|it| (fact::GPU.into(), it.into())).into_iter().collect();
    Arc::new(Setup { environment, ..Setup::default() })
}

fn config(backend: Option<&str>, op: &str, text: &str) -> Config {
    let backend = backend.map(|name| (dimension::BACKEND.into(), name.into()));
    let named = [settings::engine(), (dimension::OP.into(), op.into())];
    Config::new(parameters(text).into_iter().chain(backend).chain(named))
}

/// From `m=4096,bs=[1,1]`, a dimension for each.
pub fn parameters(text: &str) -> BTreeMap<String, Value> {
    let mut depth = 0;
    let parts = text.split(|c| {
        depth += i32::from("[({".contains(c)) - i32::from("])}".contains(c));
        c == ',' && depth == 0
    });
    let mut parameters = BTreeMap::new();
    for (at, part) in parts.map(str::trim).filter(|part| !part.is_empty()).enumerate() {
        let (name, value) = part.split_once('=').unwrap_or(("arg", part));
        let is_free = !TAKEN.contains(&name)
            && !dimension::RESERVED.contains(&name)
            && !parameters.contains_key(name);
        let name = if is_free { name.to_owned() } else { format!("{name}_{}", at + 1) };
        parameters.insert(name, Value::parse(value));
    }
    parameters
}
