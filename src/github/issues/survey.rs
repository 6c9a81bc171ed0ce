//! Finds the issue of each incident: by its number in the ledger, or else by its marker.

use std::collections::BTreeMap;

use chrono::{DateTime, TimeDelta, Utc};

use super::told::Told;
use crate::github::api::Issue;
use crate::github::client::Reply;
use crate::github::{GitHub, Repo, marker};
use crate::model::{Entry, Event, IssueRecord};
use crate::stats::Incident;

/// An incident and its issue. One of the two may be absent.
pub struct Case<'a> {
    pub id: &'a str,
    pub testbed: &'a str,
    pub incident: Option<&'a Incident>,
    pub record: Option<&'a IssueRecord>,
    pub issue: Option<Issue>,
}

/// Those that may need a write, as far as the store alone can tell.
pub fn cases<'a>(incidents: &'a [Incident], ledger: &'a [Entry], repo: &Repo) -> Vec<Case<'a>> {
    let mut records = records(ledger, repo);
    let mut cases = Vec::from_iter(incidents.iter().map(|incident| Case {
        id: &incident.id,
        testbed: &incident.first_bad.testbed,
        incident: Some(incident),
        record: records.remove(incident.id.as_str()).map(|(_, record)| record),
        issue: None,
    }));
    cases.extend(records.into_iter().map(|(id, (testbed, record))| Case {
        id,
        testbed,
        incident: None,
        record: Some(record),
        issue: None,
    }));
    cases.retain(|case| case.is_open() || case.record.is_none_or(|record| !record.closed));
    cases
}

/// The latest record of each incident's issue in `repo`, with its testbed.
pub fn records<'a>(
    ledger: &'a [Entry],
    repo: &Repo,
) -> BTreeMap<&'a str, (&'a str, &'a IssueRecord)> {
    let records = ledger.iter().filter_map(|entry| match &entry.event {
        Event::Issue(record) if record.repo.eq_ignore_ascii_case(&repo.to_string()) => {
            Some((record.incident.as_str(), (entry.testbed.as_str(), record)))
        }
        _ => None,
    });
    records.collect()
}

pub async fn find_issues(github: &GitHub, cases: &mut [Case<'_>]) -> Reply<()> {
    if cases.is_empty() {
        // A wrong name or a dead token should show on a quiet night, not on the first bad one.
        github.newest_listed().await?;
    }
    for case in cases.iter_mut() {
        if let Some(record) = case.record
            && let Some(issue) = github.issue(record.number).await?
        {
            // In a repository that was made anew, the number can be another issue's.
            let is_same = marked(&issue).is_none_or(|id| id == case.id);
            let is_own = marked(&issue).is_some() || github.is_self(issue.user.as_ref()).await?;
            case.issue = (is_same && is_own && issue.pull_request.is_none()).then_some(issue);
        }
    }
    // The ledger can lack a number, when a job died before it pushed. An open incident's issue may
    // have been closed since; that of an ended one matters only if it is still open.
    for (is_open, state) in [(true, "all"), (false, "open")] {
        let lacking = cases.iter_mut().filter(|it| it.issue.is_none() && it.is_open() == is_open);
        let lacking = Vec::from_iter(lacking);
        let Some(since) = lacking.iter().filter_map(|case| case.since()).min() else { continue };
        let issues = github.own_issues(state, since).await?;
        for case in lacking {
            case.issue = issues.iter().find(|issue| case.is_marked_on(issue)).cloned();
        }
    }
    Ok(())
}

/// The id of the incident that an issue says it is about.
pub fn marked(issue: &Issue) -> Option<String> {
    marker::read(issue.body()).map(|told: Told| told.incident)
}

impl Case<'_> {
    pub fn is_open(&self) -> bool {
        self.incident.is_some_and(|incident| incident.state.is_open())
    }

    pub fn is_marked_on(&self, issue: &Issue) -> bool {
        marked(issue).is_some_and(|id| id == self.id)
    }

    /// A time before its issue can have been opened, with room for clocks that disagree.
    pub fn since(&self) -> Option<DateTime<Utc>> {
        Some(self.incident?.first_bad.timestamp.min(Utc::now()) - TimeDelta::days(2))
    }
}
