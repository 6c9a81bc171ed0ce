//! The first page: is anything wrong?

use itertools::Itertools;
use maud::{Markup, html};

use super::dashboard::{Dashboard, INCIDENTS, OVERVIEW, Page, RECENT};
use super::sheet::{self, Sheet};
use super::{incidents, map, model};
use crate::model::{Metric, Role};
use crate::report::figures::count;
use crate::report::plots::tracks::Sweep;
use crate::report::plots::{self, history};
use crate::report::{incident, judged};
use crate::stats::{Incident, JudgedConfig, Verdict};

/// These limits keep the page small however much has gone wrong.
const MOST_CARDS: usize = 3;
const MOST_TRENDS: usize = 36;
const MOST_ENDED: usize = 8;

pub fn page(dashboard: &Dashboard) -> Page {
    let (mut open, ended): (Vec<_>, Vec<_>) =
        dashboard.replay.incidents.iter().rev().partition(|incident| incident.state.is_open());
    open.sort_by(|a, b| harm(b).total_cmp(&harm(a)));
    let current =
        dashboard.sweeps.iter().flat_map(Sweep::current).map(|it| it.judged).collect_vec();
    let stale = dashboard
        .sweeps
        .iter()
        .flat_map(Sweep::current)
        .filter(|it| dashboard.is_stale(it))
        .count();
    let (tone, answer) = answer(&open, &current);
    let (carded, listed) = open.split_at(open.len().min(MOST_CARDS));
    dashboard.page(OVERVIEW, &answer, |sheet| {
        html! {
            section class={ "card status " (tone) } {
                h1 { span aria-hidden="true" { (map::sign(tone)) " " } (answer) }
                p {
                    "Newest results of " (judged::tally(current.iter().copied())) "."
                    @if stale > 0 { " Over a week old: " (stale) "." }
                }
                p.key {
                    "Last run " span data-age=(dashboard.newest.timestamp.to_rfc3339()) {} "at "
                    (incident::run_line(dashboard.newest))
                }
            }
            @if !open.is_empty() {
                h2 { "Open incidents" }
                .incidents { @for incident in carded { (card(dashboard, sheet, incident)) } }
                (incidents::table(dashboard, listed))
            }
            h2 { "Every config" }
            (sheet::filter("a name or verdict", html! {
                label { input #problems type="checkbox"; " Only problems" }
            }))
            (map::of(dashboard))
            (trends(dashboard, sheet))
            @if !ended.is_empty() {
                h2 { "Incidents that ended" }
                (incidents::table(dashboard, &ended[..ended.len().min(MOST_ENDED)]))
                p { a href=(INCIDENTS) { "All incidents" } }
            }
        }
    })
}

fn answer(open: &[&Incident], current: &[&JudgedConfig]) -> (Verdict, String) {
    let worst = current.iter().map(|judged| judged.verdict).min().unwrap_or(Verdict::Missing);
    let number = current.iter().filter(|judged| judged.verdict == worst).count();
    match worst {
        _ if !open.is_empty() => (worst.min(Verdict::Missing), count(open.len(), "open incident")),
        _ if current.is_empty() => (worst, "No config is being measured".into()),
        Verdict::Regressed | Verdict::Failed | Verdict::Missing | Verdict::Suspect => {
            (worst, format!("{} {worst}", count(number, "config")))
        }
        Verdict::New if number == current.len() => {
            (worst, "No baseline to judge against yet".into())
        }
        Verdict::Improved | Verdict::New | Verdict::Ok => (Verdict::Ok, "Nothing is wrong".into()),
    }
}

/// The sum of its losses of speed. No result at all is a whole loss, and a latency a small one.
fn harm(incident: &Incident) -> f64 {
    let loss = |judged: &JudgedConfig| match judged.tripped.map(Metric::role) {
        Some(Role::Latency | Role::Context) => 1.0,
        _ => judged::loss_pct(judged).map_or(100.0, |pct| pct.clamp(1.0, 100.0)),
    };
    incident::configs(incident).into_iter().map(loss).sum()
}

fn card(dashboard: &Dashboard, sheet: &mut Sheet, incident: &Incident) -> Markup {
    let href = incidents::page_name(incident);
    html! {
        article.card.incident {
            div {
                h3 { a href=(href) { (incident::headline(incident)) } }
                p.key { (incidents::standing(dashboard, incident)) }
            }
            @if let Some((_, chart)) = plots::incident_histories(incident, &dashboard.sweeps).next() {
                figure { figcaption { (chart.title) } (sheet.plot(&chart)) }
            }
            div {
                ul { @for fact in incident::facts(incident) { li { (fact) } } }
                p { a href=(href) { "Configs, plots and what to do" } }
            }
        }
    }
}

fn trends(dashboard: &Dashboard, sheet: &mut Sheet) -> Markup {
    let last = dashboard.newest.timestamp;
    let period = dashboard.replay.runs[0].info.timestamp.max(last - RECENT)..=last;
    let charts = map::worst_first(dashboard).into_iter().filter_map(|sweep| {
        Some((model::page_name(sweep), history::trend(dashboard.name_of(sweep), sweep, &period)?))
    });
    let charts = charts.take(MOST_TRENDS).collect_vec();
    html! {
        @if !charts.is_empty() {
            h2 { "Each sweep over time" }
            p.key { "The median config of each run, against its baseline. ✕ marks a run with results lacking." }
            .figures { @for (href, chart) in &charts { (sheet.figure(chart, Some(href))) } }
        }
    }
}
