//! `perfhound dashboard`.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::output::Output;
use super::report::server_url;
use super::shared::StoreArg;
use super::{Exit, history};
use crate::github::Repo;
use crate::model::Failure;
use crate::report::figures::count;
use crate::report::github::Links;
use crate::report::site::{self, Dashboard};
use crate::report::{Document, Line, kernels};
use crate::stats::Incident;
use crate::store::Store;

/// Write a static site of the store's history
///
/// It opens from disk or from GitHub Pages, and loads nothing from outside.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  perfhound dashboard --out site --repo ROCm/ATOM")]
pub struct Args {
    #[command(flatten)]
    store: StoreArg,
    /// The folder for the site
    #[arg(long, value_name = "DIR", default_value = "perfhound-out/dashboard")]
    out: PathBuf,
    /// The repository whose commits were measured, to link to them
    #[arg(long, value_name = "OWNER/NAME")]
    repo: Option<Repo>,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args) -> Result<Exit> {
    let store = Store::open(&args.store.path)?;
    let (runs, ledger) = (store.runs()?, store.ledger()?);
    let replay = Dashboard::replay(&runs, &ledger);
    let server = server_url();
    let links = args.repo.map(|repo| Links::new(&server, repo));
    let dashboard =
        Dashboard::new(&replay, &ledger, &server, links).with_context(|| history::empty(&store))?;
    let kernels = |incident: &Incident| {
        let (base, head) = history::profiles(&runs, incident)?;
        Some(kernels::summary(&base, &head, incident.first_bad.url.as_deref()))
    };

    let unwritable = |path: &Path| Failure::new(format!("cannot write `{}`", path.display()));
    fs::create_dir_all(&args.out).with_context(|| unwritable(&args.out))?;
    site::MAIN_PAGES.iter().try_for_each(|name| ensure_replaceable(&args.out.join(name)))?;
    let pages = dashboard.write(kernels, |page| {
        let path = args.out.join(page.name);
        fs::write(&path, page.html).with_context(|| unwritable(&path))
    })?;

    let index = args.out.join(site::MAIN_PAGES[0]).display().to_string();
    args.output.print(&json!({ "index": index, "pages": pages, "runs": runs.len() }), || {
        let wrote =
            format!("Wrote {} from {}. Open ", count(pages, "page"), count(runs.len(), "run"));
        Document::default().paragraph(Line::from(wrote).code(&index)).clone()
    })?;
    Ok(Exit::Fine)
}

/// A folder may hold a site of the user's own, whose pages have the same common names.
fn ensure_replaceable(path: &Path) -> Result<()> {
    let page = match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        page => page.with_context(|| format!("cannot read `{}`", path.display()))?,
    };
    ensure!(
        page.is_empty() || page.starts_with(site::SIGNATURE.as_bytes()),
        "`{}` was not written by perfhound and is left alone; give --out another folder",
        path.display()
    );
    Ok(())
}
