//! Sends requests as GitHub asks: one at a time, writes spaced out, and waiting when told to.
//!
//! octocrab's own retries are left out of the build, as they resend a POST that may have landed.

use std::cell::Cell;
use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, bail};
use chrono::Utc;
use http::{Method, StatusCode};
use octocrab::{FromResponse, GitHubError, Octocrab, Page};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::OnceCell;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use crate::model::Failure;

const TRIES: u32 = 4;
const REPLY_TIMEOUT: Duration = Duration::from_secs(30);
/// A longer wait is left to the next `report`, so that a job does not idle for an hour.
const LONGEST_WAIT: Duration = Duration::from_secs(600);

/// `OWNER/NAME`.
#[derive(Clone, Debug)]
pub struct Repo(String);

pub struct Access {
    pub repo: Repo,
    pub api_url: String,
    pub token: String,
    /// The login that `token` writes as, where GitHub cannot be asked.
    pub author: Option<String>,
    /// The time between writes, and the unit of every back-off.
    pub pause: Duration,
}

pub struct GitHub {
    octocrab: Octocrab,
    api_url: String,
    pub(super) repo: Repo,
    pub(super) author: OnceCell<String>,
    pause: Duration,
    next_write: Cell<Instant>,
}

#[derive(Debug)]
pub(super) enum Fault {
    /// GitHub said no, and would again.
    Refused(StatusCode, String),
    /// No usable reply came. A write may have landed all the same.
    Unsure(String),
    /// Trying further is of no use for now.
    Unreachable(String),
}

pub(super) type Reply<T> = Result<T, Fault>;

impl GitHub {
    pub fn new(access: Access) -> anyhow::Result<Self> {
        let api_url = access.api_url.trim_end_matches('/').to_owned();
        let is_web = |url: http::Uri| matches!(url.scheme_str(), Some("http" | "https"));
        if !api_url.parse().is_ok_and(is_web) {
            bail!("`{api_url}` is not the URL of GitHub's API, such as https://HOST/api/v3");
        }
        let token = access.token.trim();
        if !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            bail!("GITHUB_TOKEN holds characters that no token has");
        }
        let octocrab = Octocrab::builder()
            .base_uri(&api_url)?
            .personal_token(token)
            .build()
            .context(Failure::new("cannot set up the connection to GitHub"))?;
        Ok(Self {
            octocrab,
            api_url,
            repo: access.repo,
            author: OnceCell::new_with(access.author),
            pause: access.pause,
            next_write: Cell::new(Instant::now()),
        })
    }

    pub(super) fn url(&self, path: &str) -> String {
        format!("{}{path}", self.api_url)
    }

    pub(super) fn repo_url(&self, path: impl fmt::Display) -> String {
        self.url(&format!("/repos/{}/{path}", self.repo))
    }

    pub(super) async fn get<T: FromResponse>(&self, url: &str) -> Reply<T> {
        self.persist(async |_| self.once(Method::GET, url, None).await).await
    }

    pub(super) async fn all_pages<T: DeserializeOwned>(&self, url: String) -> Reply<Vec<T>> {
        let (mut items, mut next) = (Vec::new(), Some(url));
        while let Some(url) = next {
            let page: Page<T> = self.get(&url).await?;
            items.extend(page.items);
            next = page.next.map(|url| url.to_string());
        }
        Ok(items)
    }

    /// For a write that does no harm when it lands twice.
    pub(super) async fn set(&self, method: Method, url: &str, body: &Value) -> Reply<()> {
        self.persist(async |_| self.once::<Value>(method.clone(), url, Some(body)).await.map(drop))
            .await
    }

    /// For a write that must land once. After a lost reply, `find` looks for what it made.
    pub(super) async fn create<T: DeserializeOwned>(
        &self,
        url: &str,
        body: &Value,
        find: impl AsyncFn() -> Reply<Option<T>>,
    ) -> Reply<T> {
        self.persist(async |again| {
            if again && let Some(made) = find().await? {
                return Ok(made);
            }
            self.once(Method::POST, url, Some(body)).await
        })
        .await
    }

    async fn persist<T>(&self, attempt: impl AsyncFn(bool) -> Reply<T>) -> Reply<T> {
        let mut tries = 0;
        loop {
            tries += 1;
            match attempt(tries > 1).await {
                Err(Fault::Unsure(why)) if tries == TRIES => return Err(Fault::Unreachable(why)),
                Err(Fault::Unsure(_)) => sleep(self.pause * (1 << (tries - 1))).await,
                reply => return reply,
            }
        }
    }

    /// Sends again only what GitHub has surely not acted on: after a rate limit or a move.
    async fn once<T: FromResponse>(
        &self,
        method: Method,
        url: &str,
        body: Option<&Value>,
    ) -> Reply<T> {
        let mut url = url.to_owned();
        let mut tries = 0;
        loop {
            let request = format!("{method} {url}");
            let error = match self.exchange(&method, &url, body).await {
                Some(Ok(reply)) => return Ok(reply),
                Some(Err(octocrab::Error::GitHub { source, .. })) => source,
                Some(Err(error)) => {
                    let cause = anyhow::Error::new(error).root_cause().to_string();
                    return Err(Fault::Unsure(format!("{request}: {cause}")));
                }
                None => return Err(Fault::Unsure(format!("{request}: no reply in time"))),
            };
            let why = format!("{request}: {}", describe(&error));
            let wait = self.rate_limit_wait(&error, tries);
            let moved = header(&error, "location").filter(|to| to.starts_with(&self.url("/")));
            tries += 1;
            match (wait, moved) {
                (Some(wait), _) if tries == TRIES || wait > LONGEST_WAIT => {
                    let wait = humantime::format_duration(Duration::from_secs(wait.as_secs()));
                    return Err(Fault::Unreachable(format!("{why}; try again in {wait}")));
                }
                (Some(wait), _) => sleep(wait).await,
                // octocrab follows a redirect only for a request without a body.
                (None, Some(to)) if tries < TRIES => url = to.to_owned(),
                _ if error.status_code.is_server_error() => return Err(Fault::Unsure(why)),
                _ => return Err(Fault::Refused(error.status_code, why)),
            }
        }
    }

    /// `None` after a time-out.
    async fn exchange<T: FromResponse>(
        &self,
        method: &Method,
        url: &str,
        body: Option<&Value>,
    ) -> Option<octocrab::Result<T>> {
        if method != Method::GET {
            sleep_until(self.next_write.get()).await;
        }
        let reply = timeout(REPLY_TIMEOUT, async {
            let request = http::Request::builder().method(method).uri(url);
            let response = self.octocrab.execute(self.octocrab.build_request(request, body)?);
            T::from_response(octocrab::map_github_error(response.await?).await?).await
        })
        .await;
        if method != Method::GET {
            self.next_write.set(Instant::now() + self.pause);
        }
        reply.ok()
    }

    /// In the order that GitHub's "Rate limits for the REST API" gives.
    fn rate_limit_wait(&self, error: &GitHubError, tries: u32) -> Option<Duration> {
        let number = |name| header(error, name)?.parse::<u64>().ok();
        let too_many = error.status_code == StatusCode::TOO_MANY_REQUESTS;
        if !too_many && error.status_code != StatusCode::FORBIDDEN {
            None
        } else if let Some(seconds) = number("retry-after") {
            Some(Duration::from_secs(seconds))
        } else if let (Some(0), Some(reset)) =
            (number("x-ratelimit-remaining"), error.rate_limit_reset)
        {
            let seconds = reset.saturating_sub(Utc::now().timestamp().unsigned_abs());
            Some(Duration::from_secs(seconds).saturating_add(self.pause))
        } else {
            let limited = too_many || error.message.to_lowercase().contains("rate limit");
            limited.then(|| self.pause * (60 << tries))
        }
    }
}

