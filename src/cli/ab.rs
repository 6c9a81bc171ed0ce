//! `perfhound ab`.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use clap::builder::RangedU64ValueParser;

use super::Exit;
use super::experiment::{self, Experiment};
use super::output::note;
use crate::report;
use crate::runner::experiment::{Arm, Lab, Revisions, ab};
use crate::stats::experiment::{Answer, MOST_ROUNDS, Revision};

/// Measure two revisions in turn until the head is worse, better or the same
///
/// A revision is a git commit, branch or tag of --source, a container image such as
/// rocm/atom-dev:nightly, or a llama.cpp release such as b8149. The two sides may also differ in
/// arguments, variables or the image that they run in. The store is never written.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  perfhound ab suite.yaml --source ../ATOM --base main --head my-branch
  perfhound ab suite.yaml --base b8149 --head b8152
  perfhound ab suite.yaml --base-arg='-fa 0' --head-arg='-fa 1'")]
pub struct Args {
    /// The revision to compare with [default: the engine as the suite has it]
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// The revision under suspicion [default: HEAD beside a commit, else the suite's engine]
    #[arg(long, value_name = "REV")]
    head: Option<String>,
    /// Engine arguments for the base alone, split as a shell would; may be repeated
    #[arg(long, value_name = "ARGS", allow_hyphen_values = true, value_parser = words)]
    base_arg: Vec<Words>,
    /// The same for the head
    #[arg(long, value_name = "ARGS", allow_hyphen_values = true, value_parser = words)]
    head_arg: Vec<Words>,
    /// A variable for the base's engine alone; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = variable)]
    base_env: Vec<(String, String)>,
    /// The same for the head
    #[arg(long, value_name = "NAME=VALUE", value_parser = variable)]
    head_env: Vec<(String, String)>,
    /// The image to run the base in [default: the incident's last good one, or the suite's]
    #[arg(long, value_name = "IMAGE")]
    base_image: Option<String>,
    /// The same for the head [default: the incident's first bad one, or the suite's]
    #[arg(long, value_name = "IMAGE")]
    head_image: Option<String>,
    /// Begin no round that would end later than this
    #[arg(long, value_name = "TIME", default_value = "2h", value_parser = humantime::parse_duration)]
    budget: Duration,
    /// Give up after this many starts of each side
    #[arg(long, value_name = "N", default_value_t = MOST_ROUNDS, value_parser = RangedU64ValueParser::<usize>::new().range(1..=1000))]
    max_rounds: usize,
    /// Take no kernel profile of a config that is worse
    #[arg(long)]
    no_profile: bool,
    #[command(flatten)]
    experiment: Experiment,
}

type Words = Vec<String>;

pub async fn run(args: Args) -> Result<Exit> {
    let (mut plan, lead) = args.experiment.plan()?;
    plan.profile &= !args.no_profile;
    let source = args.experiment.source.as_deref();
    let names = match (&lead, [args.base, args.head]) {
        (Some(lead), given) => lead.revisions(given, &plan)?.map(Some),
        (None, [None, None]) if source.is_some() => ["HEAD"; 2].map(|name| Some(name.into())),
        (None, given) => given,
    };
    let mut revisions = Revisions::new(&plan, source)?;
    let [base, head] = sides(&mut revisions, names).await?;
    if base == Revision::Suite || head == Revision::Suite {
        plan.check_builds()?;
    }
    let [good_image, bad_image] =
        lead.filter(|_| head.is_commit()).map(|lead| lead.images(&plan)).unwrap_or_default();
    let arm = |name: &str, revision, image, args: Vec<Words>, env: Vec<_>| Arm {
        name: name.into(),
        revision,
        image,
        args: args.concat(),
        env: env.into_iter().collect(),
    };
    let arms = [
        arm("base", base, args.base_image.or(good_image), args.base_arg, args.base_env),
        arm("head", head, args.head_image.or(bad_image), args.head_arg, args.head_env),
    ];
    if arms[0] == (Arm { name: arms[0].name.clone(), ..arms[1].clone() }) {
        note("Both sides are the same engine, so this measures only noise");
    }

    let mut lab =
        Lab::new(&plan, revisions, &args.experiment.out.out, args.budget, experiment::show);
    let result = ab(&mut lab, &arms, args.max_rounds, experiment::new_run(&plan)).await?;
    let exit = match result.answer {
        Answer::Worse => Exit::Regression,
        Answer::Better | Answer::Same => Exit::Fine,
        Answer::CannotTell => Exit::Undelivered,
    };
    let document = report::experiment::ab(&result, result.run.info.url.as_deref());
    args.experiment.deliver(exit, &result, document, &result.run)
}

async fn sides(
    revisions: &mut Revisions,
    [base, head]: [Option<String>; 2],
) -> Result<[Revision; 2]> {
    let base = match base {
        Some(name) => revisions.find(&name).await?,
        None => Revision::Suite,
    };
    let name = head.as_deref().or(base.is_commit().then_some("HEAD"));
    let head = match name {
        Some(name) => revisions.find(name).await?,
        None => Revision::Suite,
    };
    if head.is_commit() && base == Revision::Suite {
        bail!("--head is a commit, so name one to compare it with: --base {head}~1");
    } else if name == Some("HEAD") && revisions.has_uncommitted_changes().await {
        note(format_args!("Measuring commit {head}, without the changes that are not committed"));
    }
    Ok([base, head])
}

fn words(text: &str) -> Result<Words> {
    Ok(shell_words::split(text)?)
}

fn variable(text: &str) -> Result<(String, String)> {
    let parts = text.split_once('=').filter(|(name, _)| !name.is_empty());
    parts.map(|(name, value)| (name.into(), value.into())).context("write it as NAME=VALUE")
}
