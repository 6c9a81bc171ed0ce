//! The pages of one model: its curves now, and the history of each metric.

use std::collections::BTreeSet;

use itertools::Itertools;
use maud::{Markup, html};

use super::dashboard::{Dashboard, Page, RECENT, slug};
use super::incidents;
use super::sheet::{self, Sheet};
use crate::model::{Config, Metric, Role};
use crate::report::figures::heading;
use crate::report::judged::{self, Dimensions, Recent};
use crate::report::plots::tracks::Sweep;
use crate::report::plots::{Chart, curves, history};
use crate::stats::JudgedConfig;

/// One page of a model. Each holds one metric, so that none grows too large for a browser.
#[derive(Clone, Copy, PartialEq)]
struct View {
    /// `None` for the first page, which has the headline metric.
    metric: Option<Metric>,
    whole_history: bool,
}

const FIRST: View = View { metric: None, whole_history: false };

pub fn pages(dashboard: &Dashboard, sweep: &Sweep) -> impl Iterator<Item = Page> {
    let metrics = metrics(sweep);
    let is_long = Dashboard::period_of(sweep, None) != Dashboard::period_of(sweep, Some(RECENT));
    let spans = [false].into_iter().chain(is_long.then_some(true));
    let views = [None]
        .into_iter()
        .chain(metrics.iter().skip(1).copied().map(Some))
        .cartesian_product(spans);
    let views = views.map(|(metric, whole_history)| View { metric, whole_history }).collect_vec();
    views.into_iter().map(move |view| {
        let name = dashboard.name_of(sweep);
        dashboard.page(&view.page_name(sweep), &name, |sheet| {
            html! {
                h1 { (name) }
                p { "Newest results of " (judged::tally(sweep.current().map(|it| it.judged))) "." }
                (sheet.section("Now against the baseline", "", now(sweep)))
                @if let Some(metric) = view.metric.or(metrics.first().copied()) {
                    h2 #history { "History" }
                    (tabs(sweep, view, &metrics, is_long))
                    (histories(dashboard, sheet, sweep, metric, view.whole_history))
                }
                (details(dashboard, sweep))
            }
        })
    })
}

pub fn page_name(sweep: &Sweep) -> String {
    FIRST.page_name(sweep)
}

/// Leads to the history of the metric that tells most about this config.
pub fn address_of(sweep: &Sweep, judged: &JudgedConfig) -> String {
    let headline = sweep.metrics.first().copied();
    let view = View { metric: judged.tripped.filter(|it| Some(*it) != headline), ..FIRST };
    format!("{}#{}", view.page_name(sweep), anchor(&judged.config))
}

impl View {
    fn page_name(self, sweep: &Sweep) -> String {
        let model = slug(&sweep.config.to_string(), &(sweep.testbed, &sweep.config));
        let metric = self.metric.map(|metric| format!(".{}", metric.name())).unwrap_or_default();
        format!("model-{model}{metric}{}.html", if self.whole_history { ".all" } else { "" })
    }
}

fn anchor(config: &Config) -> String {
    slug("config", config)
}

/// Those that are judged, and two that people ask for.
pub fn always_has_history(metric: Metric) -> bool {
    metric.role() != Role::Context
        || [Metric::TotalThroughput, Metric::AcceptLength].contains(&metric)
}

fn metrics(sweep: &Sweep) -> Vec<Metric> {
    let newest = sweep.tracks.iter().map(|track| track.newest().judged);
    let gated =
        newest.flat_map(|it| it.gates.iter().map(|gate| gate.gate.metric).chain(it.tripped));
    let gated = BTreeSet::from_iter(gated);
    let all = sweep.metrics.iter().copied().enumerate();
    let shown =
        all.filter(|(index, it)| *index == 0 || always_has_history(*it) || gated.contains(it));
    shown
        .map(|(_, metric)| metric)
        .chain(sweep.current().filter_map(|it| it.judged.tripped))
        .unique()
        .collect()
}

fn now(sweep: &Sweep) -> Vec<Chart<'static>> {
    let current = || sweep.current().map(|result| result.judged);
    curves::changes(current()).into_iter().chain(curves::speeds(current())).collect()
}

fn tabs(sweep: &Sweep, current: View, metrics: &[Metric], is_long: bool) -> Markup {
    let tab = |view: View, text: &str| {
        let href = format!("{}#history", view.page_name(sweep));
        html! { a href=(href) aria-current=[(view == current).then_some("page")] { (text) } }
    };
    html! {
        nav.tabs {
            @for (index, metric) in metrics.iter().enumerate() {
                (tab(View { metric: (index > 0).then_some(*metric), ..current }, &heading(metric.label(), "")))
            }
        }
        @if is_long {
            nav.tabs {
                (tab(View { whole_history: false, ..current }, &format!("{} days", RECENT.num_days())))
                (tab(View { whole_history: true, ..current }, "All history"))
            }
        }
    }
}

fn histories(
    dashboard: &Dashboard,
    sheet: &mut Sheet,
    sweep: &Sweep,
    metric: Metric,
    whole: bool,
) -> Markup {
    let period = Dashboard::period_of(sweep, (!whole).then_some(RECENT));
    let configs = sweep.tracks.iter().map(|track| track.config);
    let dimensions = Dimensions::of(configs);
    html! {
        (sheet::filter(&dimensions.label_within_sweep(sweep.tracks[0].config), html! {}))
        p.key {
            (history::KEY) " Shaded: an incident. Upright lines and ticks: the environment changed."
        }
        .figures {
            @for track in sweep.tracks.iter().filter(|track| !track.during(&period).is_empty()) {
                @let retired = if track.is_retired { " (retired)" } else { "" };
                @let title = dimensions.label_within_sweep(track.config) + retired;
                @let mut chart = history::history(title, track.during(&period), metric, &period);
                @let () = dashboard.mark_acceptances(&mut chart, track);
                div id=(anchor(track.config)) data-group { (sheet.figure(&chart, None)) }
            }
        }
    }
}

fn details(dashboard: &Dashboard, sweep: &Sweep) -> Markup {
    let touching = dashboard.replay.incidents.iter().rev().filter(|incident| {
        incident.first_bad.testbed == sweep.testbed
            && incident.configs.iter().any(|member| sweep.track(&member.judged.config).is_some())
    });
    let touching = touching.collect_vec();
    let current = || sweep.current().map(|result| result.judged);
    html! {
        @if current().next().is_some() {
            h2 { "Newest results" }
            (judged::table(current(), &Recent::default()))
            (judged::explanations(current()))
            (judged::failures(current()))
            (judged::gates(current()))
        }
        @if !touching.is_empty() {
            h2 { "Incidents" }
            (incidents::table(dashboard, &touching))
        }
    }
}
