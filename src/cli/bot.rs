//! `perfhound bot`.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::identity::{job_url, variable};
use super::output::{self, Format, Output, note};
use super::report::{GitHubArgs, complain, data_branch};
use super::shared::StoreArg;
use super::{Exit, history};
use crate::formats::suites;
use crate::github::bot::{Bot, Catalog, CommentEvent, Finding, Job, Order, Rerun};
use crate::github::issues::{self, Reporter};
use crate::model::Failure;
use crate::report::github::replies;
use crate::report::{Block, Document};
use crate::store::Store;
use crate::suite::{Machines, read_text};

/// Handle a `/perf` comment on a pull request or issue
///
/// This and its subcommands are steps of the workflows that `perfhound init` writes. It reads the
/// event in GITHUB_EVENT_PATH and answers it. For `/perf run` it prints the job to measure, and
/// makes that the step's output `job`.
#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
#[command(after_help = "Example:\n  perfhound bot --suite perf/suite.yaml")]
pub struct Args {
    #[command(subcommand)]
    step: Option<Step>,
    /// The suite, against which a filter is checked and which names the runner
    #[arg(long, value_name = "FILE")]
    suite: Option<PathBuf>,
    #[command(flatten)]
    store: StoreArg,
    #[command(flatten)]
    github: GitHubArgs,
}

#[derive(clap::Subcommand)]
enum Step {
    Rerun(RerunArgs),
    Answer(AnswerArgs),
}

/// Turn a request for a manual rerun into a job to measure
///
/// An empty value, as a workflow's form gives, counts as none.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  perfhound bot rerun --suite perf/suite.yaml --issue 12 --bisect"
)]
struct RerunArgs {
    /// The suite, against which a filter is checked and which names the runner
    #[arg(long, value_name = "FILE")]
    suite: PathBuf,
    /// The suspect commit [default: the incident's first bad one]
    #[arg(long, value_name = "REV")]
    commit: Option<String>,
    /// The commit to compare with [default: the incident's last good one, or the suspect's parent]
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// Only these of the incident's configs, or of the suite's
    #[arg(long, value_name = "FILTER")]
    only: Option<String>,
    /// The issue to answer on
    #[arg(long, value_name = "NUMBER")]
    issue: Option<String>,
    /// Search for the first slow commit
    #[arg(long, num_args = 0..=1, default_missing_value = "true", require_equals = true)]
    bisect: Option<bool>,
    #[command(flatten)]
    store: StoreArg,
    #[command(flatten)]
    github: GitHubArgs,
}

/// Post what a job found where it was asked for, and print it as Markdown
#[derive(clap::Args)]
#[command(after_help = "Example:\n  perfhound bot answer --job \"$JOB\" results")]
struct AnswerArgs {
    /// The --out of `ab` or `bisect`. Nothing in it is trusted, and it may be absent
    results: PathBuf,
    /// The job, as `bot` or `bot rerun` printed it
    #[arg(long, value_name = "JSON")]
    job: String,
    #[command(flatten)]
    store: StoreArg,
    #[command(flatten)]
    github: GitHubArgs,
}

pub async fn run(args: Args) -> Result<Exit> {
    let run = job_url();
    let run = run.as_deref();
    match &args.step {
        None => args.handle(&Bot { github: &args.github.connect()?, run }).await,
        Some(Step::Rerun(args)) => args.plan(&Bot { github: &args.github.connect()?, run }).await,
        Some(Step::Answer(args)) => args.post(&Bot { github: &args.github.connect()?, run }).await,
    }
}

impl Args {
    async fn handle(&self, bot: &Bot<'_>) -> Result<Exit> {
        let path = variable("GITHUB_EVENT_PATH");
        let path = path.context("GITHUB_EVENT_PATH is not set; `bot` is a step of a workflow")?;
        let event: CommentEvent = serde_json::from_str(&read_text(Path::new(&path), 32)?)
            .with_context(|| format!("`{path}` is not an `issue_comment` event"))?;
        match bot.authorise(&event).await? {
            None => Ok(Exit::Fine),
            Some(Order::Accept { reason }) => self.accept(bot, &event, reason).await,
            Some(Order::Measure { head, only }) => {
                let catalog = self.suite.as_deref().map(catalog).transpose();
                bot.start(&event, head, only, catalog).await?.map_or(Ok(Exit::Fine), hand_on)
            }
        }
    }

