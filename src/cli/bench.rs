//! `perfhound bench`.

use std::time::Duration;

use anyhow::{Result, ensure};
use clap::value_parser;
use indicatif::{ProgressBar, ProgressStyle};
use reqwest::Url;
use serde_json::{Map, Value, json};

use super::Exit;
use super::output::Output;
use crate::load::{Client, STATISTICS, Summary, TIMINGS, Target, check_extra_body};
use crate::model::{Metric, Serving};
use crate::report::{Column, Document, Line, Table, figures};

const MOST_TOKENS: i64 = 10_000_000;

/// Put load on a running OpenAI-compatible server, and print its throughput and latency
#[derive(clap::Args)]
#[command(after_help = "Example:
  perfhound bench --url http://localhost:8000 --isl 1024 --osl 1024 --concurrency 64")]
pub struct Args {
    /// The server, such as http://localhost:8000
    #[arg(long, value_parser = parse_url)]
    url: String,
    /// Tokens in a prompt
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=MOST_TOKENS))]
    isl: u32,
    /// Tokens in a reply
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=MOST_TOKENS))]
    osl: u32,
    /// Requests in flight
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=65_536))]
    concurrency: u32,
    /// Requests to measure [default: 10 x concurrency]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    num_prompts: Option<u32>,
    /// Requests to send first, unmeasured [default: 2 x concurrency]
    #[arg(long, value_name = "N")]
    warmups: Option<u32>,
    /// Draw each length between this share of ISL or OSL and all of it; 1 fixes them [default: 0.8]
    #[arg(long, value_name = "RATIO", value_parser = parse_ratio)]
    range_ratio: Option<f64>,
    /// Use the chat route, so that the server applies the model's template
    #[arg(long)]
    chat_template: bool,
    /// The model to ask for [default: the first that the server lists]
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// Sent as a bearer token
    #[arg(long, value_name = "KEY", env = "PERFHOUND_API_KEY", hide_env_values = true)]
    api_key: Option<String>,
    /// A JSON object whose members are added to every request
    #[arg(long, value_name = "JSON", value_parser = parse_extra_body)]
    extra_body: Option<Map<String, Value>>,
    /// The server's GPU count, for figures per GPU
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    gpus: Option<u32>,
    /// Take ITL from every stream; otherwise, from concurrency 64 up, it comes from 8 at a time
    #[arg(long)]
    every_gap: bool,
    /// Give up after this long with no token on any stream
    #[arg(long, value_name = "TIME", default_value = "3m", value_parser = humantime::parse_duration)]
    stall_timeout: Duration,
    #[command(flatten)]
    output: Output,
}

pub async fn run(args: Args) -> Result<Exit> {
    let usual = Serving::new(args.isl, args.osl, args.concurrency);
    let load = Serving {
        range_ratio: args.range_ratio.unwrap_or(usual.range_ratio),
        num_prompts: args.num_prompts.unwrap_or(usual.num_prompts),
        warmups: args.warmups.unwrap_or(usual.warmups),
        chat_template: args.chat_template,
        ..usual
    };
    let target = Target {
        url: args.url,
        model: args.model,
        api_key: args.api_key.map(|key| key.trim().to_owned()),
        token_ids: None,
        extra_body: args.extra_body.unwrap_or_default(),
        stall_timeout: args.stall_timeout,
        gpus: args.gpus,
    };
    let mut client = Client::connect(target).await?;
    let progress = ProgressBar::new(u64::from(load.warmups) + u64::from(load.num_prompts))
        .with_style(ProgressStyle::with_template("{wide_bar} {pos}/{len} requests, {eta} left")?);
    let summary = client.summarize(&load, args.every_gap, &progress).await;
    progress.finish_and_clear();
    let summary = summary?;

    let json = to_json(&client, &load, &summary);
    args.output.print(&json, || to_document(client.model(), &load, &summary))?;
    Ok(Exit::Fine)
}

