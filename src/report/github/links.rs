//! Addresses of a repository's pages.

use std::fmt::Display;

#[derive(Clone)]
pub struct Links {
    repository: String,
}

/// Whether `text` can be a hash, tag or branch, and stand in an address as it is.
pub fn is_revision(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && !text.contains("..")
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./+".contains(c))
}

impl Links {
    pub fn new(server: &str, repo: impl Display) -> Self {
        Self { repository: format!("{}/{repo}", server.trim_end_matches('/')) }
    }

    pub fn issue(&self, number: u64) -> String {
        format!("{}/issues/{number}", self.repository)
    }

    pub fn commit(&self, commit: &str) -> Option<String> {
        is_revision(commit).then(|| format!("{}/commit/{commit}", self.repository))
    }

    pub fn compare(&self, base: &str, head: &str) -> Option<String> {
        let is_range = base != head && is_revision(base) && is_revision(head);
        is_range.then(|| format!("{}/compare/{base}...{head}", self.repository))
    }

    /// Unlike a `raw.githubusercontent.com` address, this one shows in a private repository too.
    pub fn image(&self, branch: &str, path: &str) -> String {
        format!("{}/blob/{branch}/{path}?raw=true", self.repository)
    }
}
