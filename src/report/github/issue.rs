//! An incident's issue: what the person on call needs, in the order they need it.

use std::sync::Arc;

use itertools::Itertools;

use super::table::{LEGEND, table};
use super::{Links, USUAL_DATA_BRANCH, body};
use crate::model::{Filter, IncidentKind, Profile, short_commit};
use crate::report::figures::count;
use crate::report::judged::{self, Dimensions, Recent};
use crate::report::{Block, Document, Line, Span, incident, kernels};
use crate::stats::{Incident, JudgedConfig, JudgedRun};

/// More rows than this would push the range and the commands off the screen.
const ROWS_IN_THE_OPEN: usize = 10;
const EXPLAINED: usize = 5;
const MOST_ASSIGNEES: usize = 10;

pub struct IssueText {
    pub title: String,
    pub body: String,
    pub labels: [&'static str; 2],
    pub assignees: Vec<String>,
}

/// What an issue shows besides the incident itself.
pub struct Evidence<'a> {
    pub runs: &'a [JudgedRun],
    /// The last good profile and the bad one.
    pub profiles: Option<(Arc<Profile>, Arc<Profile>)>,
    pub plots: Vec<Block>,
    /// The data branch, where the store is on one.
    pub branch: Option<&'a str>,
    pub links: &'a Links,
}

impl IssueText {
    pub fn of(incident: &Incident, evidence: Evidence) -> Self {
        let configs = incident::configs(incident);
        let (tag, what, label) = match incident.kind {
            IncidentKind::Regression => ("Regression", "regressed", "regression"),
            IncidentKind::Failure => ("Failure", "failed or missing", "benchmark-failure"),
        };
        let commit = short_commit(&incident.first_bad.commit);
        let commit = commit.replace(|c: char| !c.is_alphanumeric() && !"-_./+".contains(c), "_");
        let assignees = configs.iter().flat_map(|judged| &judged.setup.assignees);
        let assignees = assignees.map(|login| login.trim_start_matches('@').to_owned());
        Self {
            title: format!("[Perf {tag}] {} config(s) {what} @ {commit:.40}", configs.len()),
            body: body(&document(incident, &configs, evidence)),
            labels: ["performance", label],
            assignees: assignees.unique().take(MOST_ASSIGNEES).collect(),
        }
    }
}

fn document(incident: &Incident, configs: &[&JudgedConfig], evidence: Evidence) -> Document {
    let mut document = Document::default();
    document.paragraph(lead(incident)).list(facts(incident, evidence.links));
    match incident.kind {
        IncidentKind::Regression => {
            let recent = Recent::of(&incident.first_bad.testbed, evidence.runs.iter());
            document.append(tables(incident, configs, &recent));
        }
        IncidentKind::Failure => {
            document.append(judged::failures(configs.iter().copied()));
        }
    }
    document.append(incident::no_longer_listed(incident));
    if incident.state.is_open() {
        document.append(next_steps(incident, configs, evidence.branch));
    }
    if !evidence.plots.is_empty() {
        document.heading("Plots").blocks.extend(evidence.plots);
    }
    if let Some((good, bad)) = evidence.profiles {
        document.append(kernels::summary(&good, &bad, incident.first_bad.url.as_deref()));
    }
    let footer = Line::from("Incident ").code(&incident.id).text(" on testbed ");
    document.paragraph(footer.code(&incident.first_bad.testbed).text(
        ". perfhound rewrites this text and closes the issue when the incident ends; \
         comments and labels are left alone.",
    ));
    document
}

fn lead(incident: &Incident) -> Line {
    use crate::stats::IncidentState::{Accepted, Open, PartlyRecovered, Recovered, Retired};
    let state = |text: &str| Line::from(Span::Strong(text.into())).text(" ");
    let line = match incident.state {
        Open => Line::default(),
        PartlyRecovered => state("Partly recovered.").text("Still "),
        Recovered => state("Recovered.").text("As last seen: "),
        Accepted => state("Accepted.").text("As last seen: "),
        Retired => state("No longer in the suite.").text("As last seen: "),
    };
    line.then(incident::headline(incident)).text(".")
}

