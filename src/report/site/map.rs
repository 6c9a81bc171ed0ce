//! The map of models and configs, coloured by verdict and change.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use maud::{Markup, html};

use super::dashboard::Dashboard;
use super::model;
use crate::model::dimension::CONCURRENCY;
use crate::report::figures::{change, time};
use crate::report::judged::loss_pct;
use crate::report::plots::series::{Curves, Series};
use crate::report::plots::tracks::{Judged, STALE_AFTER, Sweep};
use crate::stats::Verdict;

/// A change of this many percent or more is filled in solid.
const SEVERE_PCT: f64 = 15.0;

pub fn of(dashboard: &Dashboard) -> Markup {
    let rows = worst_first(dashboard)
        .into_iter()
        .map(|sweep| (sweep, Curves::of(sweep.current().map(|it| it.judged))));
    let (retired, rows): (Vec<_>, Vec<_>) = rows.partition(|(_, curves)| curves.series.is_empty());
    // Every model gets a place for each concurrency of a shape, so that the columns line up.
    let mut columns: BTreeMap<&str, BTreeSet<Option<i64>>> = BTreeMap::new();
    for (_, curves) in rows.iter().filter(|(_, curves)| curves.along == Some(CONCURRENCY)) {
        for series in &curves.series {
            columns
                .entry(&series.name)
                .or_default()
                .extend(series.configs.iter().map(|it| curves.position(it)));
        }
    }
    html! {
        p.key {
            @for verdict in [Verdict::Regressed, Verdict::Suspect, Verdict::Improved, Verdict::Failed, Verdict::Missing] {
                span class={ "tone " (verdict) } { (sign(verdict)) " " (verdict) } " "
            }
            "Each cell is a config's newest change against its baseline. A dashed one is over a week old."
        }
        .map.card data-group {
            @for (sweep, curves) in &rows {
                @let (name, href) = (dashboard.name_of(sweep), model::page_name(sweep));
                .row data-group data-scope=(name) {
                    a.name href=(href) { (name) }
                    div {
                        @for series in &curves.series {
                            (strip(dashboard, sweep, curves, series, columns.get(&*series.name)))
                        }
                    }
                }
            }
        }
        @if !retired.is_empty() {
            p.key { "Retired: " @for (sweep, _) in retired { a href=(model::page_name(sweep)) { (dashboard.name_of(sweep)) } " " } }
        }
    }
}

/// By their worst current verdict, as far as that needs attention, and then by name.
pub fn worst_first<'d, 'a>(dashboard: &'d Dashboard<'a>) -> Vec<&'d Sweep<'a>> {
    let worst =
        |sweep: &&Sweep| sweep.current().map(|it| it.judged.verdict.min(Verdict::Improved)).min();
    dashboard
        .sweeps
        .iter()
        .sorted_by_cached_key(|sweep| worst(sweep).unwrap_or(Verdict::Ok))
        .collect()
}

/// The same signs as in plots, so that colour is never the only signal.
pub fn sign(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Regressed => "▼",
        Verdict::Failed => "✕",
        Verdict::Missing => "∅",
        Verdict::Suspect => "○",
        Verdict::Improved => "▲",
        Verdict::New => "•",
        Verdict::Ok => "✓",
    }
}

fn strip(
    dashboard: &Dashboard,
    sweep: &Sweep,
    curves: &Curves,
    series: &Series,
    columns: Option<&BTreeSet<Option<i64>>>,
) -> Markup {
    let cells = BTreeMap::from_iter(series.configs.iter().map(|it| (curves.position(it), *it)));
    let places = columns.into_iter().flatten().chain(cells.keys()).sorted().dedup();
    let along = curves.along.map(|name| if name == CONCURRENCY { "c" } else { name });
    html! {
        .strip data-group {
            small { (series.name) }
            div {
                @for place in places {
                    @if let Some(track) = cells.get(place).and_then(|judged| sweep.track(&judged.config)) {
                        @let label = along.zip(*place).map(|(name, value)| format!("{name}={value}"));
                        (cell(dashboard, sweep, track.newest(), label))
                    } @else {
                        span.cell.gap {}
                    }
                }
            }
        }
    }
}

fn cell(
    dashboard: &Dashboard,
    sweep: &Sweep,
    Judged { run, judged }: Judged,
    label: Option<String>,
) -> Markup {
    let verdict = judged.verdict;
    let pct = judged.telling().and_then(|(_, figures)| figures.change_pct);
    let classes = [
        (loss_pct(judged).is_some_and(|loss| loss.abs() >= SEVERE_PCT), " severe"),
        (dashboard.newest.timestamp - run.timestamp > STALE_AFTER, " stale"),
    ];
    let classes = classes.iter().filter(|(applies, _)| *applies).map(|(_, class)| class).join("");
    let title =
        format!("{}: {verdict}, {}\n{}", judged.config, time(run.timestamp), judged.explanation());
    html! {
        a class={ "cell " (verdict) (classes) } href=(model::address_of(sweep, judged)) title=(title)
            data-name={ (judged.config) " " (verdict) } {
            small { (label.unwrap_or_default()) }
            @if !matches!(verdict, Verdict::Ok | Verdict::New) { i { (sign(verdict)) } }
            @match pct { Some(pct) => (change(pct)), None => (verdict) }
        }
    }
}
