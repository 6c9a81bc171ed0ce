//! Records of named fields, from JSON, SQL or CSV alike.

use std::borrow::Cow;
use std::collections::HashMap;

use anyhow::{Context, Result, anyhow, ensure};
use itertools::Itertools;
use serde_json::value::RawValue;

use super::number::{Decimals, whole};
use super::pattern;

/// Every value is text. A list or an object stays JSON, unread until it is asked for.
#[derive(Clone, Debug, Default)]
pub struct Fields<'a> {
    pub line: usize,
    pub values: HashMap<String, Cow<'a, str>>,
}

impl<'a> Fields<'a> {
    /// The JSON objects that start a line or follow one another, with any log lines between.
    pub fn from_json(text: &'a str) -> Result<Vec<Self>> {
        let opening = pattern!(r#"(?m)^[ \t]*(?:[\[,][ \t]*)?(\{)\s*["'/]"#);
        let mut records = Vec::new();
        let (mut end, mut line) = (0, 1);
        while let Some(brace) = opening.captures(&text[end..]).and_then(|found| found.get(1)) {
            let start = end + brace.start();
            line += newlines(&text[end..start]);
            let mut objects = serde_json::Deserializer::from_str(&text[start..]).into_iter();
            let object = objects.next().context("the JSON ends early")?.map_err(|error| {
                let cause = pattern!(" at line .*").replace(&error.to_string(), "").into_owned();
                anyhow!(
                    "line {}: the JSON is damaged or cut short: {cause}",
                    line + error.line() - 1
                )
            })?;
            records.push(Self::of_object(line, object));
            end = start + objects.byte_offset();
            line += newlines(&text[start..end]);
        }
        Ok(records)
    }

    /// llama.cpp's tools quote every value and escape none.
    pub fn from_sql(text: &'a str) -> Result<Vec<Self>> {
        let insert = pattern!(r"^\s*INSERT INTO \w+ \(([^)]*)\) VALUES \('(.*)'\);\s*$");
        let lines = (1..).zip(text.lines());
        let record = |(line, statement): (usize, &'a str)| {
            let found = insert.captures(statement);
            let (_, [names, values]) = found
                .with_context(|| format!("line {line}: the statement is damaged or cut short"))?
                .extract();
            let names = names.split(',').map(|name| name.trim().to_owned()).collect_vec();
            let values = values.split("', '").map(Cow::from).collect_vec();
            ensure!(
                names.len() == values.len(),
                "line {line}: its values and columns differ in number"
            );
            Ok(Self { line, values: names.into_iter().zip(values).collect() })
        };
        lines.filter(|(_, line)| line.trim_start().starts_with("INSERT INTO")).map(record).collect()
    }

    fn of_object(line: usize, object: HashMap<String, &'a RawValue>) -> Self {
        let values = object.into_iter().map(|(name, raw)| {
            let value = match raw.get() {
                "null" => Cow::from(""),
                quoted if quoted.starts_with('"') => {
                    serde_json::from_str::<String>(quoted).unwrap_or_default().into()
                }
                other => other.into(),
            };
            (name.to_lowercase(), value)
        });
        Self { line, values: values.collect() }
    }

    /// Also true of a field that is null.
    pub fn has(&self, name: &str) -> bool {
        self.values.contains_key(name)
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    pub fn figure(&self, name: &str) -> Result<Option<f64>> {
        let text = self.text(name).unwrap_or_default();
        Decimals::of([text]).figure(text).with_context(|| name.to_owned())
    }

    pub fn count(&self, name: &str) -> Result<Option<u32>> {
        self.text(name).map(whole).transpose().with_context(|| name.to_owned())
    }

    /// Empty where the field is not a list.
    pub fn list(&self, name: &str) -> Vec<&RawValue> {
        self.text(name).and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
    }

    /// The object in a field, or the first of a list of them. Empty where there is none.
    pub fn child(&self, name: &str) -> Fields<'_> {
        let json = self.list(name).first().map(|first| first.get()).or(self.text(name));
        let object = json.and_then(|json| serde_json::from_str(json).ok());
        Fields::of_object(self.line, object.unwrap_or_default())
    }

    /// Names the record's line in an error.
    pub fn read<T>(&self, read: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        read(self).with_context(|| format!("line {}", self.line))
    }
}

/// Python writes `NaN` and `Infinity` bare, which JSON does not allow. They become null.
pub fn strict_json(text: &str) -> Cow<'_, str> {
    if !pattern!("NaN|Infinity").is_match(text) {
        return text.into();
    }
    let string_or_word = pattern!(r#""(?:[^"\\\n]|\\.)*"|NaN|-?Infinity"#);
    string_or_word.replace_all(text, |found: &regex::Captures| {
        if found[0].starts_with('"') { found[0].to_owned() } else { "null".to_owned() }
    })
}

fn newlines(text: &str) -> usize {
    memchr::memchr_iter(b'\n', text.as_bytes()).count()
}