fn to_json(client: &Client, load: &Serving, summary: &Summary) -> Value {
    let mut json = json!({
        "date": chrono::Local::now().format("%Y%m%d-%H%M%S").to_string(),
        "client": "perfhound",
        "benchmark_backend": client.engine(),
        "model_id": client.model(),
        "dataset_name": "random",
        "random_input_len": load.isl,
        "random_output_len": load.osl,
        "random_range_ratio": load.range_ratio,
        "use_chat_template": load.chat_template,
        "request_rate": "inf",
        "max_concurrency": load.concurrency,
        "num_warmups": load.warmups,
        "num_prompts": load.num_prompts,
        "completed": load.num_prompts,
        "failed": 0,
        "total_input_tokens": summary.input_tokens,
        "total_output_tokens": summary.output_tokens,
    });
    for (name, value) in &summary.figures {
        json[name] = (*value).into();
    }
    if let Some(caveat) = &summary.measurement.caveat {
        json["caveat"] = caveat.as_str().into();
    }
    json
}

fn to_document(model: &str, load: &Serving, summary: &Summary) -> Document {
    let rates = [
        Metric::OutputThroughput,
        Metric::TotalThroughput,
        Metric::OutputThroughputPerGpu,
        Metric::TotalThroughputPerGpu,
        Metric::RequestThroughput,
        Metric::AcceptLength,
        Metric::AcceptanceRate,
    ];
    let rate = |metric: Metric| {
        let value = *summary.measurement.metrics.get(&metric)?;
        Some(format!("{metric}: {}", figures::quantity(value, metric.unit())).into())
    };
    let row = |timing: &str| {
        let cells = STATISTICS.iter().map(|statistic| {
            summary.figure(&format!("{statistic}_{timing}_ms")).map(figures::number)
        });
        [Some(timing.to_uppercase())]
            .into_iter()
            .chain(cells)
            .map(|it| it.map(Line::from))
            .collect()
    };

    let mut document = Document::default();
    document.paragraph(Line::default().code(model).text(format!(
        " at {}/{}, concurrency {}: {} in {}",
        load.isl,
        load.osl,
        load.concurrency,
        figures::count(load.num_prompts as usize, "request"),
        figures::quantity(summary.figure("duration").unwrap_or_default(), "s"),
    )));
    document.list(rates.into_iter().filter_map(rate).collect::<Vec<Line>>());
    document.table(Table {
        columns: [Column::text("ms")].into_iter().chain(STATISTICS.map(Column::figure)).collect(),
        rows: TIMINGS.into_iter().filter_map(row).collect(),
    });
    if let Some(caveat) = &summary.measurement.caveat {
        document.paragraph(format!("Caveat: {caveat}."));
    }
    document
}

/// Takes an address as people copy it: with no scheme, or with the route still on.
fn parse_url(text: &str) -> Result<String> {
    let scheme = if text.contains("://") { "" } else { "http://" };
    let url = Url::parse(&format!("{scheme}{}", text.trim()))?;
    ensure!(matches!(url.scheme(), "http" | "https"), "it must begin with http:// or https://");
    ensure!(url.query().is_none() && url.fragment().is_none(), "it cannot have a ? or # part");
    let url = url.as_str().trim_end_matches('/');
    let routes = ["/v1", "/v1/completions", "/v1/chat/completions", "/v1/models"];
    Ok(routes.iter().find_map(|route| url.strip_suffix(route)).unwrap_or(url).to_owned())
}

fn parse_ratio(text: &str) -> Result<f64> {
    let ratio = text.parse()?;
    ensure!(ratio > 0.0 && ratio <= 1.0, "it must be above 0 and at most 1; 1 fixes the lengths");
    Ok(ratio)
}

fn parse_extra_body(text: &str) -> Result<Map<String, Value>> {
    let members = serde_json::from_str(text)?;
    check_extra_body(&members).map_err(anyhow::Error::msg)?;
    Ok(members)
}