fn facts(incident: &Incident, links: &Links) -> Vec<Line> {
    let mut facts = incident::facts(incident);
    let good = incident.last_good.as_ref();
    if let Some(url) = good.and_then(|good| links.compare(&good.commit, &incident.first_bad.commit))
    {
        let after_both_runs = 2;
        facts.insert(after_both_runs, Line::default().link("Compare the two commits", url));
    }
    if incident.state.is_open() && incident.latest.id != incident.first_bad.id {
        facts.push(Line::from("Latest: ").then(incident::run_line(&incident.latest)));
    }
    facts
}

fn tables(incident: &Incident, configs: &[&JudgedConfig], recent: &Recent) -> Document {
    let dimensions = Dimensions::of(incident.configs.iter().map(|member| &member.judged.config));
    let table = |rows: &[&JudgedConfig]| table(rows, &dimensions, recent);
    let shown = if configs.len() > ROWS_IN_THE_OPEN + 4 { ROWS_IN_THE_OPEN } else { configs.len() };
    let (worst, rest) = configs.split_at(shown);
    let mut document = Document::default();
    let models = by_model(configs);
    if !rest.is_empty() && !models.is_empty() {
        document.paragraph("By model:").list(models);
    }
    document.paragraph(LEGEND).table(table(worst));
    if !rest.is_empty() {
        let content = Document { blocks: vec![Block::Table(table(rest))] };
        document.push(Block::Folded { summary: count(rest.len(), "more config").into(), content });
    }
    document.append(judged::gates(configs.iter().copied()));
    let content = judged::explanations(worst.iter().copied().take(EXPLAINED));
    if !content.blocks.is_empty() {
        document.push(Block::Folded { summary: "Why they are listed".into(), content });
    }
    document
}

/// The worst rows can all be one model's, and hide that others are hit too.
fn by_model(configs: &[&JudgedConfig]) -> Vec<Line> {
    let models = configs.iter().copied().into_group_map_by(|judged| judged.config.sweep());
    if !(2..=ROWS_IN_THE_OPEN).contains(&models.len()) {
        return Vec::new();
    }
    let worst_first = configs.iter().map(|judged| judged.config.sweep()).unique();
    let line = |model| {
        let group = &models[&model];
        let extent = judged::extent(group).map_or(String::new(), |extent| format!(", {extent}"));
        Line::default().code(model).text(format!(": {}{extent}", count(group.len(), "config")))
    };
    worst_first.map(line).collect()
}

fn next_steps(incident: &Incident, configs: &[&JudgedConfig], branch: Option<&str>) -> Document {
    let suite = shell_words::quote(incident.latest.suite_file.as_deref().unwrap_or("SUITE"));
    let fetch = branch.map(|branch| match branch {
        USUAL_DATA_BRANCH => "perfhound data pull".to_owned(),
        _ => format!("perfhound data pull --branch {branch}"),
    });
    let reproduce = configs.first().map(|worst| {
        let filter = Filter::text_for(&worst.config);
        format!("perfhound run {suite} --no-record --only {}", shell_words::quote(&filter))
    });
    let decide = incident::commands(incident, None);
    let can_accept = decide.is_some() && incident.acceptable().next().is_some();
    let share = branch.filter(|_| can_accept).map(|_| "perfhound data push".to_owned());
    let mut document = Document::default();
    document.heading("What to do");
    document.paragraph(match incident.kind {
        IncidentKind::Regression if !can_accept => {
            format!("{} To look into it, from a checkout:", incident::FIXED_GATE).into()
        }
        IncidentKind::Regression => Line::from("If the change is intended, comment ")
            .code("/perf accept REASON")
            .text(". To do that, or look into it, from a checkout:"),
        IncidentKind::Failure => "To try the first of them again, from a checkout:".into(),
    });
    document.push(Block::Code([fetch, reproduce, decide, share].into_iter().flatten().join("\n")));
    document
}
