//! What has to be written for an issue to match its incident. No I/O.

use serde::Serialize;

use super::told::Told;
use crate::github::api::{Issue, State};
use crate::github::marker;
use crate::report::github::{IssueText, News, body};
use crate::stats::{Incident, IncidentState};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Action {
    Open,
    Edit,
    /// Edit, and comment on the change.
    Comment,
    Reopen,
    Close,
    #[strum(serialize = "up to date")]
    UpToDate,
    /// A person closed it, and it has not got worse.
    #[strum(serialize = "left closed")]
    LeftClosed,
}

#[derive(Serialize)]
pub struct Change {
    pub action: Action,
    pub title: String,
    pub body: String,
    pub labels: Vec<&'static str>,
    /// Those who have not been assigned before.
    pub assignees: Vec<String>,
    pub comment: Option<String>,
    /// Tells this comment from all others on the issue.
    #[serde(skip)]
    pub(super) comment_key: String,
    #[serde(skip)]
    pub(super) is_fixed: bool,
}

impl Action {
    pub fn writes(self) -> bool {
        !matches!(self, Self::UpToDate | Self::LeftClosed)
    }
}

impl Change {
    pub(super) fn of(incident: &Incident, issue: Option<&Issue>, text: IssueText) -> Self {
        let now = Told::of(incident);
        // With its marker edited away, an issue is taken to know everything but an ending.
        let told = issue.and_then(|issue| marker::read(issue.body())).unwrap_or_else(|| Told {
            state: if now.state.is_open() { now.state } else { IncidentState::Open },
            ..now.clone()
        });
        let news = told.news(&now);
        let mut next = if news.is_some() { told.followed_by(now) } else { told };
        let mut assignees = text.assignees;
        assignees.retain(|login| incident.state.is_open() && !next.assigned.contains(login));
        next.assigned.extend(assignees.iter().cloned());
        let text_and_marker = marker::put(&next, &text.body);

        let action = issue.map_or(Action::Open, |issue| {
            let is_current = issue.title == text.title && issue.body().trim() == text_and_marker;
            match (issue.state, incident.state.is_open(), news) {
                (State::Open, true, Some(_)) => Action::Comment,
                (State::Open, true, None) if !is_current => Action::Edit,
                (State::Open, false, Some(_)) => Action::Close,
                (State::Closed, true, Some(news)) if news.is_bad() => Action::Reopen,
                (State::Closed, true, _) => Action::LeftClosed,
                _ => Action::UpToDate,
            }
        });
        let news = news.filter(|_| action.writes());
        Self {
            action,
            title: text.title,
            body: text_and_marker,
            labels: text.labels.into(),
            assignees,
            comment: news.map(|news| body(&news.document(incident))),
            comment_key: news.map_or(String::new(), |news| format!("{}-{news}", next.comments)),
            is_fixed: incident.state == IncidentState::Recovered,
        }
    }

    /// For an issue whose incident has left the history, as when a rerun job delivers what was missing.
    pub(super) fn withdrawal(issue: &Issue) -> Self {
        let told = marker::read::<Told>(issue.body());
        let was_open = told.as_ref().is_none_or(|told| told.state.is_open());
        let closes = issue.state == State::Open && was_open;
        let next = told
            .map(|told| told.followed_by(Told { state: IncidentState::Retired, ..told.clone() }));
        let text = marker::text(issue.body());
        Self {
            action: if closes { Action::Close } else { Action::UpToDate },
            title: issue.title.clone(),
            body: next.as_ref().map_or(text.to_owned(), |next| marker::put(next, text)),
            labels: Vec::new(),
            assignees: Vec::new(),
            comment: closes.then(|| body(&News::withdrawn())),
            comment_key: format!("{}-withdrawn", next.map_or(0, |next| next.comments)),
            is_fixed: false,
        }
    }
}
