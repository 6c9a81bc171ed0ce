//! `perfhound report`.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use chrono::Utc;

use super::identity::variable;
use super::output::{Output, note};
use super::shared::StoreArg;
use super::{Exit, history};
use crate::github::issues::{History, Report, Reporter};
use crate::github::{Access, DataBranch, GitHub, Repo};
use crate::report::github::Links;
use crate::store::Store;

/// Bring GitHub's issues in line with the store's incidents
///
/// Each incident has one issue: opened once it is confirmed, edited as runs come in, closed when it
/// recovers or is accepted, and reopened if it comes back. Only what differs is written, so this
/// can be repeated at will. The token is read from GITHUB_TOKEN. A store that is on a data branch
/// (see `perfhound data`) is pushed first, and its issues have plots.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  perfhound report --repo OWNER/NAME --dry-run")]
pub struct Args {
    /// Show what would be written. Without a token, shows every open incident as a new issue
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    store: StoreArg,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    github: GitHubArgs,
}

#[derive(clap::Args)]
pub struct GitHubArgs {
    /// The repository
    #[arg(long, env = "GITHUB_REPOSITORY", value_name = "OWNER/NAME")]
    repo: Option<Repo>,
    /// The login that a GitHub App's token writes as, such as 'NAME[bot]'
    #[arg(long, env = "PERFHOUND_AUTHOR", value_name = "LOGIN")]
    author: Option<String>,
    /// The time between writes to GitHub, which back-offs are multiples of
    #[arg(long, env = "PERFHOUND_PAUSE", value_name = "TIME", default_value = "1s")]
    #[arg(value_parser = humantime::parse_duration)]
    pause: Duration,
}

pub async fn run(args: Args) -> Result<Exit> {
    let store = Store::open(&args.store.path)?;
    let branch = data_branch(&store).await?;
    let report = if args.dry_run {
        let github = token().map(|_| args.github.connect()).transpose()?;
        let preview = async |reporter: Reporter<'_>| reporter.preview(github.as_ref()).await;
        args.github.with_reporter(&store, branch.as_ref(), preview).await?
    } else {
        let github = args.github.connect()?;
        // The branch may hold an acceptance that is not here. And an issue about a run that is not
        // there would be opened anew, for another commit, by the next job.
        if let Some(branch) = &branch {
            let unsure = "no issue is written while the store and its data branch may differ";
            branch.push("Add results").await.context(unsure)?;
        }
        let sync = async |reporter: Reporter<'_>| {
            store.append(&reporter.history.judge.unrecorded(Utc::now()))?;
            reporter.sync(&github, None).await
        };
        args.github.with_reporter(&store, branch.as_ref(), sync).await?
    };
    args.output.print(&report, || report.document(args.dry_run))?;
    Ok(complain(&report))
}

/// Prints what a report could not do.
pub fn complain(report: &Report) -> Exit {
    report.warnings.iter().for_each(|warning| note(format_args!("warning: {warning}")));
    report.errors.iter().for_each(|error| note(format_args!("error: {error}")));
    if report.errors.is_empty() { Exit::Fine } else { Exit::Undelivered }
}

impl GitHubArgs {
    pub fn connect(&self) -> Result<GitHub> {
        GitHub::new(Access {
            repo: self.repo()?.clone(),
            api_url: variable("GITHUB_API_URL").unwrap_or("https://api.github.com".into()),
            token: token().context("set GITHUB_TOKEN to a token that may write issues")?,
            author: self.author.clone(),
            pause: self.pause,
        })
    }

    pub fn links(&self) -> Result<Links> {
        Ok(Links::new(&server_url(), self.repo()?))
    }

    fn repo(&self) -> Result<&Repo> {
        self.repo.as_ref().context("name the repository with --repo OWNER/NAME")
    }

    pub async fn with_reporter(
        &self,
        store: &Store,
        branch: Option<&DataBranch>,
        work: impl AsyncFnOnce(Reporter<'_>) -> Result<Report>,
    ) -> Result<Report> {
        let runs = store.runs()?;
        ensure!(!runs.is_empty(), history::empty(store));
        work(Reporter {
            store,
            history: &History::of(&runs, &store.ledger()?),
            profiles: &|incident| history::profiles(&runs, incident),
            branch,
            repo: self.repo()?,
            links: &self.links()?,
        })
        .await
    }
}

/// `None` for a store that is not on one.
pub async fn data_branch(store: &Store) -> Result<Option<DataBranch>> {
    let branch = DataBranch::of(store.path()).await?;
    Ok(branch.map(|branch| branch.signed_in(&server_url(), token().as_deref())))
}

/// GitHub Enterprise Server has its API below its pages.
pub fn server_url() -> String {
    let enterprise = || {
        Some(variable("GITHUB_API_URL")?.trim_end_matches('/').strip_suffix("/api/v3")?.to_owned())
    };
    variable("GITHUB_SERVER_URL").or_else(enterprise).unwrap_or("https://github.com".into())
}

fn token() -> Option<String> {
    variable("GITHUB_TOKEN")
}
