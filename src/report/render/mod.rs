//! A [`Document`](super::Document) as text. All escaping happens here.

mod budget;
mod html;
mod inert;
mod markdown;
mod terminal;

pub use inert::inert;
pub use terminal::Terminal;

/// `url` as it may stand in a link, if it is a web address or a relative one.
pub(super) fn safe_url(url: &str) -> Option<String> {
    let is_web = url.starts_with("https://") || url.starts_with("http://");
    let mut encoded = String::new();
    for byte in url.bytes() {
        if byte.is_ascii_alphanumeric() || b"-._~:/?#@&=+,;%".contains(&byte) {
            encoded.push(byte.into());
        } else {
            encoded.push_str(&format!("%{byte:02X}"));
        }
    }
    (is_web || !(url.contains(':') || url.starts_with("//"))).then_some(encoded)
}
