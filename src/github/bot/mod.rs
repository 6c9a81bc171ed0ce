//! The `/perf` commands and the manual rerun.
//!
//! Measuring takes three jobs. A trusted one fixes a [`Job`]. One with no secret and no write token
//! runs the code. A trusted one reads its [`Finding`], believing as little as it can, and answers.

mod command;
mod finding;
mod job;
mod pull_request;
mod rerun;

use anyhow::Result;
use serde::Deserialize;
use serde::de::IgnoredAny;

pub use finding::Finding;
pub use job::{Catalog, Job, Thread};
pub use rerun::Rerun;

use super::api::User;
use super::{GitHub, marker};
use crate::report::Document;
use crate::report::github::{body, replies};
pub use command::Command;

/// The payload of an `issue_comment` event.
#[derive(Deserialize)]
pub struct CommentEvent {
    action: String,
    issue: Conversation,
    comment: Comment,
}

#[derive(Deserialize)]
struct Conversation {
    number: u64,
    pull_request: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Comment {
    id: u64,
    body: String,
    user: User,
}

/// What is left to do about a comment whose author may give it.
pub enum Order<'a> {
    Measure { head: Option<&'a str>, only: Option<&'a str> },
    Accept { reason: &'a str },
}

pub struct Bot<'a> {
    pub github: &'a GitHub,
    /// The address of the CI run that the bot is part of.
    pub run: Option<&'a str>,
}

impl CommentEvent {
    pub fn author(&self) -> &str {
        &self.comment.user.login
    }

    pub fn number(&self) -> u64 {
        self.issue.number
    }
}

impl Bot<'_> {
    /// Answers whatever needs no more than an answer. The bot's own comments begin with a marker,
    /// so it never takes them for commands.
    pub async fn authorise<'a>(&self, event: &'a CommentEvent) -> Result<Option<Order<'a>>> {
        let command = Command::parse(&event.comment.body).filter(|_| event.action == "created");
        let is_pull_request = event.issue.pull_request.is_some();
        let refusal = match command {
            None => return Ok(None),
            Some(Command::Help) => {
                return self.reply(event, "eyes", &replies::help()).await.map(|()| None);
            }
            Some(Command::Unknown(word)) => replies::unknown(word),
            _ if !self.github.can_write(event.author()).await? => replies::needs_write_access(),
            Some(Command::Run { .. }) if !is_pull_request => replies::needs_pull_request(),
            Some(Command::Run { head, only }) => return Ok(Some(Order::Measure { head, only })),
            Some(Command::Accept { .. }) if is_pull_request => replies::needs_incident(),
            Some(Command::Accept { reason: "" }) => replies::needs_reason(),
            Some(Command::Accept { reason }) => return Ok(Some(Order::Accept { reason })),
        };
        self.refuse(event, &refusal).await.map(|()| None)
    }

    pub async fn refuse(&self, event: &CommentEvent, why: &Document) -> Result<()> {
        self.reply(event, "confused", why).await
    }

    pub async fn agree(&self, event: &CommentEvent) -> Result<()> {
        Ok(self.github.react(event.comment.id, "+1").await?)
    }

    /// Puts `answer`, which tells of `finding`, where the job was asked for.
    pub async fn answer(&self, job: &Job, finding: &Finding, answer: &Document) -> Result<()> {
        match job.answer_on {
            Thread::PullRequest { number, request } => {
                self.show(job, number, request, answer, finding.status()).await
            }
            Thread::Issue(number) => {
                let text = body(answer);
                let key = format!("answer-{}", marker::fingerprint(text.as_bytes()));
                Ok(self.github.say_once(number, &key, &text).await?)
            }
            Thread::Nowhere => Ok(()),
        }
    }

    async fn reply(&self, event: &CommentEvent, reaction: &str, text: &Document) -> Result<()> {
        self.github.react(event.comment.id, reaction).await?;
        let key = format!("reply-{}", event.comment.id);
        Ok(self.github.say_once(event.number(), &key, &body(text)).await?)
    }
}
