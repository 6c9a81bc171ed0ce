//! One issue for each incident.
//!
//! Each report works out afresh what GitHub should show and writes only the difference, so it can
//! be repeated, or cut short at any point.

mod change;
mod history;
mod outcome;
mod survey;
mod told;
mod write;

use std::sync::Arc;

use anyhow::Result;
use chrono::Utc;
use itertools::Itertools;

pub use change::{Action, Change};
pub use history::History;
pub use outcome::{Report, Reported};

use super::client::Fault;
use super::{DataBranch, GitHub, Repo};
use crate::model::{Entry, Event, IssueRecord, Profile};
use crate::report::github::{Evidence, IssueText, Links};
use crate::report::{Block, plots};
use crate::stats::{Incident, JudgedRun};
use crate::store::Store;
use survey::Case;

pub type Profiles = Option<(Arc<Profile>, Arc<Profile>)>;

pub struct Reporter<'a> {
    pub store: &'a Store,
    pub history: &'a History<'a>,
    pub profiles: &'a dyn Fn(&Incident) -> Profiles,
    /// Where plots go. Without one, issues have none.
    pub branch: Option<&'a DataBranch>,
    pub repo: &'a Repo,
    pub links: &'a Links,
}

impl Reporter<'_> {
    /// What [`Self::sync`] would do. Without `github`, each open incident is shown as a new issue.
    pub async fn preview(&self, github: Option<&GitHub>) -> Result<Report> {
        let (incidents, ledger) = (self.history.judge.incidents(), self.store.ledger()?);
        let cases = self.survey(github, &incidents, &ledger, None).await?;
        let runs = self.verdicts(&cases);
        let sweeps = plots::sweeps(&runs);
        let mut report = Report::default();
        for case in cases {
            let mut plots = Vec::new();
            if let (Some(branch), Some(incident)) = (self.branch, case.incident) {
                let pictures = plots::incident_pictures(incident, &sweeps)?;
                plots.extend(pictures.iter().map(|picture| branch.image(picture, self.links)));
            }
            if let Some(change) = self.change(&case, &runs, plots) {
                let number = case.issue.as_ref().map(|issue| issue.number);
                report.issues.push(self.reported(&case, number, change));
            }
        }
        Ok(report)
    }

    /// Brings the issues of all incidents, or of `only` that one, in line with the store.
    pub async fn sync(&self, github: &GitHub, only: Option<&str>) -> Result<Report> {
        let (incidents, ledger) = (self.history.judge.incidents(), self.store.ledger()?);
        let cases = self.survey(Some(github), &incidents, &ledger, only).await?;
        let runs = self.verdicts(&cases);
        let mut report = Report::default();
        let plots = self.publish_plots(&cases, &runs).await.unwrap_or_else(|error| {
            report.errors.push(format!("the issues go without plots: {error:#}"));
            vec![Vec::new(); cases.len()]
        });
        for (case, plots) in cases.iter().zip(plots) {
            let Some(change) = self.change(case, &runs, plots) else { continue };
            match write::write(github, case, &change, &mut report.warnings).await {
                Ok(number) => {
                    self.remember(case, number)?;
                    report.issues.push(self.reported(case, Some(number), change));
                }
                Err(fault) => {
                    report.errors.push(format!("incident {}: {fault}", case.id));
                    if !matches!(fault, Fault::Refused(..)) {
                        break;
                    }
                }
            }
        }
        if let Some(branch) = self.branch
            && let Err(error) = branch.push("Record issue numbers").await
        {
            report.errors.push(format!("the issue numbers are not pushed: {error:#}"));
        }
        Ok(report)
    }

    /// An incident that ended before it had an issue gets none.
    async fn survey<'a>(
        &self,
        github: Option<&GitHub>,
        incidents: &'a [Incident],
        ledger: &'a [Entry],
        only: Option<&str>,
    ) -> Result<Vec<Case<'a>>> {
        let mut cases = survey::cases(incidents, ledger, self.repo);
        cases.retain(|case| only.is_none_or(|id| id == case.id));
        if let Some(github) = github {
            survey::find_issues(github, &mut cases).await?;
        }
        cases.retain(|case| case.is_open() || case.issue.is_some());
        Ok(cases)
    }

    fn verdicts(&self, cases: &[Case]) -> Vec<JudgedRun> {
        self.history.verdicts(&cases.iter().filter_map(|case| case.incident).collect_vec())
    }

    /// An image has to be on the branch before an issue shows it.
    async fn publish_plots(
        &self,
        cases: &[Case<'_>],
        runs: &[JudgedRun],
    ) -> Result<Vec<Vec<Block>>> {
        let mut plots = vec![Vec::new(); cases.len()];
        let Some(branch) = self.branch else { return Ok(plots) };
        let sweeps = plots::sweeps(runs);
        for (case, plots) in cases.iter().zip(&mut plots) {
            let wanted = self.change(case, runs, Vec::new()).map(|change| change.action);
            if let Some(incident) = case.incident.filter(|_| wanted != Some(Action::LeftClosed)) {
                let pictures = plots::incident_pictures(incident, &sweeps)?;
                *plots = branch.keep(&pictures, self.links)?;
            }
        }
        branch.push("Add plots").await?;
        Ok(plots)
    }

    fn change(&self, case: &Case, runs: &[JudgedRun], plots: Vec<Block>) -> Option<Change> {
        let Some(incident) = case.incident else {
            return case.issue.as_ref().map(Change::withdrawal);
        };
        let evidence = Evidence {
            runs,
            profiles: (self.profiles)(incident),
            plots,
            branch: self.branch.map(DataBranch::name),
            links: self.links,
        };
        Some(Change::of(incident, case.issue.as_ref(), IssueText::of(incident, evidence)))
    }

    fn remember(&self, case: &Case, number: u64) -> Result<()> {
        let (incident, repo) = (case.id.to_owned(), self.repo.to_string());
        let record = IssueRecord { incident, repo, number, closed: !case.is_open() };
        if case.record == Some(&record) {
            return Ok(());
        }
        let testbed = case.testbed.to_owned();
        self.store.append(&[Entry { at: Utc::now(), testbed, event: Event::Issue(record) }])
    }

    fn reported(&self, case: &Case, number: Option<u64>, change: Change) -> Reported {
        let url = number.map(|number| self.links.issue(number));
        Reported { incident: case.id.to_owned(), number, url, change }
    }
}

/// The id of the incident that issue `number` is about, if it is perfhound's.
pub async fn incident_of(github: &GitHub, ledger: &[Entry], number: u64) -> Result<Option<String>> {
    let mut records = survey::records(ledger, &github.repo).into_values();
    if let Some((_, record)) = records.find(|(_, record)| record.number == number) {
        return Ok(Some(record.incident.clone()));
    }
    let Some(issue) = github.issue(number).await? else { return Ok(None) };
    Ok(if github.is_self(issue.user.as_ref()).await? { survey::marked(&issue) } else { None })
}

/// The number of an incident's issue, as far as the ledger knows.
pub fn number_of(repo: &Repo, ledger: &[Entry], incident: &str) -> Option<u64> {
    survey::records(ledger, repo).get(incident).map(|(_, record)| record.number)
}
