//! One config's measurement from llama-bench or test-backend-ops.

use std::time::Instant;

use anyhow::{Result, bail};
use itertools::Itertools;

use crate::engine::{Engine, Tracing};
use crate::formats::results;
use crate::model::{ConfigResult, Measurement, Outcome};
use crate::suite::{Program, Tool};

pub async fn measure(
    engine: &Engine,
    tool: &Tool,
    tracing: Option<&Tracing>,
) -> Result<Measurement> {
    let Tool { program, args } = tool;
    let args = match program {
        Program::LlamaBench => {
            // A trace of one repetition says as much as that of five.
            let output = ["-m", "{model}", "-o", "jsonl"]
                .into_iter()
                .chain(tracing.iter().flat_map(|_| ["-r", "1"]));
            engine.args().iter().chain(args).cloned().chain(output.map(String::from)).collect()
        }
        // It has no settings but the environment.
        Program::TestBackendOps => args.clone(),
    };
    let start = Instant::now();
    let printed = engine.call(&program.to_string(), args, tracing).await?;
    let rows = match program {
        Program::LlamaBench => results::llama_bench(&printed)?,
        Program::TestBackendOps => results::backend_ops(&printed)?,
    };
    let seconds = Some(start.elapsed().as_secs_f64());
    match only(*program, rows)?.outcome {
        Outcome::Measured(mut measurements) => {
            Ok(Measurement { seconds, ..measurements.remove(0) })
        }
        Outcome::Failed(failure) => Err(failure.into()),
        Outcome::Missing => bail!("{program} gave no timing"),
    }
}

fn only(program: Program, rows: Vec<ConfigResult>) -> Result<ConfigResult> {
    let mut rows = rows.into_iter().unique_by(|row| row.config.clone()).collect_vec();
    let differs = |name: &&str| !rows.iter().map(|row| row.config.get(name)).all_equal();
    let names = rows.iter().flat_map(|row| row.config.dimensions().map(|(name, _)| name));
    let differing = names.unique().filter(differs).join(", ");
    match (rows.len(), program) {
        (1, _) => Ok(rows.remove(0)),
        (0, Program::LlamaBench) => bail!("{program} printed no result"),
        (0, Program::TestBackendOps) => {
            bail!(
                "{program} timed nothing: it has no such backend or case, or the backend does not support the case"
            )
        }
        (count, Program::LlamaBench) => bail!(
            "{program} ran {count} tests for one config, differing in {differing}; give each setting \
             one value, in the sweep or in the arguments but not in both"
        ),
        (count, Program::TestBackendOps) => {
            bail!("the case matches {count} of {program}; add {differing} to it")
        }
    }
}
