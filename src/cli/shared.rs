//! Flags that several commands take, and the reports that they leave in `--out`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;

use crate::formats::suites;
use crate::model::{Failure, Filter};
use crate::report::Document;
use crate::store::write_whole;
use crate::suite::{Machines, Plan, Source};

pub const USUAL_STORE: &str = "baselines";
pub const USUAL_OUT: &str = "perfhound-out";

#[derive(clap::Args)]
pub struct StoreArg {
    /// The folder of runs and decisions
    #[arg(long = "store", value_name = "DIR", default_value = USUAL_STORE, global = true)]
    pub path: PathBuf,
}

#[derive(clap::Args)]
pub struct OutArg {
    /// The folder for the report, logs and traces
    #[arg(long, value_name = "DIR", default_value = USUAL_OUT)]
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
    /// Run the engine in a container of this image, in place of the suite's
    #[arg(long, value_name = "IMAGE")]
    pub image: Option<String>,
}

impl SuiteArgs {
    pub fn source(&self) -> Result<Source<'_>> {
        let mut source = suites::read(&self.suite)?;
        if let Some(image) = &self.image {
            source.suite.set_image(image);
        }
        Ok(source)
    }

    pub fn plan(&self) -> Result<Plan> {
        self.plan_for(Machines::This)
    }

    pub fn plan_for(&self, machines: Machines) -> Result<Plan> {
        let mut plan = self.source()?.plan_for(machines)?;
        if let Some(filter) = &self.only {
            filter.check(plan.configs()).with_context(|| plan.file.clone())?;
            plan.retain(|config| filter.matches(config));
        }
        for variant in &mut plan.variants {
            variant.args.extend_from_slice(&self.engine_args);
            variant.check_settings()?;
        }
        Ok(plan)
    }
}

const REPORTS: [&str; 3] = ["result.json", "report.md", "report.html"];

/// Removes an earlier command's reports, so that an interrupted one cannot seem to have passed.
pub fn clear_reports(out: &Path) -> Result<()> {
    let cannot_use = || Failure::new(format!("cannot use the folder `{}`", out.display()));
    fs::create_dir_all(out).with_context(cannot_use)?;
    let mut stale = REPORTS.iter().map(|name| out.join(name)).filter(|path| path.exists());
    stale.try_for_each(fs::remove_file).with_context(cannot_use)
}

pub fn write_reports(
    out: &Path,
    json: &impl Serialize,
    document: &Document,
    page: String,
) -> Result<()> {
    let contents = [serde_json::to_string(json)? + "\n", document.to_markdown(), page];
    REPORTS
        .iter()
        .zip(contents)
        .try_for_each(|(name, content)| write_whole(&out.join(name), &content))
}
