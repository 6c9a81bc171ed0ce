//! The routes that perfhound uses.
//!
//! The types hold only the fields that are read: octocrab's own models refuse a whole page for one
//! deleted user, and cannot parse the `write` permission.

use chrono::{DateTime, SecondsFormat, Utc};
use http::Method;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::client::{Fault, GitHub, Reply};
use super::marker;
use crate::report::github::is_revision;

/// Who `GITHUB_TOKEN` writes as.
const ACTIONS_BOT: &str = "github-actions[bot]";
/// Discussions draw from the same numbers as issues, and leave gaps.
const LONGEST_GAP: u64 = 3;
const MOST_UNLISTED_ISSUES: usize = 50;
/// Half of the requests that `GITHUB_TOKEN` has in an hour.
const MOST_UNLISTED_NUMBERS: u64 = 500;

#[derive(Clone, Debug, Deserialize)]
pub struct Issue {
    pub number: u64,
    pub title: String,
    body: Option<String>,
    pub state: State,
    pub user: Option<User>,
    #[serde(default)]
    pub labels: Vec<IgnoredAny>,
    pub pull_request: Option<IgnoredAny>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Open,
    Closed,
}

#[derive(Clone, Debug, Deserialize)]
pub struct User {
    pub login: String,
}

#[derive(Debug, Deserialize)]
pub struct Comment {
    pub id: u64,
    pub body: Option<String>,
    pub user: Option<User>,
}

#[derive(Deserialize)]
pub struct Pull {
    pub base: Branch,
    pub head: Branch,
}

#[derive(Deserialize)]
pub struct Branch {
    pub sha: String,
    /// Absent once a fork is deleted.
    pub repo: Option<Repository>,
}

#[derive(PartialEq, Deserialize)]
pub struct Repository {
    full_name: String,
}

#[derive(Deserialize)]
pub struct Commit {
    pub sha: String,
    #[serde(default)]
    pub parents: Vec<Commit>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Pending,
    Success,
    Failure,
    Error,
}

/// The marker of a comment that is posted once.
#[derive(Serialize, Deserialize)]
struct Said {
    said: String,
}

impl Issue {
    pub fn body(&self) -> &str {
        self.body.as_deref().unwrap_or_default()
    }
}

impl GitHub {
    /// Whether what `user` wrote can be perfhound's. Anyone can paste a marker.
    pub(super) async fn is_self(&self, user: Option<&User>) -> Reply<bool> {
        let ask = async || match self.get::<User>(&self.url("/user")).await {
            // An app's token, which `GITHUB_TOKEN` is, may not ask who it is.
            Err(fault) if fault.is_refusal(&[403]) => Ok(ACTIONS_BOT.to_owned()),
            reply => reply.map(|user| user.login),
        };
        let author = self.author.get_or_try_init(ask).await?;
        Ok(user.is_some_and(|user| {
            user.login == ACTIONS_BOT || user.login.eq_ignore_ascii_case(author)
        }))
    }

    /// `None` if it was deleted or transferred, or never was.
    pub(super) async fn issue(&self, number: u64) -> Reply<Option<Issue>> {
        let reply = self.get::<Issue>(&self.repo_url(format_args!("issues/{number}"))).await;
        // A transfer redirects to the other repository, whose numbers are other issues here.
        Ok(unless_refused(reply, &[404, 410])?.filter(|issue| issue.number == number))
    }

    /// The highest number in the list of issues, or 0.
    pub(super) async fn newest_listed(&self) -> Reply<u64> {
        let newest: Vec<Issue> = self.get(&self.repo_url("issues?state=all&per_page=1")).await?;
        Ok(newest.iter().map(|issue| issue.number).max().unwrap_or(0))
    }

    /// The issues that perfhound's login opened, in `state` and touched `since`, oldest first.
    ///
    /// Lists trail writes and have come back empty in outages, while reading by number does
    /// neither. So the issues after the newest listed one are read too.
    pub(super) async fn own_issues(&self, state: &str, since: DateTime<Utc>) -> Reply<Vec<Issue>> {
        let listed = self.newest_listed().await?;
        let since = since.to_rfc3339_opts(SecondsFormat::Secs, true);
        let url = self.repo_url(format_args!("issues?state={state}&since={since}&per_page=100"));
        let mut issues: Vec<Issue> = self.all_pages(url).await?;
        issues.extend(self.issues_after(listed).await?);
        let mut own = Vec::new();
        for issue in issues {
            if issue.pull_request.is_none() && self.is_self(issue.user.as_ref()).await? {
                own.push(issue);
            }
        }
        own.sort_by_key(|issue| issue.number);
        Ok(own)
    }

