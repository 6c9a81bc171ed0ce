//! `perfhound plan`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::output::{self, Output};
use super::plan_file::{PlanFile, UNNAMED_TESTBED};
use super::shared::{StoreArg, SuiteArgs};
use super::{Exit, identity};
use crate::engine::Secrets;
use crate::report::listings;
use crate::store::{FORMAT, Store, write_whole};
use crate::suite::{Durations, Machines, Plan, Shard, Workload};

/// Check a suite and list its configs, with no GPU
#[derive(clap::Args)]
#[command(after_help = "Examples:
  perfhound plan suites/atom-mi355x.yaml --only 'MTP3,concurrency<=16'
  perfhound plan suites/atom-mi355x.yaml --format matrix --out plan.json
  perfhound plan .github/benchmark/models.json --format yaml > suite.yaml")]
pub struct Args {
    #[command(flatten)]
    suite: SuiteArgs,
    /// How to print the plan
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Fix the run's id and shards in this file, for `run --plan` and `check --plan`
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Balance the variants over this many shards, instead of one for each
    #[arg(long, value_name = "N")]
    shards: Option<usize>,
    /// A runner label for the models that name none; may be repeated
    #[arg(long, value_name = "LABEL")]
    runner: Vec<String>,
    /// The commit that the run will measure [default: the checkout's]
    #[arg(long, value_name = "SHA")]
    commit: Option<String>,
    /// The pool of machines that will measure it [default: the suite's]
    #[arg(long, value_name = "NAME")]
    testbed: Option<String>,
    #[command(flatten)]
    store: StoreArg,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Table,
    Json,
    Markdown,
    /// A GitHub Actions matrix, with one entry for each shard
    Matrix,
    /// As a perfhound suite, whatever it was read from
    Yaml,
}

pub fn run(args: Args) -> Result<Exit> {
    let for_shards = args.out.is_some() || matches!(args.format, Format::Matrix);
    let mut plan =
        args.suite.plan_for(if for_shards { Machines::Runners } else { Machines::This })?;
    plan.testbed = args.testbed.clone().or(plan.testbed);
    for variant in plan.variants.iter_mut().filter(|variant| variant.runner.is_empty()) {
        variant.runner.clone_from(&args.runner);
    }
    let runs = Store::at(&args.store.path).runs()?;
    let like = runs
        .iter()
        .filter(|run| plan.testbed.as_ref().is_none_or(|name| *name == run.info.testbed));
    let durations = Durations::learn(&plan, like);
    let shards = plan.shards(args.shards, &durations)?;
    if let Some(path) = &args.out {
        ensure!(
            args.suite.engine_args.is_empty() && args.suite.image.is_none(),
            "a plan file does not carry --engine-arg or --image; give them to each shard's `run`"
        );
        let testbed = plan.testbed.as_deref().unwrap_or(UNNAMED_TESTBED);
        let run = identity::new_run(args.commit.as_deref(), Some(&plan), testbed);
        let file =
            PlanFile { format: FORMAT, run, shards: shards.clone(), planned: plan.undelivered() };
        write_whole(&std::path::absolute(path)?, &(serde_json::to_string(&file)? + "\n"))?;
    }

    let listing = || {
        listings::plan(
            &plan.name,
            plan.configs(),
            plan.variants.len(),
            durations.estimate(plan.configs()),
        )
    };
    let print = |format, json: Value| Output { format }.print(&json, listing);
    match args.format {
        Format::Table => print(output::Format::Table, Value::Null),
        Format::Markdown => print(output::Format::Markdown, Value::Null),
        Format::Json => print(output::Format::Json, described(&plan, &shards, &durations)),
        Format::Matrix => print(output::Format::Json, matrix(&shards)),
        Format::Yaml => {
            let as_it_is = args.suite.only.is_none() && args.suite.engine_args.is_empty();
            ensure!(
                as_it_is,
                "--format yaml writes the suite as it is; leave out --only and --engine-arg"
            );
            output::write(&args.suite.source()?.to_yaml()?)
        }
    }?;
    Ok(Exit::Fine)
}

fn matrix(shards: &[Shard]) -> Value {
    let entry = |(index, shard): (usize, &Shard)| json!({"shard": index, "name": shard.name, "runner": shard.runner});
    json!({"include": shards.iter().enumerate().map(entry).collect::<Vec<_>>()})
}

fn described(plan: &Plan, shards: &[Shard], durations: &Durations) -> Value {
    let seconds =
        |estimate: Option<std::time::Duration>| estimate.map(|time| time.as_secs_f64().round());
    let mut configs = Vec::new();
    for variant in &plan.variants {
        let secrets = Secrets::of(variant);
        for point in &variant.points {
            let mut config = json!(point.config);
            config["path"] = json!(variant.model_path);
            config["args"] =
                json!(variant.args.iter().map(|arg| secrets.hide(arg)).collect::<Vec<_>>());
            if let Workload::Serving(load) = &point.workload {
                config["load"] = json!(load);
            }
            config["gates"] = json!(point.gates);
            configs.push(config);
        }
    }
    let shard = |shard: &Shard| {
        let estimate = seconds(durations.estimate(&shard.configs));
        json!({"name": shard.name, "runner": shard.runner, "configs": shard.configs.len(), "estimated_seconds": estimate})
    };
    json!({
        "name": plan.name,
        "testbed": plan.testbed,
        "engine_starts": plan.variants.len(),
        "estimated_seconds": seconds(durations.estimate(plan.configs())),
        "shards": shards.iter().map(shard).collect::<Vec<_>>(),
        "configs": configs,
    })
}
