//! A GitHub on loopback, with the limits, quirks and faults of the real one.
//!
//! Its API is below `/api/v3`, as on an Enterprise server, and it serves one git repository.

mod git;
mod rest;

use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use http::request::Parts;
use serde_json::{Value, json};

use crate::support::{Finished, Sandbox};
pub use git::git;

pub const REPO: &str = "example/engine";
/// Reads of this name get 301, and writes 307.
pub const FORMER_NAME: &str = "example/former";
/// Writes as `github-actions[bot]`, and may not ask who it is.
pub const ACTIONS_TOKEN: &str = "actions-token";
/// Writes as [`MAINTAINER`].
pub const PERSONAL_TOKEN: &str = "personal-token";
/// The one login with write access, and the one that can be assigned.
pub const MAINTAINER: &str = "maintainer";

pub struct FakeGitHub {
    world: Arc<Mutex<World>>,
    pub url: String,
    _runtime: tokio::runtime::Runtime,
    _folder: tempfile::TempDir,
}

#[derive(Default)]
pub struct World {
    /// Issues and pull requests. Number `n` is at `n - 1`.
    pub issues: Vec<Issue>,
    pub comments: Vec<Comment>,
    pub reactions: Vec<(u64, String)>,
    /// Each with its commit, oldest first.
    pub statuses: Vec<(String, Value)>,
    pub requests: Vec<Request>,
    /// Lists leave out the issues with higher numbers.
    pub listed_through: Option<u64>,
    /// As for a token without `pull-requests: read`, whose lists leave them out.
    pub hides_pulls: bool,
    /// Each strikes the next request that has this method and a path with this ending.
    pub faults: Vec<(&'static str, &'static str, Fault)>,
    /// A bare repository.
    pub repository: PathBuf,
    url: String,
}

#[derive(Clone, Debug, Default)]
pub struct Issue {
    pub title: String,
    pub body: String,
    pub author: String,
    pub closed: bool,
    pub state_reason: Option<String>,
    pub labels: Vec<String>,
    pub assignees: Vec<String>,
    pub locked: bool,
    pub deleted: bool,
    /// Its number in the repository that it was transferred to.
    pub transferred: Option<u64>,
    pub pull: Option<Pull>,
}

#[derive(Clone, Debug)]
pub struct Pull {
    pub base: String,
    pub head: String,
    pub from_fork: bool,
}

#[derive(Clone, Debug)]
pub struct Comment {
    pub issue: u64,
    pub author: String,
    pub body: String,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub at: Instant,
}

#[derive(Clone)]
pub enum Fault {
    /// The request is not acted on.
    Refuse { status: u16, message: &'static str, headers: Vec<(&'static str, String)> },
    /// It is acted on, and then a gateway answers 502.
    BadGateway,
    /// It is acted on, and then the connection breaks.
    HangUp,
}

impl FakeGitHub {
    pub fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        git(folder.path(), "init --quiet --bare --initial-branch=main origin.git");
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
        let runtime = runtime.unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let repository = folder.path().join("origin.git");
        let world =
            Arc::new(Mutex::new(World { repository, url: url.clone(), ..World::default() }));
        let app = axum::Router::new().fallback(serve).with_state(world.clone());
        runtime.spawn(axum::serve(listener, app).into_future());
        Self { world, url, _runtime: runtime, _folder: folder }
    }

    pub fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock().unwrap()
    }

    /// What a workflow's step has in its environment, with next to no pause between writes.
    pub fn variables(&self) -> [(&'static str, String); 5] {
        [
            ("GITHUB_API_URL", format!("{}/api/v3", self.url)),
            ("GITHUB_SERVER_URL", self.url.clone()),
            ("GITHUB_REPOSITORY", REPO.into()),
            ("GITHUB_TOKEN", ACTIONS_TOKEN.into()),
            ("PERFHOUND_PAUSE", "1ms".into()),
        ]
    }

    /// perfhound, pointed at this server.
    pub fn command(&self, sandbox: &Sandbox, line: &str) -> Command {
        let mut command = sandbox.command(line);
        command.envs(self.variables());
        command
    }

    pub fn run(&self, sandbox: &Sandbox, line: &str) -> Finished {
        self.command(sandbox, line).output().unwrap().into()
    }

    pub fn issues(&self) -> Vec<Issue> {
        self.world().issues.clone()
    }

    /// The comments on an issue or pull request, oldest first.
    pub fn comments(&self, issue: u64) -> Vec<String> {
        let world = self.world();
        world.comments.iter().filter(|it| it.issue == issue).map(|it| it.body.clone()).collect()
    }

    /// How many requests to the API were not reads.
    pub fn writes(&self) -> usize {
        self.world().requests.iter().filter(|request| request.method != "GET").count()
    }

    pub fn add_issue(&self, issue: Issue) -> u64 {
        let mut world = self.world();
        world.issues.push(issue);
        world.issues.len() as u64
    }

    /// Adds a person's comment, and gives the event that a workflow would get for it.
    pub fn add_comment(&self, issue: u64, author: &str, body: &str) -> Value {
        let mut world = self.world();
        world.comments.push(Comment { issue, author: author.into(), body: body.into() });
        let comment = world.comment_json(world.comments.len() as u64);
        json!({ "action": "created", "issue": world.issue_json(issue), "comment": comment })
    }

    pub fn fail(&self, method: &'static str, path_ending: &'static str, fault: Fault) {
        self.world().faults.push((method, path_ending, fault));
    }

    /// The paths on a branch of the repository.
    pub fn files(&self, branch: &str) -> Vec<String> {
        let listing = git(&self.world().repository, &format!("ls-tree -r --name-only {branch}"));
        listing.lines().map(str::to_owned).collect()
    }
}

impl Fault {
    pub fn status(status: u16, message: &'static str) -> Self {
        Self::Refuse { status, message, headers: Vec::new() }
    }
}

async fn serve(
    State(world): State<Arc<Mutex<World>>>,
    request: axum::extract::Request,
) -> Response {
    let (request, body) = request.into_parts();
    let body = axum::body::to_bytes(body, usize::MAX).await.unwrap();
    let mut world = world.lock().unwrap();
    let (method, path) = (request.method.as_str(), request.uri.path());
    let due = world.faults.iter().position(|(on, end, _)| *on == method && path.ends_with(end));
    let fault = due.map(|index| world.faults.remove(index).2);
    if path.starts_with("/api/") {
        world.requests.push(Request { method: method.into(), at: Instant::now() });
    }
    if let Some(Fault::Refuse { status, message, headers }) = fault {
        return rest::error(status, message, &headers);
    }
    let response = respond(&mut world, &request, &body);
    match fault {
        Some(Fault::BadGateway) => {
            (http::StatusCode::BAD_GATEWAY, "<html>502</html>").into_response()
        }
        Some(_) => {
            let broken = futures_util::stream::iter([Err::<Bytes, _>("hung up")]);
            Body::from_stream(broken).into_response()
        }
        None => response,
    }
}

fn respond(world: &mut World, request: &Parts, body: &[u8]) -> Response {
    let path = request.uri.path();
    if let Some(route) = path.strip_prefix("/api/v3/") {
        world.rest(request, route, body)
    } else if let Some(route) = path.strip_prefix(&format!("/{REPO}.git")) {
        git::serve(&world.repository, request, route, body)
    } else {
        rest::error(404, "Not Found", &[])
    }
}
