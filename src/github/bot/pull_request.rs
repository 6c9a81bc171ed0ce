//! `/perf run`: the commits to measure, the one comment that follows them, and the commit status.

use anyhow::{Result, anyhow};
use serde::{Deserialize, Serialize};

use super::{Bot, Catalog, CommentEvent, Job, Thread};
use crate::github::api::Status;
use crate::github::marker;
use crate::report::Document;
use crate::report::github::{body, replies};

/// The marker of a pull request's comment: the request that it shows.
#[derive(Serialize, Deserialize)]
struct Showing {
    request: u64,
    head: String,
}

impl Bot<'_> {
    /// `named` is the head as the command gave it. `None` where the bot has said why not.
    pub async fn start(
        &self,
        event: &CommentEvent,
        named: Option<&str>,
        only: Option<&str>,
        catalog: Result<Option<Catalog>>,
    ) -> Result<Option<Job>> {
        let refuse = async |why: Document| self.refuse(event, &why).await.map(|()| None);
        let pull = self.github.pull(event.number()).await?;
        let head = pull.head.sha;
        let is_fork = pull.head.repo.is_none() || pull.head.repo != pull.base.repo;
        let is_another = named.is_some_and(|named| !head.starts_with(&named.to_ascii_lowercase()));
        // A fork can push between the comment and this look-up, and can forge a short hash.
        if is_another || is_fork && named.is_none_or(|named| named.len() != head.len()) {
            return refuse(replies::needs_head(&head, only, is_another)).await;
        }
        let runner =
            catalog.and_then(|suite| suite.map(|it| it.runner(only, |_| true)).transpose());
        let runner = match runner {
            Ok(runner) => runner.unwrap_or_default(),
            Err(error) => return refuse(replies::cannot("measure that", &error)).await,
        };
        let base = self.github.merge_base(&pull.base.sha, &head).await?;
        if base == head {
            let error = anyhow!("the pull request has no commit of its own");
            return refuse(replies::cannot("measure that", &error)).await;
        }
        let (number, request) = (event.number(), event.comment.id);
        let job = Job {
            base,
            head,
            only: only.map(str::to_owned),
            incident: None,
            as_recorded: false,
            bisect: false,
            runner,
            by: Some(event.author().to_owned()),
            answer_on: Thread::PullRequest { number, request },
        };
        self.github.react(request, "rocket").await?;
        let status = (Status::Pending, "Measuring against the merge base".to_owned());
        self.show(&job, number, request, &job.asked(self.run).under_way(), status).await?;
        Ok(Some(job))
    }

    /// Jobs can finish out of order, and an earlier request never overwrites a later one.
    pub(super) async fn show(
        &self,
        job: &Job,
        number: u64,
        request: u64,
        text: &Document,
        (status, description): (Status, String),
    ) -> Result<()> {
        let is_showing = |body: &str| marker::read::<Showing>(body).is_some();
        let comment = self.github.own_comment(number, is_showing).await?;
        let shown = comment.as_ref().and_then(|it| marker::read::<Showing>(it.body.as_deref()?));
        let later = shown.filter(|shown| shown.request > request);
        if later.as_ref().is_none_or(|later| later.head != job.head) {
            self.github.set_status(&job.head, status, &description, self.run).await?;
        }
        let text = marker::put(&Showing { request, head: job.head.clone() }, &body(text));
        match comment {
            _ if later.is_some() => {}
            Some(comment) => self.github.edit_comment(comment.id, &text).await?,
            None => self.github.add_comment(number, &text, is_showing).await?,
        }
        Ok(())
    }
}
