//! Choosing configs by their dimensions: `model=DeepSeek*,shape=1024/1024,concurrency=4|8`.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use regex::{Regex, RegexBuilder};

use super::{Config, dimension};

/// Alternatives are separated by `;`, terms that must all hold by `,`, and a term's values by `|`.
/// In a value, `*` matches anything and `\` takes the next character as it stands. Case is
/// ignored. A bare word matches any model or operation that contains it.
#[derive(Clone, Debug)]
pub struct Filter {
    text: String,
    alternatives: Vec<Vec<Term>>,
}

#[derive(Clone, Debug)]
struct Term {
    /// `None` for a bare word.
    name: Option<String>,
    test: Test,
}

#[derive(Clone, Debug)]
enum Test {
    Is(Regex),
    IsNot(Regex),
    Between(i64, i64),
}

const SHAPE: &str = "shape";
const SPECIAL: &str = r"\;,|*=<>![]";

impl Filter {
    pub fn matches(&self, config: &Config) -> bool {
        self.alternatives.iter().any(|terms| terms.iter().all(|term| term.holds(config)))
    }

    /// Refuses a filter that selects none of `configs`, saying what would.
    pub fn check<'a>(&self, configs: impl IntoIterator<Item = &'a Config>) -> Result<()> {
        let configs = configs.into_iter().collect_vec();
        if configs.iter().any(|config| self.matches(config)) {
            return Ok(());
        }
        let choices = configs
            .iter()
            .flat_map(|config| config.dimensions())
            .unique()
            .into_group_map()
            .into_iter()
            .sorted()
            .map(|(name, values)| format!("{name}={}", values.iter().sorted().take(30).join("|")))
            .join("\n  ");
        bail!("the filter `{self}` selects no config; these values exist:\n  {choices}")
    }

    /// The text of a filter that selects `config`.
    pub fn text_for(config: &Config) -> String {
        let escape = |text: String| -> String {
            text.chars()
                .flat_map(|c| SPECIAL.contains(c).then_some('\\').into_iter().chain([c]))
                .collect()
        };
        config
            .dimensions()
            .filter(|(name, _)| *name != dimension::ENGINE)
            .map(|(name, value)| format!("{name}={}", escape(value.to_string())))
            .join(",")
    }
}

impl Term {
    fn parse_all<'a>(texts: impl Iterator<Item = &'a str>) -> Result<Vec<Self>> {
        let mut terms: Vec<Self> = Vec::new();
        for text in texts.map(str::trim) {
            // As a bare word, the 8 of `concurrency=4,8` would match any model with an 8 in it.
            let is_value = text.chars().all(|c| c.is_ascii_digit() || "/|".contains(c));
            if let Some(name) = terms.last().and_then(|term| term.name.as_ref()) {
                ensure!(
                    !is_value,
                    "`{text}` names no dimension; put `|` between values, as in `{name}=…|{text}`"
                );
            }
            terms.push(Self::parse(text)?);
        }
        Ok(terms)
    }

    fn parse(text: &str) -> Result<Self> {
        let Some(at) = unescaped(text).find(|(_, c)| "=<>!".contains(*c)).map(|(at, _)| at) else {
            return Ok(Self { name: None, test: Test::Is(pattern(text, "", "")?) });
        };
        let (name, rest) = text.split_at(at);
        let (operator, value) = rest.split_at(if rest[1..].starts_with('=') { 2 } else { 1 });
        let number = || {
            value
                .trim()
                .parse::<i64>()
                .with_context(|| format!("`{text}` needs a whole number after `{operator}`"))
        };
        let test = match operator {
            "=" | "==" => Test::Is(pattern(value, "^", "$")?),
            "!=" => Test::IsNot(pattern(value, "^", "$")?),
            "<" => Test::Between(i64::MIN, number()?.saturating_sub(1)),
            "<=" => Test::Between(i64::MIN, number()?),
            ">" => Test::Between(number()?.saturating_add(1), i64::MAX),
            ">=" => Test::Between(number()?, i64::MAX),
            _ => bail!("`{text}` has no known operator; use =, !=, <, <=, > or >="),
        };
        let name = match name.trim().to_lowercase().as_str() {
            "" => bail!("`{text}` names no dimension; write it like `concurrency=4`"),
            "c" | "conc" => dimension::CONCURRENCY.to_owned(),
            name => name.to_owned(),
        };
        Ok(Self { name: Some(name), test })
    }

    fn holds(&self, config: &Config) -> bool {
        let value = match self.name.as_deref() {
            None => {
                config.get(dimension::MODEL).or(config.get(dimension::OP)).map(ToString::to_string)
            }
            Some(SHAPE) => config.shape(),
            Some(name) => config
                .dimensions()
                .find(|(known, _)| known.eq_ignore_ascii_case(name))
                .map(|(_, value)| value.to_string()),
        };
        value.is_some_and(|value| match &self.test {
            Test::Is(pattern) => pattern.is_match(&value),
            Test::IsNot(pattern) => !pattern.is_match(&value),
            Test::Between(low, high) => {
                value.parse().is_ok_and(|n: i64| (*low..=*high).contains(&n))
            }
        })
    }
}

