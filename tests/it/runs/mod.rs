//! `plan`, `run`, `check` and `baseline`, from a suite to the store and back.

mod checks;
mod crashes;
mod decisions;
mod foreign_suites;
mod shards;
mod stores;
mod suites;
mod sweeps;

use serde_json::Value;

use crate::support::{Finished, Sandbox, scripted_engine};

/// Four times as slow as the suite's engine.
const SLOW: &str = "--engine-arg=--tpot-ms=40 --engine-arg=--ttft-ms=40";

/// A sandbox with `suite.yaml`: two configs for each of `models`, and `extra` keys.
/// Its smallest effect is far above what a busy machine does to timings.
fn with_suite(models: &str, extra: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    write_suite(&sandbox, models, extra);
    sandbox
}

fn write_suite(sandbox: &Sandbox, models: &str, extra: &str) {
    let suite = format!(
        "engine:
  kind: custom
  command: [{engine}, --port, '{{port}}', --tpot-ms, 10, --journal, engine.jsonl]
sweep: {{shapes: [8/12], concurrency: [1, 2], prompts_per_slot: 1, warmups_per_slot: 0}}
min_effect_pct: 40
models: {models}
{extra}
",
        engine = scripted_engine().display()
    );
    sandbox.write("suite.yaml", suite);
}

fn engine_starts(sandbox: &Sandbox) -> usize {
    sandbox.read("engine.jsonl").lines().filter(|line| line.contains(r#""event":"start""#)).count()
}

fn configs(run: &Value) -> &[Value] {
    run["configs"].as_array().unwrap()
}

fn verdicts(run: &Value) -> Vec<&str> {
    configs(run).iter().map(|config| config["verdict"].as_str().unwrap()).collect()
}

fn stored_runs(sandbox: &Sandbox) -> Vec<Value> {
    sandbox.run("replay --format json").exits(0).json()["runs"].as_array().unwrap().clone()
}

/// One night of three configs for each factor, by which their speed is multiplied.
fn history_csv(first_day: usize, factors: &[f64]) -> String {
    let mut csv =
        "timestamp,commit,engine,model,isl,osl,concurrency,output_throughput,mean_tpot_ms\n"
            .to_owned();
    for (day, factor) in (first_day..).zip(factors) {
        for concurrency in [4, 8, 16] {
            let speed = factor * (1.0 + 0.002 * ((day * 7 + concurrency) % 5) as f64);
            let (throughput, tpot) = (100.0 * concurrency as f64 * speed, 10.0 / speed);
            csv += &format!(
                "2026-03-{day:02}T01:00:00Z,c{day},atom,m,1024,1024,{concurrency},{throughput:.2},{tpot:.3}\n"
            );
        }
    }
    csv
}

fn import(sandbox: &Sandbox, first_day: usize, factors: &[f64]) -> Finished {
    sandbox.write("history.csv", history_csv(first_day, factors));
    sandbox.run("import history.csv").exits(0)
}
