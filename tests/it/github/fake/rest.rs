//! The REST routes of the fake GitHub. It refuses fields that the real one would ignore.

use std::collections::HashMap;

use axum::Json;
use axum::extract::Query;
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use http::request::Parts;
use serde_json::{Value, json};

use super::git::try_git;
use super::{ACTIONS_TOKEN, Comment, FORMER_NAME, Issue, MAINTAINER, PERSONAL_TOKEN, REPO, World};

/// Far below GitHub's, so that any list of some length has pages.
const PAGE_SIZE: usize = 5;

/// A reply, or a status with its message.
type Outcome = Result<Value, (u16, &'static str)>;
const NOT_FOUND: (u16, &str) = (404, "Not Found");
const INVALID: (u16, &str) = (422, "Validation Failed");

impl World {
    pub(super) fn rest(&mut self, request: &Parts, route: &str, body: &[u8]) -> Response {
        let login = match header(request, "authorization").strip_prefix("Bearer ") {
            Some(ACTIONS_TOKEN) => "github-actions[bot]",
            Some(PERSONAL_TOKEN) => MAINTAINER,
            _ => return error(401, "Bad credentials", &[]),
        };
        let method = request.method.as_str();
        if let Some(rest) = route.strip_prefix(&format!("repos/{FORMER_NAME}/")) {
            let query = request.uri.query().unwrap_or_default();
            let to = format!("{}/api/v3/repositories/1/{rest}?{query}", self.url);
            return error(if method == "GET" { 301 } else { 307 }, "Moved", &[("location", to)]);
        }
        let Query(query) = Query::try_from_uri(&request.uri).unwrap();
        let in_repo = route.strip_prefix(&format!("repos/{REPO}/"));
        let number = in_repo.and_then(|route| route.strip_prefix("issues/")?.parse::<usize>().ok());
        if let Some(there) = number.and_then(|number| self.issues.get(number - 1)?.transferred) {
            let to = format!("{}/api/v3/repositories/2/issues/{there}", self.url);
            return error(301, "Moved Permanently", &[("location", to)]);
        }
        if let Some(there) = route.strip_prefix("repositories/2/issues/") {
            let there = there.parse().ok();
            let here = self.issues.iter().position(|issue| issue.transferred == there).unwrap();
            let mut issue = self.issue_json(here as u64 + 1);
            issue["number"] = there.into();
            return Json(issue).into_response();
        }
        let outcome = match in_repo.or(route.strip_prefix("repositories/1/")) {
            Some(route) if method == "GET" => self.read(route, &query),
            Some(route) => self.write(method, route, login, &serde_json::from_slice(body).unwrap()),
            None if route == "user" && login == MAINTAINER => Ok(json!({ "login": login })),
            None if route == "user" => Err((403, "Resource not accessible by integration")),
            None => Err(NOT_FOUND),
        };
        match outcome {
            Ok(Value::Array(items)) => self.page(request, query, &items),
            Ok(reply) if method == "POST" => (StatusCode::CREATED, Json(reply)).into_response(),
            Ok(reply) => Json(reply).into_response(),
            Err((status, message)) => error(status, message, &[]),
        }
    }

    fn read(&mut self, route: &str, query: &HashMap<String, String>) -> Outcome {
        let git = |line: String| try_git(&self.repository, &line).map_err(|_| INVALID);
        match route.split('/').collect::<Vec<_>>()[..] {
            ["issues"] => {
                let state = query.get("state").map_or("open", String::as_str);
                let listed = (1..=self.listed_through.unwrap_or(self.issues.len() as u64)).rev();
                let listed = listed.filter(|number| {
                    let issue = &self.issues[*number as usize - 1];
                    let is_hidden = self.hides_pulls && issue.pull.is_some();
                    !issue.deleted && issue.transferred.is_none() && !is_hidden
                });
                let issues = listed.map(|number| self.issue_json(number));
                Ok(issues.filter(|issue| state == "all" || issue["state"] == state).collect())
            }
            ["issues", number] => {
                self.issue(number).map(|(it, _)| it).map(|it| self.issue_json(it))
            }
            ["issues", number, "comments"] => {
                let (number, _) = self.issue(number)?;
                let on_it = (1..).zip(&self.comments).filter(|(_, it)| it.issue == number);
                Ok(on_it.map(|(id, _)| self.comment_json(id)).collect())
            }
            ["pulls", number] => {
                let pull = self.issue(number)?.1.pull.clone().ok_or(NOT_FOUND)?;
                let source = if pull.from_fork { "stranger/engine" } else { REPO };
                Ok(json!({
                    "base": { "sha": pull.base, "repo": { "full_name": REPO } },
                    "head": { "sha": pull.head, "repo": { "full_name": source } },
                }))
            }
            ["collaborators", login, "permission"] => {
                Ok(json!({ "permission": if login == MAINTAINER { "write" } else { "read" } }))
            }
            ["commits", revision] => {
                let line = git(format!("rev-list --parents -1 {revision}"))?;
                let mut hashes = line.split(' ');
                let sha = hashes.next();
                let parents = Vec::from_iter(hashes.map(|sha| json!({ "sha": sha })));
                Ok(json!({ "sha": sha, "parents": parents }))
            }
            ["compare", range] => {
                let sha = git(format!("merge-base {}", range.replace("...", " ")))?;
                Ok(json!({ "merge_base_commit": { "sha": sha } }))
            }
            _ => Err(NOT_FOUND),
        }
    }

    fn write(&mut self, method: &str, route: &str, login: &str, fields: &Value) -> Outcome {
        check(fields)?;
        let text = |name: &str| fields[name].as_str().map(str::to_owned);
        let list = |name: &str| serde_json::from_value::<Vec<String>>(fields[name].clone()).ok();
        match (method, &route.split('/').collect::<Vec<_>>()[..]) {
            ("POST", ["issues"]) => {
                let assignees = list("assignees").unwrap_or_default();
                if assignees.iter().any(|login| login != MAINTAINER) {
                    return Err(INVALID);
                }
                self.issues.push(Issue {
                    title: text("title").ok_or(INVALID)?,
                    body: text("body").unwrap_or_default(),
                    author: login.into(),
                    labels: list("labels").unwrap_or_default(),
                    assignees,
                    ..Issue::default()
                });
                Ok(self.issue_json(self.issues.len() as u64))
            }
            ("PATCH", ["issues", number]) => {
                let (number, issue) = self.issue(number)?;
                issue.title = text("title").unwrap_or(issue.title.clone());
                issue.body = text("body").unwrap_or(issue.body.clone());
                issue.labels = list("labels").unwrap_or(issue.labels.clone());
                if text("state").is_some_and(|state| (state == "closed") != issue.closed) {
                    (issue.closed, issue.state_reason) = (!issue.closed, text("state_reason"));
                }
                Ok(self.issue_json(number))
            }
            ("POST", ["issues", number, "assignees"]) => {
                let (number, issue) = self.issue(number)?;
                let logins = list("assignees").ok_or(INVALID)?;
                issue.assignees.extend(logins.into_iter().filter(|login| login == MAINTAINER));
                Ok(self.issue_json(number))
            }
            ("POST", ["issues", number, "comments"]) => {
                let (issue, Issue { locked: false, .. }) = self.issue(number)? else {
                    return Err((403, "Unable to create comment because issue is locked."));
                };
                let body = text("body").ok_or(INVALID)?;
                self.comments.push(Comment { issue, author: login.into(), body });
                Ok(self.comment_json(self.comments.len() as u64))
            }
            ("PATCH", ["issues", "comments", id]) => {
                let id: u64 = id.parse().unwrap();
                self.comments[id as usize - 1].body = text("body").ok_or(INVALID)?;
                Ok(self.comment_json(id))
            }
            ("POST", ["issues", "comments", id, "reactions"]) => {
                self.reactions.push((id.parse().unwrap(), text("content").ok_or(INVALID)?));
                Ok(fields.clone())
            }
            ("POST", ["statuses", commit]) => {
                self.statuses.push((commit.to_string(), fields.clone()));
                Ok(fields.clone())
            }
            _ => Err(NOT_FOUND),
        }
    }

    fn issue(&mut self, number: &str) -> Result<(u64, &mut Issue), (u16, &'static str)> {
        let number: u64 = number.parse().map_err(|_| NOT_FOUND)?;
        let issue = self.issues.get_mut(number as usize - 1).ok_or(NOT_FOUND)?;
        if issue.deleted { Err((410, "This issue was deleted")) } else { Ok((number, issue)) }
    }

    pub(super) fn issue_json(&self, number: u64) -> Value {
        let issue = &self.issues[number as usize - 1];
        let mut reply = json!({
            "number": number,
            "title": issue.title,
            "body": (!issue.body.is_empty()).then_some(&issue.body),
            "state": if issue.closed { "closed" } else { "open" },
            "user": user(&issue.author),
            "labels": Vec::from_iter(issue.labels.iter().map(|name| json!({ "name": name }))),
        });
        if issue.pull.is_some() {
            let url = format!("{}/api/v3/repos/{REPO}/pulls/{number}", self.url);
            reply["pull_request"] = json!({ "url": url });
        }
        reply
    }

    pub(super) fn comment_json(&self, id: u64) -> Value {
        let comment = &self.comments[id as usize - 1];
        json!({ "id": id, "body": comment.body, "user": user(&comment.author) })
    }

    fn page(
        &self,
        request: &Parts,
        mut query: HashMap<String, String>,
        items: &[Value],
    ) -> Response {
        let number = |name, default| query.get(name).map_or(default, |text| text.parse().unwrap());
        let (page, size) = (number("page", 1), number("per_page", 30).min(PAGE_SIZE));
        let shown = items.chunks(size).nth(page - 1).unwrap_or_default();
        let mut response = Json(shown).into_response();
        if items.len() > page * size {
            query.insert("page".into(), (page + 1).to_string());
            let url = format!("{}{}", self.url, request.uri.path());
            let next = reqwest::Url::parse_with_params(&url, query).unwrap();
            response
                .headers_mut()
                .insert("link", format!("<{next}>; rel=\"next\"").parse().unwrap());
        }
        response
    }
}

/// A deleted account is `null`.
fn user(login: &str) -> Value {
    if login.is_empty() { Value::Null } else { json!({ "login": login }) }
}

fn check(fields: &Value) -> Result<(), (u16, &'static str)> {
    let is_valid = fields.as_object().unwrap().iter().all(|(name, value)| {
        let text = value.as_str().unwrap_or_default();
        let one_of = |words: &str| words.split(' ').any(|word| word == text);
        match name.as_str() {
            "title" => text.chars().count() <= 256,
            "body" => text.len() <= 65_536,
            "description" => text.len() <= 140 && text.chars().all(|c| c.len_utf8() < 4),
            "state" => one_of("open closed pending success failure error"),
            "state_reason" => one_of("completed not_planned duplicate reopened"),
            "content" => one_of("+1 -1 laugh confused heart hooray rocket eyes"),
            name => ["labels", "assignees", "context", "target_url"].contains(&name),
        }
    });
    if is_valid { Ok(()) } else { Err(INVALID) }
}

pub(super) fn header<'a>(request: &'a Parts, name: &str) -> &'a str {
    request.headers.get(name).map_or("", |value| value.to_str().unwrap())
}

pub(super) fn error(status: u16, message: &str, headers: &[(&'static str, String)]) -> Response {
    let status = StatusCode::from_u16(status).unwrap();
    let mut response = (status, Json(json!({ "message": message }))).into_response();
    for (name, value) in headers {
        response.headers_mut().insert(*name, value.parse().unwrap());
    }
    response
}
