//! `perfhound replay`.

use anyhow::{Result, ensure};

use super::output::Output;
use super::shared::StoreArg;
use super::{Exit, history};
use crate::report::listings;
use crate::store::Store;

/// Judge every stored run in order, each from its past alone
#[derive(clap::Args)]
#[command(after_help = "Example:\n  perfhound replay --format json > replay.json")]
pub struct Args {
    #[command(flatten)]
    store: StoreArg,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args) -> Result<Exit> {
    let store = Store::open(&args.store.path)?;
    let replay = history::replay(&store)?;
    ensure!(!replay.runs.is_empty(), history::empty(&store));
    args.output.print(&replay, || listings::replay(&replay))?;
    Ok(Exit::Fine)
}
