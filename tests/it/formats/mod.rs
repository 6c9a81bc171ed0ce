//! Other tools' files, through `import` and `compare`. Every fixture is made up.

mod compare;
mod fixtures;
mod import;
mod properties;
mod serving;

use serde_json::Value;

use crate::support::Sandbox;

/// The runs of the default store, judged.
fn stored(sandbox: &Sandbox) -> Vec<Value> {
    sandbox.run("replay --format json").exits(0).json()["runs"].as_array().unwrap().clone()
}

fn configs(run: &Value) -> &[Value] {
    run["configs"].as_array().unwrap()
}

fn value(config: &Value, metric: &str) -> f64 {
    config["metrics"][metric]["value"].as_f64().unwrap_or_else(|| panic!("no {metric} in {config}"))
}
