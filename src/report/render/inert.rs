//! Text that neither a terminal nor a CI runner obeys.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

/// `text` with nothing left in it that a terminal or a CI runner would obey.
pub fn inert(text: &str) -> String {
    without_commands(&printable(text))
}

/// Drops colour codes and invisible characters, which could hide a command or reorder a line.
pub(super) fn printable(text: &str) -> Cow<'_, str> {
    static UNPRINTABLE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\x1b\[[0-?]*[ -/]*[@-~]|[\p{Cc}\p{Cf}--\n\t]").unwrap());
    if text.chars().all(|c| matches!(c, ' '..='~' | '\n' | '±' | 'µ' | '×' | '→' | '▁'..='█'))
    {
        return text.into();
    }
    let lines = text.replace("\r\n", "\n").replace(['\r', '\u{2028}', '\u{2029}'], "\n");
    UNPRINTABLE.replace_all(&lines, "").into_owned().into()
}

pub(super) fn one_line(text: &str) -> String {
    printable(text).replace(['\n', '\t'], " ")
}

/// A GitHub Actions runner obeys `::name` at the start of a line, and `##[name]` anywhere.
pub(super) fn without_commands(text: &str) -> String {
    let defuse = |line: &str| {
        if line.trim_start().starts_with("::") {
            line.replacen("::", ": :", 1)
        } else {
            line.to_owned()
        }
    };
    text.replace("##[", "## [").split_inclusive('\n').map(defuse).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_and_control_characters_are_defused() {
        for (text, expected) in [
            ("  ::error::boom", "  : :error::boom"),
            ("ok\r::stop-commands::x", "ok\n: :stop-commands::x"),
            ("\x1b[31m::add-mask::x\x1b[0m", ": :add-mask::x"),
            ("a ##\u{200b}[group]", "a ## [group]"),
            ("bell\x07 \u{202e}txet", "bell txet"),
            ("at::native::kernel\t模型", "at::native::kernel\t模型"),
        ] {
            assert_eq!(inert(text), expected);
        }
    }
}
