//! What every report says of an incident: its size, its range, what changed, and what to do next.

use itertools::Itertools;

use super::figures::{count, time};
use super::judged::{extent, worst_first};
use super::{Block, Document, Line, Span};
use crate::model::{IncidentKind, RunInfo, UNKNOWN_COMMIT, short_commit};
use crate::stats::{Incident, JudgedConfig, Verdict};

pub const FIXED_GATE: &str =
    "A gate is a fixed limit: change it in the suite, stop enforcing it, or mute the config.";

/// The configs that it is about now: the open ones, or all of them once it has ended.
pub fn configs(incident: &Incident) -> Vec<&JudgedConfig> {
    let current =
        incident.configs.iter().filter(|it| it.state.is_open() == incident.state.is_open());
    worst_first(current.map(|member| &member.judged))
}

/// `12 configs regressed in 3 models, throughput up to -44.0%`.
pub fn headline(incident: &Incident) -> Line {
    let configs = configs(incident);
    let (verdict, what) = match incident.kind {
        IncidentKind::Regression => (Verdict::Regressed, "regressed"),
        IncidentKind::Failure => (Verdict::Failed, "failed or missing"),
    };
    let line =
        Line::from(Span::Toned(verdict, format!("{} {what}", count(configs.len(), "config"))));
    let line = match configs.iter().filter_map(|it| it.config.model()).unique().collect_vec()[..] {
        [] => line,
        [model] => line.text(" in ").code(model),
        ref models => line.text(format!(" in {}", count(models.len(), "model"))),
    };
    line.text(extent(&configs).map(|extent| format!(", {extent}")).unwrap_or_default())
}

/// A run's commit, subject and time, with a link to its CI job.
pub fn run_line(run: &RunInfo) -> Line {
    let mut line = Line::default().code(short_commit(&run.commit));
    if let Some(subject) = &run.subject {
        line = line.text(" ").code(subject);
    }
    line = line.text(format!(", {}", time(run.timestamp)));
    match &run.url {
        Some(url) => line.text(", ").link("run and artifacts", url),
        None => line,
    }
}

/// List items: the last good and first bad run, what else differs, and what has happened since.
pub fn facts(incident: &Incident) -> Vec<Line> {
    let labelled =
        |label: &str, run: &RunInfo| Line::from(format!("{label}: ")).then(run_line(run));
    let mut facts = Vec::from_iter(incident.last_good.iter().map(|run| labelled("Last good", run)));
    facts.push(labelled("First bad", &incident.first_bad));
    if incident.same_commit() && incident.first_bad.commit != UNKNOWN_COMMIT {
        facts.push(Span::Strong("The commit did not change.".into()).into());
    }
    facts.extend(incident.differences.iter().map(|difference| {
        let side = |value: &Option<String>| match value {
            Some(value) => Line::default().code(value),
            None => "not recorded".into(),
        };
        let line = Line::from(format!("Changed {}: ", difference.name.replace('_', " ")));
        line.then(side(&difference.before)).text(" → ").then(side(&difference.after))
    }));
    facts.extend(overlap(incident));
    if let left @ 1.. = incident.configs.len() - configs(incident).len() {
        let all = count(incident.configs.len(), "config");
        facts.push(format!("It has ended for {left} of its {all}.").into());
    }
    if incident.relapses > 0 {
        let times = count(incident.relapses as usize, "time");
        facts.push(format!("It came back {times} after recovering.").into());
    }
    facts.extend(incident.decisions.iter().map(|decision| {
        Line::from("Accepted by ").code(&decision.by).text(": ").code(&decision.reason)
    }));
    facts.extend(incident.ended.iter().map(|run| labelled("Ended", run)));
    facts
}

/// The configs that have left an incident which is still open, folded away.
pub fn no_longer_listed(incident: &Incident) -> Document {
    let ended =
        incident.configs.iter().filter(|it| incident.state.is_open() && !it.state.is_open());
    let lines =
        ended.map(|it| Line::default().code(&it.judged.config).text(format!(": {}", it.state)));
    let lines = lines.collect_vec();
    let mut document = Document::default();
    if !lines.is_empty() {
        let summary = format!("{} no longer listed", count(lines.len(), "config")).into();
        document.push(Block::Folded {
            summary,
            content: Document { blocks: vec![Block::List(lines)] },
        });
    }
    document
}

/// The commands that find the cause and accept the change, while there is one to decide on.
/// They name `store`.
pub fn commands(incident: &Incident, store: Option<&str>) -> Option<String> {
    if incident.kind != IncidentKind::Regression || !incident.state.is_open() {
        return None;
    }
    let id = shell_words::quote(&incident.id);
    let suite = shell_words::quote(incident.latest.suite_file.as_deref().unwrap_or("SUITE"));
    let search = match incident.same_commit() {
        true => incident.has_new_image().then_some("ab"),
        false => incident.last_good.as_ref().map(|_| "bisect"),
    };
    let search = search.map(|verb| format!("{verb} {suite} --incident {id}"));
    let accept =
        incident.acceptable().next().map(|_| format!("baseline accept {id} --reason TEXT"));
    let store = store.map_or(String::new(), |it| format!(" --store {}", shell_words::quote(it)));
    let lines = search.into_iter().chain(accept).map(|it| format!("perfhound {it}{store}"));
    lines.reduce(|all, line| all + "\n" + &line)
}

/// The incident in brief, without its table of configs.
pub fn section(incident: &Incident, store: Option<&str>) -> Document {
    let mut document = Document::default();
    document
        .heading(Line::from("Incident ").code(&incident.id).text(format!(", {}", incident.state)));
    document.paragraph(headline(incident)).list(facts(incident));
    document.blocks.extend(commands(incident, store).map(Block::Code));
    document
}

/// Where its configs stand, if other incidents have cost them too.
fn overlap(incident: &Incident) -> Option<Line> {
    let open = incident.configs.iter().filter(|member| member.state.is_open());
    let overlaps = open.filter_map(|member| member.overlap.as_ref()).collect_vec();
    let in_all = extent(&worst_first(overlaps.iter().map(|overlap| &overlap.in_all)))?;
    let others = overlaps.iter().flat_map(|overlap| &overlap.incidents).sorted().dedup();
    let others = others.map(|id| Line::from("incident ").code(id));
    let line = Line::from("These figures leave out ").then(Line::joined(others, " and "));
    let shared = count(overlaps.len(), "config");
    Some(line.text(format!(". All losses together, in {shared}: {in_all}.")))
}
