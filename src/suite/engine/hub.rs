//! The name of a model on Hugging Face.

use std::fmt;

/// `OWNER/NAME`, `OWNER/NAME:Q4_K_M` or `OWNER/NAME/FILE.gguf`, with an optional `@REVISION`.
#[derive(Debug, PartialEq, Eq)]
pub struct HubModel<'a> {
    pub repository: &'a str,
    pub file: HubFile<'a>,
    pub revision: &'a str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HubFile<'a> {
    Unnamed,
    Quantization(&'a str),
    Path(&'a str),
}

impl<'a> HubModel<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let is_plain = |part: &str| {
            part.starts_with(|first: char| first.is_ascii_alphanumeric())
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.+".contains(c))
        };
        let (name, revision) = text.split_once('@').unwrap_or((text, "main"));
        let (repository, file) = match (name.split_once(':'), name.match_indices('/').nth(1)) {
            (Some((repository, wanted)), _) => (repository, HubFile::Quantization(wanted)),
            (None, Some((at, _))) => (&name[..at], HubFile::Path(&name[at + 1..])),
            (None, None) => (name, HubFile::Unnamed),
        };
        let valid = name.split(['/', ':']).chain([revision]).all(is_plain)
            && repository.matches('/').count() == 1
            && matches!(file, HubFile::Path(_)) == name.ends_with(".gguf");
        valid.then_some(Self { repository, file, revision })
    }
}

impl fmt::Display for HubModel<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.file {
            HubFile::Unnamed => write!(f, "{}", self.repository)?,
            HubFile::Quantization(wanted) => write!(f, "{}:{wanted}", self.repository)?,
            HubFile::Path(path) => write!(f, "{}/{path}", self.repository)?,
        }
        if self.revision == "main" { Ok(()) } else { write!(f, "@{}", self.revision) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_told_from_paths() {
        for name in ["a/b", "a/b:Q4_K_M", "a/b/c/d.gguf@v1.0"] {
            assert_eq!(HubModel::parse(name).unwrap().to_string(), name);
        }
        for path in ["b", "models/b.gguf", "/a/b", "./a/b.gguf", "a/b/c", "a/b/../c.gguf", "a/b@"] {
            assert_eq!(HubModel::parse(path), None, "{path}");
        }
    }
}