fn header<'a>(error: &'a GitHubError, name: &str) -> Option<&'a str> {
    error.headers.as_ref()?.get(name)?.to_str().ok()
}

/// The status and the start of the message, which from a proxy can be a whole page.
fn describe(error: &GitHubError) -> String {
    let details = error.errors.iter().flatten().map(|detail| format!(" {detail}"));
    let message = error.message.clone() + &details.collect::<String>();
    let hint = match error.status_code {
        StatusCode::UNAUTHORIZED => " (check GITHUB_TOKEN)",
        StatusCode::NOT_FOUND => " (check the repository's name, and that the token can see it)",
        _ => "",
    };
    format!("{} {message:.300}{hint}", error.status_code.as_u16())
}

impl Fault {
    pub(super) fn is_refusal(&self, statuses: &[u16]) -> bool {
        matches!(self, Self::Refused(status, _) if statuses.contains(&status.as_u16()))
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Refused(_, why) => write!(f, "GitHub refused {why}"),
            Self::Unsure(why) | Self::Unreachable(why) => write!(f, "cannot reach GitHub: {why}"),
        }
    }
}

impl From<Fault> for anyhow::Error {
    fn from(fault: Fault) -> Self {
        Failure::new(fault.to_string()).into()
    }
}

impl FromStr for Repo {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        let is_name = |name: &str| {
            name.contains(|c| c != '.')
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        match text.split_once('/') {
            Some((owner, name)) if is_name(owner) && is_name(name) => Ok(Self(text.to_owned())),
            _ => bail!("write a repository as OWNER/NAME"),
        }
    }
}

impl fmt::Display for Repo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
