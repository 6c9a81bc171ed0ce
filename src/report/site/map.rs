//! The map of models and configs, coloured by verdict and change.

use std::collections::BTreeMap;

use itertools::Itertools;
use maud::{Markup, html};

use super::dashboard::Dashboard;
use super::model;
use crate::model::dimension::{CONCURRENCY, DEPTH};
use crate::report::Line;
use crate::report::figures::{change, count, time};
use crate::report::judged::loss_pct;
use crate::report::plots::series::{Curves, Series};
use crate::report::plots::tracks::{Judged, Sweep};
use crate::stats::Verdict;

/// A change of this many percent or more is filled in solid.
const SEVERE_PCT: f64 = 15.0;
/// A change of this many percent tints a cell that is `ok`.
const TINTED_PCT: f64 = 5.0;

pub fn of(dashboard: &Dashboard) -> Markup {
    // Configs come and go, and imported history never retires one. What went quietly is folded away.
    let has_lapsed =
        |result: &Judged| dashboard.is_stale(result) && result.judged.verdict > Verdict::Missing;
    let lapsed = dashboard.sweeps.iter().flat_map(Sweep::current).filter(has_lapsed).count();
    let retired = dashboard.sweeps.iter().filter(|sweep| sweep.current().next().is_none());
    let retired =
        retired.map(|it| Line::default().link(dashboard.name_of(it), model::page_name(it)));
    let retired = Line::joined(retired, ", ");
    html! {
        p.key {
            @for verdict in [Verdict::Regressed, Verdict::Suspect, Verdict::Improved, Verdict::Failed, Verdict::Missing] {
                span class={ "tone " (verdict) } { (sign(verdict)) " " (verdict) } " "
            }
            "A cell is a config's newest change against its baseline. A dashed one is over a week old."
        }
        (rows(dashboard, |result| !has_lapsed(result)))
        @if lapsed > 0 {
            details data-group {
                summary { (count(lapsed, "more config")) ", not measured for over a week" }
                (rows(dashboard, has_lapsed))
            }
        }
        @if !retired.0.is_empty() { p.key { "Retired: " (retired) } }
    }
}

fn rows<'a>(dashboard: &Dashboard<'a>, keep: impl Fn(&Judged) -> bool) -> Markup {
    let curves = |sweep: &Sweep<'a>| Curves::of(sweep.current().filter(&keep).map(|it| it.judged));
    let rows = worst_first(dashboard).into_iter().map(|sweep| (sweep, curves(sweep)));
    let rows = rows.filter(|(_, curves)| !curves.series.is_empty()).collect_vec();
    // A model keeps a place for each concurrency that most have of a shape, so that columns line up.
    let serving = rows.iter().map(|(_, curves)| curves).filter(|it| it.along == Some(CONCURRENCY));
    let places = serving.flat_map(|curves| {
        curves.series.iter().flat_map(move |series| {
            series.configs.iter().map(move |it| (&series.name, curves.position(it)))
        })
    });
    let common = places.counts().into_iter().filter(|(_, models)| 2 * models >= rows.len());
    let columns = common.map(|(place, _)| place).into_group_map();
    html! {
        .map.card data-group {
            @for (sweep, curves) in &rows {
                @let name = dashboard.name_of(sweep);
                .row data-group data-scope=(name) {
                    a.name href=(model::page_name(sweep)) { (name) }
                    div {
                        @for series in &curves.series {
                            (strip(dashboard, sweep, curves, series, columns.get(&series.name)))
                        }
                    }
                }
            }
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
    columns: Option<&Vec<Option<i64>>>,
) -> Markup {
    let cells = BTreeMap::from_iter(series.configs.iter().map(|it| (curves.position(it), *it)));
    let places = columns.into_iter().flatten().chain(cells.keys()).sorted().dedup();
    let along = curves
        .along
        .map(|name| if [CONCURRENCY, DEPTH].contains(&name) { &name[..1] } else { name });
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

fn cell(dashboard: &Dashboard, sweep: &Sweep, result: Judged, label: Option<String>) -> Markup {
    let Judged { run, judged } = result;
    let verdict = judged.verdict;
    let loss = loss_pct(judged).unwrap_or(0.0);
    let title =
        format!("{}: {verdict}, {}\n{}", judged.config, time(run.timestamp), judged.explanation());
    let other_metric = judged.tripped.filter(|metric| Some(metric) != sweep.metrics.first());
    html! {
        a.cell.(verdict).severe[loss.abs() >= SEVERE_PCT].lower[loss >= TINTED_PCT].higher[loss <= -TINTED_PCT].stale[dashboard.is_stale(&result)]
            href=(model::address_of(sweep, judged)) title=(title) data-name={ (judged.config) " " (verdict) } {
            small { (label.unwrap_or_default()) }
            @if !matches!(verdict, Verdict::Ok | Verdict::New) { i { (sign(verdict)) } }
            @match judged.telling().and_then(|(_, figures)| figures.change_pct) {
                Some(pct) if pct.abs() >= 9.95 => (format!("{pct:+.0}%")),
                Some(pct) => (change(pct)),
                None => (verdict),
            }
            @if let Some(metric) = other_metric { small { (metric) } }
        }
    }
}
