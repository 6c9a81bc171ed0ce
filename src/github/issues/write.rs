//! Carries out a [`Change`], in an order that is safe to cut short and repeat.

use chrono::Utc;
use http::Method;
use serde_json::json;

use super::change::{Action, Change};
use super::survey::Case;
use crate::github::GitHub;
use crate::github::api::Issue;
use crate::github::client::Reply;

/// Gives the issue's number. What GitHub would not do, short of the issue itself, joins `warnings`.
pub async fn write(
    github: &GitHub,
    case: &Case<'_>,
    change: &Change,
    warnings: &mut Vec<String>,
) -> Reply<u64> {
    let Some(Issue { number, .. }) = case.issue else {
        return open(github, case, change, warnings).await;
    };
    if !change.action.writes() {
        return Ok(number);
    }
    // The edit comes last, as its marker says that all the rest is done.
    if let Some(comment) = &change.comment {
        match github.say_once(number, &change.comment_key, comment).await {
            Err(fault) if fault.is_refusal(&[403]) => warnings.push(format!("no comment: {fault}")),
            said => said?,
        }
    }
    if !change.assignees.is_empty() {
        let url = github.repo_url(format_args!("issues/{number}/assignees"));
        match github.set(Method::POST, &url, &json!({ "assignees": change.assignees })).await {
            Err(fault) if fault.is_refusal(&[422]) => {
                warnings.push(format!("no assignee: {fault}"))
            }
            assigned => assigned?,
        }
    }
    // No `labels`: they would replace the ones that people added.
    let mut fields = json!({ "title": change.title, "body": change.body });
    let state = match change.action {
        Action::Reopen => Some(("open", "reopened")),
        Action::Close if change.is_fixed => Some(("closed", "completed")),
        Action::Close => Some(("closed", "not_planned")),
        _ => None,
    };
    if let Some((state, reason)) = state {
        fields["state"] = state.into();
        fields["state_reason"] = reason.into();
    }
    github.set(Method::PATCH, &github.repo_url(format_args!("issues/{number}")), &fields).await?;
    Ok(number)
}

async fn open(
    github: &GitHub,
    case: &Case<'_>,
    change: &Change,
    warnings: &mut Vec<String>,
) -> Reply<u64> {
    let find = async || {
        let issues = github.own_issues("all", case.since().unwrap_or_else(Utc::now)).await?;
        Ok(issues.into_iter().find(|issue| case.is_marked_on(issue)))
    };
    let create = async |assignees: &[String]| {
        let Change { title, body, labels, .. } = change;
        let fields =
            json!({ "title": title, "body": body, "labels": labels, "assignees": assignees });
        github.create(&github.repo_url("issues"), &fields, &find).await
    };
    let issue = match create(&change.assignees).await {
        // One login that cannot be assigned makes GitHub refuse the whole issue.
        Err(fault) if fault.is_refusal(&[422]) && !change.assignees.is_empty() => {
            warnings.push(format!("no assignee: {fault}"));
            create(&[]).await?
        }
        created => created?,
    };
    if issue.labels.is_empty() {
        warnings.push("GitHub dropped the labels and assignees: they need write access".to_owned());
    }
    if let Some(user) = &issue.user
        && !github.is_self(Some(user)).await?
    {
        warnings
            .push(format!("give `--author {}`, or a lost reply can double an issue", user.login));
    }
    Ok(issue.number)
}