    /// A token that may not read pull requests gets lists without them, and may get 403 for each.
    async fn issues_after(&self, listed: u64) -> Reply<Vec<Issue>> {
        let (mut issues, mut last_found) = (Vec::new(), listed);
        for number in listed + 1..=listed + MOST_UNLISTED_NUMBERS {
            match self.issue(number).await {
                Ok(None) if number == last_found + LONGEST_GAP => return Ok(issues),
                Ok(None) => continue,
                Ok(Some(issue)) if issue.pull_request.is_none() => issues.push(issue),
                Err(fault) if !fault.is_refusal(&[403]) => return Err(fault),
                Ok(Some(_)) | Err(_) => {}
            }
            last_found = number;
            if issues.len() > MOST_UNLISTED_ISSUES {
                break;
            }
        }
        let why = "its list of issues is far behind, or the token may not read pull requests";
        Err(Fault::Unreachable(why.to_owned()))
    }

    /// perfhound's first comment on an issue or pull request whose body `matches`.
    pub(super) async fn own_comment(
        &self,
        number: u64,
        matches: impl Fn(&str) -> bool,
    ) -> Reply<Option<Comment>> {
        let url = self.repo_url(format_args!("issues/{number}/comments?per_page=100"));
        for comment in self.all_pages::<Comment>(url).await? {
            if comment.body.as_deref().is_some_and(&matches)
                && self.is_self(comment.user.as_ref()).await?
            {
                return Ok(Some(comment));
            }
        }
        Ok(None)
    }

    /// `matches` tells the comment by its body, should the reply be lost.
    pub(super) async fn add_comment(
        &self,
        number: u64,
        body: &str,
        matches: impl Fn(&str) -> bool,
    ) -> Reply<()> {
        let url = self.repo_url(format_args!("issues/{number}/comments"));
        let find = async || self.own_comment(number, &matches).await;
        self.create(&url, &json!({ "body": body }), find).await.map(drop)
    }

    /// octocrab's `update_comment` sends POST, where GitHub documents PATCH.
    pub(super) async fn edit_comment(&self, id: u64, body: &str) -> Reply<()> {
        let url = self.repo_url(format_args!("issues/comments/{id}"));
        self.set(Method::PATCH, &url, &json!({ "body": body })).await
    }

    /// Comments, unless a comment with this `key` is there already.
    pub(super) async fn say_once(&self, number: u64, key: &str, text: &str) -> Reply<()> {
        let matches = |body: &str| marker::read(body).is_some_and(|Said { said }| said == key);
        if self.own_comment(number, matches).await?.is_some() {
            return Ok(());
        }
        self.add_comment(number, &marker::put(&Said { said: key.to_owned() }, text), matches).await
    }

    /// A reaction is a courtesy, so a refusal of it stops nothing.
    pub(super) async fn react(&self, comment: u64, reaction: &str) -> Reply<()> {
        let url = self.repo_url(format_args!("issues/comments/{comment}/reactions"));
        let reply = self.set(Method::POST, &url, &json!({ "content": reaction })).await;
        unless_refused(reply, &[403, 404]).map(drop)
    }

    /// `description` is at most 140 characters, none of them an emoji.
    pub(super) async fn set_status(
        &self,
        commit: &str,
        status: Status,
        description: &str,
        link: Option<&str>,
    ) -> Reply<()> {
        let fields = json!({
            "context": "perfhound", "state": status, "description": description, "target_url": link,
        });
        self.set(Method::POST, &self.repo_url(format_args!("statuses/{commit}")), &fields).await
    }

    pub(super) async fn can_write(&self, login: &str) -> Reply<bool> {
        let url = self.repo_url(format_args!("collaborators/{login}/permission"));
        let reply = unless_refused(self.get::<Value>(&url).await, &[404])?;
        Ok(reply
            .is_some_and(|reply| matches!(reply["permission"].as_str(), Some("admin" | "write"))))
    }

    pub(super) async fn pull(&self, number: u64) -> Reply<Pull> {
        self.get(&self.repo_url(format_args!("pulls/{number}"))).await
    }

    /// `revision` is a hash, a branch or a tag.
    pub(super) async fn commit(&self, revision: &str) -> Reply<Option<Commit>> {
        if !is_revision(revision) {
            return Ok(None);
        }
        let url = self.repo_url(format_args!("commits/{revision}"));
        unless_refused(self.get(&url).await, &[404, 422])
    }

    pub(super) async fn merge_base(&self, base: &str, head: &str) -> Reply<String> {
        #[derive(Deserialize)]
        struct Comparison {
            merge_base_commit: Commit,
        }
        let url = self.repo_url(format_args!("compare/{base}...{head}?per_page=1"));
        Ok(self.get::<Comparison>(&url).await?.merge_base_commit.sha)
    }
}

fn unless_refused<T>(reply: Reply<T>, statuses: &[u16]) -> Reply<Option<T>> {
    match reply {
        Err(fault) if fault.is_refusal(statuses) => Ok(None),
        reply => reply.map(Some),
    }
}