/// The characters of `text` that no backslash protects, with their places.
fn unescaped(text: &str) -> impl Iterator<Item = (usize, char)> {
    let mut escaped = false;
    text.char_indices().filter(move |(_, c)| {
        let plain = !escaped && *c != '\\';
        escaped = !escaped && *c == '\\';
        plain
    })
}

fn split(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let cuts = unescaped(text).filter(move |(_, c)| *c == separator).map(|(at, _)| at);
    let mut start = 0;
    cuts.chain([text.len()]).map(move |end| &text[std::mem::replace(&mut start, end + 1)..end])
}

fn pattern(values: &str, start: &str, end: &str) -> Result<Regex> {
    let literal = |text: &str| {
        let mut chars = text.chars();
        let plain = std::iter::from_fn(|| {
            chars.next().and_then(|c| if c == '\\' { chars.next() } else { Some(c) })
        });
        regex::escape(&plain.collect::<String>())
    };
    let any =
        split(values, '|').map(|value| split(value.trim(), '*').map(literal).join(".*")).join("|");
    Ok(RegexBuilder::new(&format!("{start}(?:{any}){end}")).case_insensitive(true).build()?)
}

impl FromStr for Filter {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let filled = |text: &&str| !text.trim().is_empty();
        let alternatives: Vec<Vec<Term>> = split(text, ';')
            .map(|terms| Term::parse_all(split(terms, ',').filter(filled)))
            .filter_ok(|terms| !terms.is_empty())
            .try_collect()?;
        ensure!(
            !alternatives.is_empty(),
            "the filter is empty; write it like `model=NAME,concurrency=4|8`"
        );
        Ok(Self { text: text.to_owned(), alternatives })
    }
}

impl fmt::Display for Filter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn selects_by_every_kind_of_term() {
        let config = Config::serving("atom", "DeepSeek-R1 MTP3", 1024, 512, 8);
        for (text, expected) in [
            ("mtp3", true),
            ("model=DeepSeek-R1", false),
            ("Model = deepseek*, shape=1024/512", true),
            ("c=4|8", true),
            ("concurrency>8", false),
            ("concurrency<=8,isl!=8192", true),
            ("isl=1;osl=512", true),
            ("depth!=0", false),
        ] {
            assert_eq!(text.parse::<Filter>().unwrap().matches(&config), expected, "{text}");
        }
    }

    #[test]
    fn a_config_s_own_filter_selects_it_alone() {
        let config = Config::serving("atom", r"a,b|c*;\=", 1, 2, 3);
        let filter: Filter = Filter::text_for(&config).parse().unwrap();
        assert!(filter.matches(&config));
        assert!(!filter.matches(&Config::serving("atom", r"a,b|cd;\=", 1, 2, 3)));
    }

    #[test]
    fn a_comma_between_values_is_refused() {
        for text in ["concurrency=4,8", "shape=1/2, 3/4"] {
            assert!(text.parse::<Filter>().unwrap_err().to_string().contains("put `|`"), "{text}");
        }
        assert!("0528,c=4,8B".parse::<Filter>().is_ok());
    }

    #[test]
    fn selecting_nothing_names_what_exists() {
        let filter: Filter = "concurency=4".parse().unwrap();
        let error = filter.check([&Config::serving("atom", "m", 1, 2, 4)]).unwrap_err();
        assert!(error.to_string().contains("concurrency=4"), "{error}");
    }
}
