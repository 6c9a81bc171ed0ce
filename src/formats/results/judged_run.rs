//! perfhound's own `result.json`, or a judged run from `--format json`.

use std::sync::Arc;

use anyhow::{Context, Result};
use chrono::{DateTime, Utc};
use serde::Deserialize;
use serde_json::{Map, Value as Json};

use super::{Batch, Input, Remarks, outcome, pattern};
use crate::model::{Config, ConfigResult, Metric, Value, dimension};

#[derive(Deserialize)]
struct JudgedRun {
    commit: String,
    timestamp: DateTime<Utc>,
    configs: Vec<Map<String, Json>>,
}

pub fn read(input: &Input, _: &mut Remarks) -> Result<Vec<Batch>> {
    if !pattern!(r#"^\s*\{\s*"id"\s*:[^\[]*"testbed"\s*:(?s:.*?)"verdict"\s*:"#)
        .is_match(input.text)
    {
        return Ok(Vec::new());
    }
    let run: JudgedRun =
        serde_json::from_str(input.text).context("the JSON is damaged or cut short")?;
    let delivered =
        run.configs.iter().filter(|it| it.get("verdict").is_some_and(|it| it != "missing"));
    let results = delivered.map(result).collect::<Result<_>>()?;
    let (commit, timestamp) = (Some(run.commit), Some(run.timestamp));
    Ok(vec![Batch { commit, timestamp, results, ..Batch::default() }])
}

fn result(judged: &Map<String, Json>) -> Result<ConfigResult> {
    let dimensions =
        judged.iter().filter(|(name, _)| !dimension::RESERVED.contains(&name.as_str()));
    let dimensions = dimensions.map(|(name, value)| {
        Ok((name, Value::deserialize(value).with_context(|| format!("`{name}` is no dimension"))?))
    });
    let config = Config::new(dimensions.collect::<Result<Vec<_>>>()?);
    let outcome = match judged.get("failure").and_then(|failure| failure["cause"].as_str()) {
        Some(cause) => outcome::failed(cause),
        None => {
            let metrics = judged.get("metrics").and_then(Json::as_object).into_iter().flatten();
            let figure =
                |(name, it): (&String, &Json)| Metric::from_name(name).zip(it["value"].as_f64());
            outcome::of(metrics.filter_map(figure).collect())
        }
    };
    Ok(ConfigResult::new(config, Arc::default(), outcome))
}
