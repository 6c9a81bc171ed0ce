//! Flags that several commands take.

use std::path::PathBuf;

use anyhow::Result;

use crate::model::Filter;
use crate::suite::Plan;

#[derive(clap::Args)]
pub struct StoreArg {
    /// The folder of runs and decisions
    #[arg(long = "store", value_name = "DIR", default_value = "baselines")]
    pub path: PathBuf,
}

#[derive(clap::Args)]
pub struct OutArg {
    /// The folder for the report, logs and traces
    #[arg(long, value_name = "DIR", default_value = "perfhound-out")]
    pub out: PathBuf,
}

#[derive(clap::Args)]
pub struct SuiteArgs {
    /// A suite in YAML, ATOM's models.json, or a ROCm/cvs config
    pub suite: PathBuf,
    /// Only these configs, such as 'model=DeepSeek*,shape=1024/1024,concurrency=4|8'
    #[arg(long, value_name = "FILTER")]
    pub only: Option<Filter>,
    /// One more argument for the engine; may be repeated
    #[arg(long = "engine-arg", value_name = "ARG", allow_hyphen_values = true)]
    pub engine_args: Vec<String>,
}

impl SuiteArgs {
    pub fn plan(&self) -> Result<Plan> {
        todo!()
    }
}
