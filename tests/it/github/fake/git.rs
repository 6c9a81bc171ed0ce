//! The repository of the fake GitHub, which is private: git needs the token too.

use std::io::{Seek, Write};
use std::path::Path;
use std::process::Command;

use axum::response::Response;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::request::Parts;

use super::ACTIONS_TOKEN;
use super::rest::{error, header};

/// Runs git in `folder`, and gives what it printed.
#[track_caller]
pub fn git(folder: &Path, line: &str) -> String {
    try_git(folder, line).unwrap_or_else(|complaint| panic!("git {line}: {complaint}"))
}

pub(super) fn try_git(folder: &Path, line: &str) -> Result<String, String> {
    let output = Command::new("git")
        .args(["-c", "user.name=test", "-c", "user.email=test@invalid"])
        .args(shell_words::split(line).unwrap())
        .env("GIT_CONFIG_GLOBAL", "/dev/null")
        .current_dir(folder)
        .output()
        .unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
}

/// Hands a request to `git http-backend`, which speaks CGI.
pub(super) fn serve(repository: &Path, request: &Parts, route: &str, body: &[u8]) -> Response {
    let login = BASE64_STANDARD.encode(format!("x-access-token:{ACTIONS_TOKEN}"));
    if header(request, "authorization") != format!("Basic {login}") {
        return error(403, "Repository not found", &[]);
    }
    let mut input = tempfile::tempfile().unwrap();
    input.write_all(body).and_then(|()| input.rewind()).unwrap();
    let output = Command::new("git")
        .arg("http-backend")
        .env("GIT_PROJECT_ROOT", repository)
        .env("GIT_HTTP_EXPORT_ALL", "1")
        .env("REMOTE_USER", "x-access-token")
        .env("PATH_INFO", route)
        .env("REQUEST_METHOD", request.method.as_str())
        .env("QUERY_STRING", request.uri.query().unwrap_or_default())
        .env("CONTENT_TYPE", header(request, "content-type"))
        .env("HTTP_CONTENT_ENCODING", header(request, "content-encoding"))
        .env("GIT_PROTOCOL", header(request, "git-protocol"))
        .stdin(input)
        .output()
        .unwrap()
        .stdout;
    let end = memchr::memmem::find(&output, b"\r\n\r\n").unwrap();
    let headers = str::from_utf8(&output[..end]).unwrap().lines();
    let headers = headers.filter_map(|line| line.split_once(": "));
    let response = headers.fold(Response::builder(), |to, (name, value)| to.header(name, value));
    response.body(output[end + 4..].to_vec().into()).unwrap()
}
