//! The page of one incident, and the list of all.

use itertools::Itertools;
use maud::{Markup, html};

use super::dashboard::{Dashboard, INCIDENTS, Page, slug};
use super::model;
use crate::report::figures::{count, duration, time};
use crate::report::judged::{self, Recent};
use crate::report::plots::{self, curves, history, tracks};
use crate::report::{Block, Column, Document, Line, Span, Table, incident};
use crate::stats::{Incident, IncidentState, Verdict};

/// Of an incident's worst configs and sweeps, this many are drawn.
const MOST_CHARTS: usize = 6;

pub fn page_name(incident: &Incident) -> String {
    format!("incident-{}.html", slug(&incident.id, &(&incident.first_bad.testbed, &incident.id)))
}

pub fn page(dashboard: &Dashboard, incident: &Incident, kernels: Option<Document>) -> Page {
    let configs = || incident::configs(incident);
    let histories =
        plots::incident_histories(incident, &dashboard.sweeps).map(|(track, mut chart)| {
            dashboard.mark_acceptances(&mut chart, track);
            chart
        });
    let changes = plots::incident_changes(incident, &dashboard.sweeps);
    let sweeps = incident.configs.iter().filter_map(|member| {
        Some(tracks::find(&dashboard.sweeps, &incident.first_bad.testbed, &member.judged.config)?.0)
    });
    let sweeps = sweeps.unique().map(|index| &dashboard.sweeps[index]);
    let models = sweeps.map(|it| Line::default().link(dashboard.name_of(it), model::page_name(it)));

    let mut facts = Document::default();
    facts.list(incident::facts(incident).into_iter().chain(commits_between(dashboard, incident)));
    facts.paragraph(Line::from("History of ").then(Line::joined(models, ", ")));
    facts.blocks.extend(incident::commands(incident, None).map(Block::Code));
    let mut members = Document::default();
    members.heading(if incident.state.is_open() { "Configs" } else { "Configs, when last bad" });
    members.table(judged::table(configs(), &Recent::default()));
    members.append(judged::explanations(configs())).append(judged::failures(configs()));
    members.append(judged::gates(configs())).append(incident::no_longer_listed(incident));

    dashboard.page(&page_name(incident), &format!("Incident {}", incident.id), |sheet| {
        html! {
            h1 { (incident::headline(incident)) }
            p.key { (standing(dashboard, incident)) }
            section.card { (facts) }
            (sheet.section("The worst configs over time", history::KEY, histories.take(MOST_CHARTS)))
            (sheet.section("Along each sweep", curves::KEY, changes.into_iter().take(MOST_CHARTS)))
            (kernels.unwrap_or_default())
            (members)
        }
    })
}

pub fn list(dashboard: &Dashboard) -> Page {
    let all = dashboard
        .replay
        .incidents
        .iter()
        .rev()
        .sorted_by_key(|it| !it.state.is_open())
        .collect_vec();
    dashboard.page(INCIDENTS, "Incidents", |_| {
        html! {
            h1 { "Incidents" }
            p { (count(all.len(), "incident")) " in " (count(dashboard.replay.runs.len(), "run")) "." }
            (table(dashboard, &all))
        }
    })
}

pub fn table(dashboard: &Dashboard, incidents: &[&Incident]) -> Markup {
    let row = |incident: &&Incident| {
        let state = incident.state.to_string();
        let began = Line::default().link(time(incident.first_bad.timestamp), page_name(incident));
        let state = match incident.state.is_open() {
            true => Span::Toned(Verdict::Regressed, state).into(),
            false => state.into(),
        };
        vec![began, incident::headline(incident), state, lasted(dashboard, incident).into()]
    };
    let columns = vec![
        Column::text("Began"),
        Column::text("What"),
        Column::text("State"),
        Column::figure("Lasted"),
    ];
    html! { (Document::default().table(Table { columns, rows: incidents.iter().map(row).collect() })) }
}

/// Its id, state and age, and its issue.
pub fn standing(dashboard: &Dashboard, incident: &Incident) -> Line {
    let lasted = lasted(dashboard, incident);
    let mut line = Line::from("Incident ").code(&incident.id).text(match incident.state {
        IncidentState::Open => format!(", open for {lasted}"),
        IncidentState::PartlyRecovered => format!(", open for {lasted}, partly recovered"),
        state => format!(", {state} after {lasted}"),
    });
    if dashboard.has_many_testbeds() {
        line = line.text(", on ").code(&incident.first_bad.testbed);
    }
    match dashboard.issue_of(incident) {
        Some((name, url)) => line.text(", ").link(name, url),
        None => line,
    }
}

fn lasted(dashboard: &Dashboard, incident: &Incident) -> String {
    match incident.ended.as_ref().unwrap_or(dashboard.newest).timestamp
        - incident.first_bad.timestamp
    {
        time if time.is_zero() => "one run".to_owned(),
        time => duration(time.to_std().unwrap_or_default()),
    }
}

fn commits_between(dashboard: &Dashboard, incident: &Incident) -> Option<Line> {
    let (good, bad) = (&incident.last_good.as_ref()?.commit, &incident.first_bad.commit);
    let url = dashboard.links.as_ref()?.compare(good, bad)?;
    Some(Line::default().link("The commits between them", url))
}
