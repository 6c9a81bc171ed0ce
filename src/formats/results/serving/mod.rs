//! The results of `benchmark_serving` and its descendants in ATOM, vLLM and SGLang.

mod figures;
pub mod lengths;
mod names;
pub mod text;

use std::sync::Arc;

use anyhow::Result;

use super::fields::{Fields, strict_json};
use super::{Batch, Given, Input, Remarks, parse_time, pattern};
use crate::model::{Config, ConfigResult, Facts, Setup, Value, dimension, fact};
use names::CiName;

/// Data sets whose lengths the benchmark sets.
const RANDOM: [&str; 3] = ["random", "random-ids", "random-mm"];

pub fn read(input: &Input, _: &mut Remarks) -> Result<Vec<Batch>> {
    if !pattern!(r#"(?i)"output_throughput"\s*:"#).is_match(input.text) {
        return Ok(Vec::new());
    }
    let json = strict_json(input.text);
    let mut records = Fields::from_json(&json)?;
    records.retain(|record| record.has("output_throughput"));
    let batch = |record: &Fields| {
        // Wrappers keep the client's settings apart from its figures.
        let mut all = record.child("benchmark_args");
        all.values
            .extend(record.values.iter().map(|(name, it)| (name.clone(), it.as_ref().into())));
        all.read(|all| batch(all, input))
    };
    records.iter().map(batch).collect()
}

fn batch(record: &Fields, input: &Input) -> Result<Batch> {
    let name = CiName::of(input.file_name);
    let server = names::server(record);
    let mut dimensions = input.given.dimensions();
    let engine = names::engine(record).map(|engine| (dimension::ENGINE, Value::Text(engine)));
    let model = names::model(record, &server, name.as_ref());
    dimensions
        .extend(engine.into_iter().chain(model.map(|it| (dimension::MODEL, Value::Text(it)))));
    dimensions.extend(name.iter().flat_map(CiName::dimensions));
    let needed = add_load(record, &mut dimensions)?;

    let config = Config::new(dimensions);
    let lacks: Vec<_> = needed.into_iter().filter(|name| config.get(name).is_none()).collect();
    let outcome = figures::outcome(record)?;
    let states_lengths =
        name.is_some() || record.has("random_input_len") || config.get("dataset").is_some();
    let setup = Setup {
        method: method(record, name.as_ref(), input.given)?,
        environment: environment(record, &server),
        ..Setup::default()
    };
    Ok(Batch {
        commit: ["commit", "commit_id"]
            .iter()
            .find_map(|name| record.text(name))
            .map(str::to_owned),
        timestamp: record.text("date").map(parse_time).transpose()?,
        lacks,
        mean_lengths: figures::mean_lengths(record)?.filter(|_| !states_lengths),
        results: vec![ConfigResult::new(config, Arc::new(setup), outcome)],
        ..Batch::default()
    })
}

/// Adds what the record says of the load, and gives the dimensions that such a load must have.
fn add_load(record: &Fields, dimensions: &mut Vec<(&str, Value)>) -> Result<Vec<&'static str>> {
    use dimension::{CONCURRENCY, ENGINE, ISL, MODEL, OSL};
    let mut needed = vec![ENGINE, MODEL];
    match record.text("dataset_name").filter(|name| !RANDOM.contains(name)) {
        // Older SGLang writes the random data set's lengths for any other too.
        Some(dataset) => dimensions.push(("dataset", dataset.into())),
        None => {
            needed.extend([ISL, OSL]);
            for (name, field) in [(ISL, "random_input_len"), (OSL, "random_output_len")] {
                dimensions
                    .extend(record.count(field)?.filter(|it| *it > 0).map(|it| (name, it.into())));
            }
        }
    }
    dimensions.extend(record.count("max_concurrency")?.map(|limit| (CONCURRENCY, limit.into())));
    match record.text("request_rate").filter(|rate| !rate.parse().is_ok_and(f64::is_infinite)) {
        Some(rate) => {
            let rate = rate.parse::<f64>().map_or(rate.to_owned(), |rate| rate.to_string());
            dimensions.push(("request_rate", Value::parse(&rate)));
        }
        None => needed.push(CONCURRENCY),
    }
    // With no limit, all requests are sent at once, and their number is what sets the load.
    if needed.contains(&CONCURRENCY) && dimensions.iter().all(|(name, _)| *name != CONCURRENCY) {
        let requests = figures::requests(record)?.or(record.count("completed")?);
        dimensions.extend(requests.map(|count| ("requests", count.into())));
    }
    Ok(needed)
}

fn method(record: &Fields, name: Option<&CiName>, given: &Given) -> Result<Facts> {
    let ratio = record.figure("random_range_ratio")?.or(name.map(|name| name.range_ratio));
    let stated = [
        (fact::CLIENT, record.text("client").or(names::client(record)).map(str::to_owned)),
        (fact::CHAT_TEMPLATE, record.text("use_chat_template").map(str::to_lowercase)),
        (fact::RANGE_RATIO, ratio.map(|ratio| ratio.to_string())),
        (fact::NUM_PROMPTS, record.count("num_prompts")?.map(|count| count.to_string())),
    ];
    let mut method = given.method();
    method.extend(stated.into_iter().filter_map(|(name, value)| Some((name.into(), value?))));
    Ok(method)
}

/// Only these few are taken: SGLang's `server_info` also holds its API key.
fn environment(record: &Fields, server: &Fields) -> Facts {
    let stated = [
        (fact::GPU, record.text("gpu_name")),
        (fact::ROCM, record.text("rocm_version")),
        (fact::IMAGE, record.text("docker_image")),
        (fact::ENGINE_VERSION, server.text("version")),
        (fact::TENSOR_PARALLEL, record.text("tensor_parallel_size").or(server.text("tp_size"))),
        // Where failures cannot be counted, a fall in this is the only sign of them.
        (fact::COMPLETED_REQUESTS, record.text("completed").filter(|_| !record.has("num_prompts"))),
    ];
    let known = stated.into_iter().filter(|(_, value)| *value != Some("unknown"));
    known.filter_map(|(name, value)| Some((name.into(), value?.into()))).collect()
}
