//! The dashboard, and single-page HTML reports from the same parts.

mod dashboard;
mod incidents;
mod map;
mod model;
mod noise;
mod overview;
mod sheet;

use itertools::Itertools;
use maud::html;

pub use dashboard::{Dashboard, MAIN_PAGES, Page};
pub use sheet::SIGNATURE;

use super::Document;
use super::judged::worst_first;
use super::plots::series::by_sweep;
use super::plots::{curves, history, tracks};
use crate::stats::JudgedRun;
use sheet::Sheet;

/// A single page has room for this many charts of each kind, the worst first.
const MOST_CHARTS: usize = 12;

/// One self-contained page: the document, then plots of `run` and of its `past`.
pub fn page(title: &str, document: &Document, run: &JudgedRun, past: &[JudgedRun]) -> String {
    let since = run.info.timestamp - dashboard::RECENT;
    let recent =
        past.iter().filter(|it| it.info.testbed == run.info.testbed && it.info.timestamp >= since);
    let sweeps = tracks::sweeps(recent.chain([run]));
    let configs = worst_first(&run.configs);
    let histories = configs.iter().filter_map(|judged| {
        let (_, track) = tracks::find(&sweeps, &run.info.testbed, &judged.config)?;
        let (metric, _) = judged.telling().filter(|_| track.results.len() > 1)?;
        let period = track.results[0].run.timestamp..=run.info.timestamp;
        Some(history::history(judged.config.to_string(), &track.results, metric, &period))
    });
    let speeds = by_sweep(configs.clone()).flat_map(|(sweep, configs)| {
        let charts = curves::speeds(configs);
        charts.into_iter().update(move |chart| chart.title = format!("{sweep} {}", chart.title))
    });

    let mut sheet = Sheet::new(None);
    let changes = curves::changes(&run.configs).into_iter().take(MOST_CHARTS);
    let body = html! {
        h1 { (title) }
        (document)
        (sheet.section("Change", curves::KEY, changes))
        (sheet.section("History", history::KEY, histories.take(MOST_CHARTS)))
        (sheet.section("Speed", "", speeds.take(MOST_CHARTS)))
    };
    sheet.finish(title, html! {}, body)
}
