//! `perfhound data`.

use anyhow::{Context, Result};

use super::Exit;
use super::identity::variable;
use super::output::note;
use super::report::{data_branch, server_url};
use super::shared::StoreArg;
use crate::github::DataBranch;
use crate::report::figures::count;
use crate::report::github::USUAL_DATA_BRANCH;
use crate::store::Store;

/// Keep the store on a branch of its own, where CI jobs and people share it
///
/// The folder remembers its branch and remote. The branch only gains files, so pushes from several
/// places at once do not conflict. GITHUB_TOKEN is used for GitHub, if it is set.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  perfhound import history.csv && perfhound data push")]
pub struct Args {
    direction: Direction,
    #[command(flatten)]
    store: StoreArg,
    /// The data branch [default: perfhound-data]
    #[arg(long)]
    branch: Option<String>,
    /// The repository's git address [default: the workflow's repository, or `origin`]
    #[arg(long, value_name = "URL")]
    remote: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Direction {
    /// Fetch the branch's files, and keep the ones that are new here
    Pull,
    /// Pull, then add the files that are new here to the branch
    Push,
}

pub async fn run(args: Args) -> Result<Exit> {
    let store = match args.direction {
        Direction::Pull => Store::at(&args.store.path),
        Direction::Push => Store::open(&args.store.path)?,
    };
    let folder = store.path().display();
    if data_branch(&store).await?.is_none() {
        let branch = args.branch.as_deref().unwrap_or(USUAL_DATA_BRANCH);
        DataBranch::attach(store.path(), &remote(args.remote.clone()).await?, branch).await?;
    }
    let mut branch = data_branch(&store).await?.context("the store lost its data branch")?;
    branch.point_at(args.remote.as_deref(), args.branch.as_deref()).await?;
    let name = branch.name();
    note(match args.direction {
        Direction::Pull => match branch.pull().await? {
            Some(_) => format!("Fetched `{name}` into `{folder}`."),
            None => format!("There is no branch `{name}` yet; the first push starts it."),
        },
        Direction::Push => {
            format!("`{name}` gained {}.", count(branch.push("Add results").await?, "file"))
        }
    });
    Ok(Exit::Fine)
}

async fn remote(given: Option<String>) -> Result<String> {
    match (given, variable("GITHUB_REPOSITORY")) {
        (Some(remote), _) => Ok(remote),
        (None, Some(repo)) => Ok(format!("{}/{repo}.git", server_url().trim_end_matches('/'))),
        (None, None) => DataBranch::origin().await,
    }
}
