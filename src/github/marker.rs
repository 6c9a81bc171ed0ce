//! The hidden first line by which perfhound knows its own issues and comments.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::model::digest;

const START: &str = "<!-- perfhound ";
const END: &str = " -->";

pub fn put(marker: &impl Serialize, text: &str) -> String {
    let json = serde_json::to_string(marker).expect("a marker is plain data");
    format!("{START}{}{END}\n\n{}", json.replace('>', r"\u003e"), text.trim())
}

/// Only the very start counts, so a marker that is quoted or stands in a log does not.
pub fn read<T: DeserializeOwned>(body: &str) -> Option<T> {
    serde_json::from_str(split(body)?.0).ok()
}

/// `body` without its marker.
pub fn text(body: &str) -> &str {
    split(body).map_or(body, |(_, text)| text).trim()
}

/// A short name that follows from `content`.
pub fn fingerprint(content: &[u8]) -> String {
    digest(content, 8)
}

fn split(body: &str) -> Option<(&str, &str)> {
    body.strip_prefix(START)?.split_once(END)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_marker_cannot_be_ended_early_or_quoted() {
        let body = put(&"a --> b", "text");
        assert_eq!(read::<String>(&body).unwrap(), "a --> b");
        assert_eq!(text(&body), "text");
        assert_eq!(read::<String>(&format!("> {body}")), None);
    }
}
