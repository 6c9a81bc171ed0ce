//! The manual rerun: from what a person typed into the workflow's form to a [`Job`].

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;

use super::{Bot, Catalog, Job, Thread};
use crate::github::api::Commit;
use crate::github::issues;
use crate::model::{Config, Entry, Filter, IncidentKind, short_commit};
use crate::stats::Incident;

const FAILURES_TRIED: usize = 4;

pub struct Rerun<'a> {
    pub commit: Option<&'a str>,
    pub base: Option<&'a str>,
    pub only: Option<&'a str>,
    pub issue: Option<u64>,
    pub bisect: bool,
    pub by: Option<&'a str>,
}

impl Bot<'_> {
    /// An incident's issue stands in for the commit, the base and the filter that are not given.
    pub async fn plan_rerun(
        &self,
        asked: &Rerun<'_>,
        catalog: &Catalog,
        incidents: &[Incident],
        ledger: &[Entry],
    ) -> Result<Job> {
        let mut incident = None;
        if let Some(number) = asked.issue {
            ensure!(self.github.issue(number).await?.is_some(), "there is no issue {number}");
            let id = issues::incident_of(self.github, ledger, number).await?;
            incident = incidents.iter().find(|incident| Some(&incident.id) == id.as_ref());
        }
        let head = asked.commit.or(incident.map(|incident| incident.first_bad.commit.as_str()));
        let head = self.resolve(head.context("give a commit, or an incident's issue")?).await?;
        let last_good = incident.and_then(|incident| incident.last_good.as_ref());
        let base = match (asked.base.or(last_good.map(|run| &*run.commit)), head.parents.first()) {
            (Some(base), _) => self.resolve(base).await?.sha,
            (None, Some(parent)) if !asked.bisect => parent.sha.clone(),
            (None, _) => bail!("give a good commit as the base, or an incident's issue"),
        };
        let regression = incident.filter(|incident| incident.kind == IncidentKind::Regression);
        let recorded =
            regression.filter(|_| asked.commit.or(asked.base).is_none() && last_good.is_some());
        let compares_images = !asked.bisect && recorded.is_some_and(Incident::has_new_image);
        ensure!(
            base != head.sha || compares_images,
            "the base and the suspect are both {}, so what changed is not a commit",
            short_commit(&base)
        );
        let belongs = |config: &Config| {
            incident.is_none_or(|it| it.configs.iter().any(|it| it.judged.config == *config))
        };
        let blamed = incidents.iter().filter(|incident| {
            incident.state.is_open() && head.sha.starts_with(&incident.first_bad.commit)
        });
        let mut its_issue = blamed
            .filter_map(|incident| issues::number_of(&self.github.repo, ledger, &incident.id));
        let answer_on = asked.issue.or_else(|| its_issue.next());
        // `ab` and `bisect` choose among a regression's configs themselves, but not a failure's.
        let only = match (incident, asked.only) {
            (Some(failure), None) if regression.is_none() => {
                let configs = failure.configs.iter().take(FAILURES_TRIED);
                Some(configs.map(|it| Filter::text_for(&it.judged.config)).join(";"))
            }
            (_, only) => only.map(str::to_owned),
        };
        Ok(Job {
            runner: catalog.runner(only.as_deref(), belongs)?,
            base,
            head: head.sha,
            only,
            incident: regression.map(|incident| incident.id.clone()),
            as_recorded: recorded.is_some(),
            bisect: asked.bisect,
            by: asked.by.map(str::to_owned),
            answer_on: answer_on.map_or(Thread::Nowhere, Thread::Issue),
        })
    }

    async fn resolve(&self, revision: &str) -> Result<Commit> {
        let commit = self.github.commit(revision).await?;
        commit.with_context(|| format!("{} has no commit `{revision}`", self.github.repo))
    }
}
