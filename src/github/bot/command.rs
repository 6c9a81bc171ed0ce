//! What a comment asks of the bot.

#[derive(Debug, PartialEq)]
pub enum Command<'a> {
    Run { head: Option<&'a str>, only: Option<&'a str> },
    Accept { reason: &'a str },
    Help,
    Unknown(&'a str),
}

impl<'a> Command<'a> {
    /// `None` unless the comment begins with `/perf`, so quoting a command does not give it.
    pub fn parse(comment: &'a str) -> Option<Self> {
        let (address, rest) = first_word(comment);
        if !address.eq_ignore_ascii_case("/perf") {
            return None;
        }
        let (verb, rest) = first_word(rest);
        Some(match verb.to_ascii_lowercase().as_str() {
            "run" => Self::run(rest.lines().next().unwrap_or_default()),
            "accept" => Self::Accept { reason: rest.trim() },
            "" | "help" => Self::Help,
            _ => Self::Unknown(verb),
        })
    }

    fn run(arguments: &'a str) -> Self {
        let (word, rest) = first_word(arguments);
        let word = unquoted(word);
        let is_hash = word.len() >= 7 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
        let (head, only) = if is_hash { (Some(word), rest) } else { (None, arguments) };
        Self::Run { head, only: Some(unquoted(only)).filter(|only| !only.is_empty()) }
    }
}

/// The rest keeps the space or line end that follows the word.
fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    text.split_at(text.find(char::is_whitespace).unwrap_or(text.len()))
}

/// People quote a filter as they would in a shell, or in Markdown.
fn unquoted(text: &str) -> &str {
    text.trim().trim_matches(['`', '\'', '"'])
}

#[cfg(test)]
mod tests {
    use super::Command::{self, Accept, Help, Run, Unknown};

    #[test]
    fn reads_commands_as_people_type_them() {
        for (comment, expected) in [
            ("/perf run", Some(Run { head: None, only: None })),
            (" /Perf  RUN\r\nthanks!", Some(Run { head: None, only: None })),
            ("/perf run `model=R1 MTP3`", Some(Run { head: None, only: Some("model=R1 MTP3") })),
            ("/perf run abc1234 c=4", Some(Run { head: Some("abc1234"), only: Some("c=4") })),
            ("/perf accept\nnew kernel", Some(Accept { reason: "new kernel" })),
            ("/perf", Some(Help)),
            ("/perf rnu", Some(Unknown("rnu"))),
            ("/perfect", None),
            ("> /perf run", None),
            ("please /perf run", None),
        ] {
            assert_eq!(Command::parse(comment), expected, "{comment}");
        }
    }
}
