//! `perfhound replay`.

use std::cell::RefCell;

use anyhow::{Result, ensure};
use serde::{Serialize, Serializer};

use super::output::Output;
use super::shared::StoreArg;
use super::{Exit, history};
use crate::model::Run;
use crate::report::listings;
use crate::stats::Judge;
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

/// Each run is judged as it is written out, so that years of verdicts are never held at once.
#[derive(Serialize)]
struct Json<'a> {
    #[serde(serialize_with = "judged_runs")]
    runs: (&'a [Run], &'a RefCell<Judge>),
    #[serde(serialize_with = "incidents")]
    incidents: &'a RefCell<Judge>,
}

pub fn run(args: Args) -> Result<Exit> {
    let store = Store::open(&args.store.path)?;
    let (runs, judge) = (store.runs()?, RefCell::new(Judge::new(&store.ledger()?)));
    ensure!(!runs.is_empty(), history::empty(&store));
    args.output.print(&Json { runs: (&runs, &judge), incidents: &judge }, || {
        let mut judge = judge.borrow_mut();
        let rows = runs.iter().map(|run| listings::replayed(&judge.observe(run))).collect();
        listings::replay(rows, &judge.incidents())
    })?;
    Ok(Exit::Fine)
}

fn judged_runs<S: Serializer>(
    (runs, judge): &(&[Run], &RefCell<Judge>),
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(runs.iter().map(|run| judge.borrow_mut().observe(run)))
}

fn incidents<S: Serializer>(judge: &RefCell<Judge>, serializer: S) -> Result<S::Ok, S::Error> {
    judge.borrow().incidents().serialize(serializer)
}
