//! `perfhound bisect`.

use std::time::Duration;

use anyhow::{Result, bail};

use super::Exit;
use super::experiment::{self, Experiment};
use super::output::note;
use crate::report;
use crate::runner::experiment::{Lab, Revisions, bisect};

/// Find the commit or llama.cpp release that made the engine slower
///
/// It first checks that bad is worse than good, then searches on one config. To go on after an
/// interruption, run it again with the same --out. The store is never written.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  perfhound bisect suite.yaml --source ../ATOM --good v0.1.2 --bad main
  perfhound bisect suite.yaml --source ../ATOM --issue 1234
  perfhound bisect suite.yaml --good b7801 --bad b7833")]
pub struct Args {
    /// A revision from before the loss
    #[arg(long, value_name = "REV")]
    good: Option<String>,
    /// A revision that has the loss
    #[arg(long, value_name = "REV")]
    bad: Option<String>,
    /// Begin no measurement that would end later than this
    #[arg(long, value_name = "TIME", default_value = "4h", value_parser = humantime::parse_duration)]
    budget: Duration,
    #[command(flatten)]
    experiment: Experiment,
}

pub async fn run(args: Args) -> Result<Exit> {
    let (mut plan, lead) = args.experiment.plan()?;
    let [good, bad] = match (lead, [args.good, args.bad]) {
        (Some(lead), given) => {
            lead.shortlist(&mut plan);
            if let [good, Some(bad)] = lead.images(&plan) {
                if good.as_ref() != Some(&bad) {
                    note("The image changed too, which only `perfhound ab` measures");
                }
                plan.variants.iter_mut().for_each(|it| it.engine.image = Some(bad.clone()));
            }
            lead.revisions(given, &plan)?
        }
        (None, [Some(good), Some(bad)]) => [good, bad],
        (None, _) => {
            bail!("name the range with --good and --bad, or take it from --incident or --issue")
        }
    };
    let mut revisions = Revisions::new(&plan, args.experiment.source.as_deref())?;
    let (good, bad) = (revisions.find(&good).await?, revisions.find(&bad).await?);
    let range = revisions.range(good, bad).await?;

    let mut lab =
        Lab::new(&plan, revisions, &args.experiment.out.out, args.budget, experiment::show);
    let result = bisect(&mut lab, &range, experiment::new_run(&plan)).await?;
    let exit = if result.culprit.is_some() { Exit::Fine } else { Exit::Undelivered };
    args.experiment.deliver(exit, &result, report::experiment::bisect(&result), &result.check.run)
}
