//! The comments that tell an issue's readers that its incident has changed.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use statrs::statistics::{Data, Median};

use crate::model::IncidentKind;
use crate::report::figures::{count, percent};
use crate::report::judged::loss_pct;
use crate::report::{Document, Line, Span, incident};
use crate::stats::{Incident, IncidentState};

/// How large an incident is.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Standing {
    /// The configs that are still bad.
    pub open: usize,
    /// The median of the open configs, which one config's bad night does not move.
    pub loss_pct: f64,
}

/// A change carries the standing that it is a change from.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum News {
    Worse(Standing),
    Wider(Standing),
    PartlyRecovered(Standing),
    Relapsed,
    /// An acceptance was undone, or the history was judged anew.
    OpenAgain,
    Ended,
}

impl Standing {
    pub fn of(incident: &Incident) -> Self {
        let open = incident.configs.iter().filter(|member| member.state.is_open());
        let losses = open.clone().filter_map(|member| loss_pct(&member.judged)).collect_vec();
        let median = if losses.is_empty() { 0.0 } else { Data::new(losses).median() };
        Self { open: open.count(), loss_pct: (median * 10.0).round() / 10.0 }
    }
}

impl News {
    pub fn is_bad(self) -> bool {
        !matches!(self, Self::PartlyRecovered(_) | Self::Ended)
    }

    pub fn document(self, incident: &Incident) -> Document {
        let (word, was) = match self {
            Self::Worse(was) => ("Worse.", Some(was)),
            Self::Wider(was) => ("Wider.", Some(was)),
            Self::PartlyRecovered(was) => ("Partly recovered.", Some(was)),
            Self::Relapsed => ("It is back.", None),
            Self::OpenAgain => ("Open again.", None),
            Self::Ended => return ending(incident),
        };
        let now = Standing::of(incident);
        let size = |standing: Standing| match incident.kind {
            IncidentKind::Regression if standing.open == 1 => {
                format!("1 config with a loss of {}", percent(standing.loss_pct))
            }
            IncidentKind::Regression => {
                let configs = count(standing.open, "config");
                format!("{configs} with a median loss of {}", percent(standing.loss_pct))
            }
            IncidentKind::Failure => format!("{} with no result", count(standing.open, "config")),
        };
        let before = was.map_or(String::new(), |was| format!(", after {}", size(was)));
        let mut document = Document::default();
        document.paragraph(strong(word).text(format!(" Now {}{before}.", size(now))));
        document.paragraph(Line::from("Measured at ").then(incident::run_line(&incident.latest)));
        document
    }

    /// For an incident that the history no longer holds.
    pub fn withdrawn() -> Document {
        let mut document = Document::default();
        document.paragraph(strong("Withdrawn.").text(
            " The history no longer shows this incident: \
             results came in late, or it was judged anew.",
        ));
        document
    }
}

fn ending(incident: &Incident) -> Document {
    let line = match (incident.state, incident.kind) {
        (IncidentState::Accepted, IncidentKind::Failure) => {
            strong("Accepted.").text(" Another run with no result opens a new issue.")
        }
        (IncidentState::Accepted, _) => strong("Accepted.").text(" This is the baseline now."),
        (IncidentState::Retired, _) => strong("Retired.").text(" These configs left the suite."),
        (_, IncidentKind::Regression) => strong("Recovered.").text(" No config is slow any more."),
        (_, IncidentKind::Failure) => strong("Recovered.").text(" The configs give results again."),
    };
    let decisions = incident.decisions.iter().map(|decision| {
        Line::from("Accepted by ").code(&decision.by).text(": ").code(&decision.reason)
    });
    let run = incident.ended.iter().map(|run| Line::from("As of ").then(incident::run_line(run)));
    let mut document = Document::default();
    document.paragraph(line).list(decisions.chain(run));
    document
}

fn strong(text: &str) -> Line {
    Span::Strong(text.into()).into()
}
