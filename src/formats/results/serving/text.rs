//! The "Serving Benchmark Result" block that all three clients print.

use std::borrow::Cow;

use anyhow::{Result, ensure};

use crate::formats::results::delimited::column_name;
use crate::formats::results::fields::Fields;
use crate::formats::results::{Batch, Input, Remarks, pattern};

/// What is taken from the `Namespace(...)` line in which a client echoes its arguments.
const ARGUMENTS: [&str; 8] = [
    "model",
    "dataset_name",
    "random_input_len",
    "random_output_len",
    "random_range_ratio",
    "num_prompts",
    "max_concurrency",
    "request_rate",
];

pub fn read(input: &Input, _: &mut Remarks) -> Result<Vec<Batch>> {
    let title = pattern!(r"(?i)= *Serving Benchmark Result");
    if !title.is_match(input.text) {
        return Ok(Vec::new());
    }
    let mut blocks: Vec<Fields> = Vec::new();
    // What is printed between two blocks belongs to the second.
    let (mut next, mut is_in_block) = (Fields::default(), false);
    for (line, text) in (1..).zip(input.text.lines()) {
        if title.is_match(text) {
            blocks.push(Fields { line, ..std::mem::take(&mut next) });
            is_in_block = true;
        } else if let Some((_, arguments)) = text.split_once("Namespace(") {
            next.values.extend(echoed(arguments));
            is_in_block = false;
        } else if pattern!(r"={20}\W*$").is_match(text) {
            is_in_block = false;
        } else if let Some((name, value)) = labelled(text) {
            let block = blocks.last_mut().filter(|_| is_in_block).unwrap_or(&mut next);
            block.values.entry(name).or_insert(value.into());
        }
    }
    let batch = |block: &Fields| {
        ensure!(block.has("output_throughput"), "the block has no `Output token throughput`");
        super::batch(block, input)
    };
    blocks.iter().map(|block| block.read(batch)).collect()
}

fn echoed(arguments: &str) -> impl Iterator<Item = (String, Cow<'_, str>)> {
    let pairs =
        pattern!(r"\b(\w+)='?([^',)]*)").captures_iter(arguments).map(|pair| pair.extract().1);
    pairs
        .filter(|[name, value]| ARGUMENTS.contains(name) && *value != "None")
        .map(|[name, value]| (name.to_owned(), value.into()))
}

/// A line such as `Mean TTFT (ms):  154.82`, under the name that the JSON result has for it.
fn labelled(line: &str) -> Option<(String, &str)> {
    let found = pattern!(r"([A-Za-z][\w ()/%.-]*):[\s|]+(\S+)( RPS\.)?[\s|]*$").captures(line)?;
    let label = column_name(&found[1]);
    let fields = [
        ("successful_requests", "completed"),
        ("failed_requests", "failed"),
        ("request_concurrency", "max_concurrency"),
        ("reqeuest_concurrency", "max_concurrency"),
        ("traffic_request_rate", "request_rate"),
        ("request_rate_configured_rps", "request_rate"),
        ("backend", "backend"),
        ("total_input_tokens", "total_input_tokens"),
        ("total_generated_tokens", "total_output_tokens"),
        ("total_generated_tokens_retokenized", "total_output_tokens_retokenized"),
        ("request_throughput_req_s", "request_throughput"),
        ("peak_output_token_throughput_tok_s", "max_output_tokens_per_s"),
        ("output_token_throughput_tok_s", "output_throughput"),
        ("total_token_throughput_tok_s", "total_token_throughput"),
        ("accept_length", "accept_length"),
        ("acceptance_length", "accept_length"),
    ];
    // A CI log puts its own words before the label.
    let known = fields.iter().find(|(ending, _)| label.ends_with(ending)).map(|(_, field)| *field);
    let latency =
        || pattern!(r"(mean|median|p\d+)_[a-z0-9_]+_ms$").find(&label).map(|it| it.as_str());
    let value = found.get(2)?.as_str();
    (value != "None").then_some((known.or_else(latency)?.to_owned(), value))
}
