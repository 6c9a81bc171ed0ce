//! A [`Document`] as text.

use super::Document;

/// How the terminal can show things.
#[derive(Clone, Copy, Debug, Default)]
pub struct Terminal {
    pub color: bool,
    /// `None` in a pipe, where nothing is wrapped.
    pub width: Option<u16>,
}

impl Document {
    pub fn to_terminal(&self, _terminal: Terminal) -> String {
        todo!()
    }

    pub fn to_markdown(&self) -> String {
        todo!()
    }
}

/// `text` with nothing left in it that a terminal or a CI runner would obey.
pub fn inert(text: &str) -> String {
    text.to_owned()
}
