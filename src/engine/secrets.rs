//! What an engine must not inherit, and what must never be shown.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::bytes::Regex;

use super::arguments;
use crate::suite::{EngineSpec, Variant};

const HIDDEN: &str = "***";

/// A shorter value would also turn up in text that has nothing to do with it.
const SHORTEST: usize = 6;

/// Secrets that are known by their look, or by what stands before them.
const SHAPES: [&str; 4] = [
    r"(?<flag>(?i:api[-_]key|hf[-_]token|password|secret)(?:=|': |\x22: )|--(?:api[-_]key|hf[-_]token|password) )[^\s,]+",
    r"(?<scheme>://)[^\s/@]+(?<host>@)",
    r"(?:hf|gh[pousr])_[A-Za-z0-9]{30,}",
    r"github_pat_\w{30,}",
];

/// Whether a variable or flag holds a secret. `MAX_TOKENS` and `TOKENIZERS_PARALLELISM` do not.
fn is_secret(name: &str) -> bool {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new("(?i-u)(token|key|auth|pass|[-_](pat|hft))$|secret|passw(or)?d|credential")
            .expect("the pattern is valid")
    });
    NAME.is_match(name.as_bytes()) && !name.to_lowercase().ends_with("bypass")
}

/// Whether a variable would let an engine act on GitHub, or on the job that runs it.
pub fn is_withheld(name: &str) -> bool {
    const COMMAND_FILES: [&str; 5] = ["ENV", "OUTPUT", "PATH", "STATE", "STEP_SUMMARY"];
    name.strip_prefix("GITHUB_").is_some_and(|rest| COMMAND_FILES.contains(&rest))
        || name.starts_with("ACTIONS_")
        || name.starts_with("GIT_CONFIG_")
        || (is_secret(name) && ["GITHUB_", "GH_", "INPUT_"].iter().any(|to| name.starts_with(to)))
}

/// perfhound's own environment, as far as it is text.
pub fn inherited() -> impl Iterator<Item = (String, String)> {
    std::env::vars_os()
        .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
}

/// Each `--flag value`, and each `NAME=value` also where it is a value itself, as of `--env=`.
fn named_values(words: &[String]) -> impl Iterator<Item = (String, String)> {
    let assigned = words.iter().flat_map(|word| {
        let outer = word.split_once('=');
        [outer, outer.and_then(|(_, value)| value.split_once('='))].into_iter().flatten()
    });
    let all = arguments::flags(words).chain(assigned);
    all.map(|(name, value)| (name.to_owned(), value.trim_end_matches(';').to_owned()))
}

/// Hides the secrets of the environment and of one engine's settings.
#[derive(Clone)]
pub struct Secrets(Regex);

impl Secrets {
    pub fn of(variant: &Variant) -> Self {
        Self::new(&super::recipe::complete(variant))
    }

    pub(super) fn new(spec: &EngineSpec) -> Self {
        let profile = spec.profile.clone().unwrap_or_default();
        let lists = [&spec.command, &spec.args, &spec.container_args, &spec.build];
        let lists = lists.into_iter().flatten().chain([&profile.wrapper, &profile.args]);
        let words = lists.flat_map(|words| words.0.clone()).collect_vec();
        // A word may be a whole script, as after `sh -c`.
        let scripts = words.iter().flat_map(|word| shell_words::split(word)).collect_vec();
        let settings = scripts.iter().chain([&words]).flat_map(|words| named_values(words));
        let variables = spec.env.iter().chain(&profile.env);
        let variables = variables.map(|(name, value)| (name.clone(), value.0.clone()));
        let named = inherited().chain(variables).chain(settings);
        let values = named
            .filter(|(name, _)| is_secret(name) || spec.api_key_env.as_ref() == Some(name))
            .flat_map(|(_, value)| value.lines().map(|line| line.trim().to_owned()).collect_vec())
            .filter(|value| value.len() >= SHORTEST)
            // Longest first, as one secret may begin with another.
            .sorted_by_key(|value| std::cmp::Reverse(value.len()))
            .map(|value| regex::escape(&value));
        let pattern = values.chain(SHAPES.map(|shape| format!("(?-u:{shape})"))).join("|");
        let regex = regex::bytes::RegexBuilder::new(&pattern).size_limit(usize::MAX).build();
        Self(regex.expect("escaped text is a valid pattern"))
    }

    pub fn hide(&self, text: impl AsRef<[u8]>) -> String {
        let kept = format!("${{flag}}${{scheme}}{HIDDEN}${{host}}");
        String::from_utf8_lossy(&self.0.replace_all(text.as_ref(), kept.as_bytes())).into_owned()
    }

    /// `NAME=value`, fit to be shown.
    pub fn variable(&self, name: &str, value: &str) -> String {
        self.hide(format!("{name}={}", if is_secret(name) { HIDDEN } else { value }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_hidden_and_settings_are_not() {
        let yaml = "
            args: --auth-token sesame-open
            env: {MY_KEY: a.b+c-long, MAX_TOKENS: 163840, SSHPASS: sesame-1, L2_BYPASS: always}
            container_args: [-e, MY_TOKEN=sesame-2, --env=PROXYAUTH=sesame-3]
            build: [sh, -c, 'export PIP_KEY=sesame-4; make --deploy-key sesame-5']
            profile: {wrapper: tracer --token sesame-6, env: {UPLOAD_PAT: sesame-7}}";
        let secrets = Secrets::new(&yaml_serde::from_str(yaml).unwrap());
        for (text, shown) in [
            ("got sesame-open and a.b+c-long", "got *** and ***"),
            ("limit 163840, --api-key k -tp 8", "limit 163840, --api-key *** -tp 8"),
            ("Namespace(api_key='k', tp=8)", "Namespace(api_key=***, tp=8)"),
            ("GET http://me:pw@localhost/x", "GET http://***@localhost/x"),
        ] {
            assert_eq!(secrets.hide(text), shown);
        }
        for number in 1..=7 {
            assert_eq!(secrets.hide(format!("always sesame-{number}")), "always ***");
        }
        assert_eq!(secrets.hide(format!("hf_{}", "a".repeat(34))), "***");
    }
}