    async fn accept(&self, bot: &Bot<'_>, event: &CommentEvent, reason: &str) -> Result<Exit> {
        let store = Store::open(&self.store.path)?;
        let branch = data_branch(&store).await?;
        let Some(id) = issues::incident_of(bot.github, &store.ledger()?, event.number()).await?
        else {
            return bot.refuse(event, &replies::needs_incident()).await.map(|()| Exit::Fine);
        };
        // An acceptance that stays on this runner is none, so the push comes before any thanks.
        let record = async {
            let incidents = history::record_incidents(&store, &store.runs()?)?;
            let incident = history::find_incident(&incidents, &id)?;
            history::accept(&store, incident, None, event.author(), reason)?;
            if let Some(branch) = &branch {
                branch.push("Accept an incident").await?;
            }
            anyhow::Ok(())
        };
        if let Err(error) = record.await {
            bot.refuse(event, &replies::cannot("accept it", &error)).await?;
            return if error.is::<Failure>() { Err(error) } else { Ok(Exit::Fine) };
        }
        bot.agree(event).await?;
        let sync = async |reporter: Reporter<'_>| reporter.sync(bot.github, Some(&id)).await;
        Ok(complain(&self.github.with_reporter(&store, branch.as_ref(), sync).await?))
    }
}

impl RerunArgs {
    async fn plan(&self, bot: &Bot<'_>) -> Result<Exit> {
        let issue = given(&self.issue).map(|text| {
            let number = text.rsplit(['#', '/']).next().unwrap_or(text).parse();
            number.with_context(|| format!("`{text}` is not an issue's number"))
        });
        let by = variable("GITHUB_ACTOR");
        let asked = Rerun {
            commit: given(&self.commit),
            base: given(&self.base),
            only: given(&self.only),
            issue: issue.transpose()?,
            bisect: self.bisect == Some(true),
            by: by.as_deref(),
        };
        let store = Store::at(&self.store.path);
        let (catalog, ledger) = (catalog(&self.suite)?, store.ledger()?);
        let incidents = history::judge(&store.runs()?, &ledger).incidents();
        hand_on(bot.plan_rerun(&asked, &catalog, &incidents, &ledger).await?)
    }
}

impl AnswerArgs {
    async fn post(&self, bot: &Bot<'_>) -> Result<Exit> {
        let job: Job =
            serde_json::from_str(&self.job).context("--job is not what `bot` printed")?;
        let finding = Finding::read(&job, &self.results);
        let plots = self.publish_plots(&finding).await.unwrap_or_else(|error| {
            note(format_args!("warning: the answer goes without plots: {error:#}"));
            Vec::new()
        });
        let answer = finding.document(&job, plots, bot.run);
        output::write(&crate::report::github::body(&answer))?;
        bot.answer(&job, &finding, &answer).await?;
        ensure!(finding.is_result(), Failure::new("the measuring job left no result"));
        Ok(Exit::Fine)
    }

    async fn publish_plots(&self, finding: &Finding) -> Result<Vec<Block>> {
        let Some(branch) = data_branch(&Store::at(&self.store.path)).await? else {
            return Ok(Vec::new());
        };
        let plots = branch.keep(&finding.pictures()?, &self.github.links()?)?;
        branch.push("Add plots").await?;
        Ok(plots)
    }
}

fn given(value: &Option<String>) -> Option<&str> {
    value.as_deref().map(str::trim).filter(|value| !value.is_empty())
}

fn catalog(suite: &Path) -> Result<Catalog> {
    let plan = suites::read(suite)?.plan_for(Machines::Runners)?;
    let configs = plan.variants.iter().flat_map(|variant| {
        variant.points.iter().map(|point| (point.config.clone(), variant.labels()))
    });
    Ok(Catalog(configs.collect()))
}

fn hand_on(job: Job) -> Result<Exit> {
    if let Some(path) = variable("GITHUB_OUTPUT") {
        // JSON is one line whatever it holds, so a filter cannot add outputs of its own.
        let line = format!("job={}\n", serde_json::to_string(&job)?);
        (OpenOptions::new().append(true).create(true).open(&path))
            .and_then(|mut file| file.write_all(line.as_bytes()))
            .with_context(|| Failure::new(format!("cannot write `{path}`")))?;
    }
    Output { format: Format::Json }.print(&job, Document::default).map(|()| Exit::Fine)
}
