//! One point of a sweep: a set of named dimensions.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use itertools::Itertools;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Dimension names that perfhound itself gives a meaning to. Any other name is allowed too.
pub mod dimension {
    pub const ENGINE: &str = "engine";
    pub const MODEL: &str = "model";
    pub const ISL: &str = "isl";
    pub const OSL: &str = "osl";
    pub const CONCURRENCY: &str = "concurrency";
    pub const BACKEND: &str = "backend";
    /// A llama-bench test without its depth, such as `pp512`.
    pub const TEST: &str = "test";
    pub const DEPTH: &str = "depth";
    /// The operation of a kernel benchmark, such as `MUL_MAT`.
    pub const OP: &str = "op";

    /// Fields that stand beside a config's dimensions in JSON, so that none can have their names.
    pub const RESERVED: [&str; 15] = [
        "verdict",
        "metrics",
        "tripped",
        "chance_worse",
        "notes",
        "failure",
        "gates",
        "incident",
        "muted_until",
        "state",
        "worst_loss_pct",
        "overlap",
        "testbed",
        "runs",
        "since",
    ];

    /// The order people read them in. Other dimensions follow, alphabetically.
    pub(super) const ORDER: [&str; 9] =
        [ENGINE, MODEL, BACKEND, OP, TEST, DEPTH, ISL, OSL, CONCURRENCY];
}

/// A dimension's value. Whole numbers are kept as such, so that 16 sorts before 128.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Value {
    Number(i64),
    Text(String),
}

impl Value {
    /// A number where `text` is exactly how one prints, else text.
    pub fn parse(text: &str) -> Self {
        match text.parse::<i64>() {
            Ok(number) if number.to_string() == text => Self::Number(number),
            _ => Self::Text(text.to_owned()),
        }
    }

    pub fn as_number(&self) -> Option<i64> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Text(_) => None,
        }
    }

    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Number(_) => None,
            Self::Text(text) => Some(text),
        }
    }
}

impl From<u32> for Value {
    fn from(number: u32) -> Self {
        Self::Number(number.into())
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => text.fmt(f),
        }
    }
}

/// Named dimensions, in reading order. Cheap to clone; in JSON, a flat object.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Config(Arc<[(String, Value)]>);

impl Config {
    /// Of two dimensions with one name, the later stands.
    pub fn new<N: Into<String>>(dimensions: impl IntoIterator<Item = (N, Value)>) -> Self {
        let by_name: BTreeMap<String, Value> =
            dimensions.into_iter().map(|(name, value)| (name.into(), value)).collect();
        let rank = |name: &str| dimension::ORDER.iter().position(|known| *known == name);
        Self(
            by_name
                .into_iter()
                .sorted_by_key(|(name, _)| rank(name).unwrap_or(usize::MAX))
                .collect(),
        )
    }

    pub fn serving(engine: &str, model: &str, isl: u32, osl: u32, concurrency: u32) -> Self {
        Self::new([
            (dimension::ENGINE, engine.into()),
            (dimension::MODEL, model.into()),
            (dimension::ISL, isl.into()),
            (dimension::OSL, osl.into()),
            (dimension::CONCURRENCY, concurrency.into()),
        ])
    }

    pub fn dimensions(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value))
    }

    pub fn get(&self, name: &str) -> Option<&Value> {
        self.dimensions().find(|(known, _)| *known == name).map(|(_, value)| value)
    }

    pub fn number(&self, name: &str) -> Option<i64> {
        self.get(name)?.as_number()
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.get(name)?.as_text()
    }

    /// The model with its variant. Kernel benchmarks have none.
    pub fn model(&self) -> Option<&str> {
        self.text(dimension::MODEL)
    }

    /// Input and output length, as in `1024/1024`.
    pub fn shape(&self) -> Option<String> {
        Some(format!("{}/{}", self.get(dimension::ISL)?, self.get(dimension::OSL)?))
    }

    /// The same config with only the dimensions that `keep` accepts.
    pub fn select(&self, keep: impl Fn(&str) -> bool) -> Self {
        Self(self.0.iter().filter(|(name, _)| keep(name)).cloned().collect())
    }

    /// What the configs of one sweep share: a model on an engine, or an operation on a backend.
    pub fn sweep(&self) -> Self {
        use dimension::{BACKEND, ENGINE, MODEL, OP};
        self.select(|name| [ENGINE, MODEL, BACKEND, OP].contains(&name))
    }
}

/// Reads `DeepSeek-R1-0528 1024/1024 c=4` or `SmolLM2 pp512 depth=0 fa=1`. The engine is left out
/// beside a model, as it seldom tells two configs apart.
impl fmt::Display for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use dimension::{BACKEND, CONCURRENCY, ENGINE, ISL, MODEL, OP, OSL, TEST};
        let shape = self.shape();
        let mut words = self.dimensions().filter_map(|(name, value)| match name {
            ENGINE if self.0.len() > 1 => None,
            ISL if shape.is_some() => shape.clone(),
            OSL if shape.is_some() => None,
            ENGINE | MODEL | BACKEND | OP | TEST => Some(value.to_string()),
            CONCURRENCY => Some(format!("c={value}")),
            _ => Some(format!("{name}={value}")),
        });
        f.pad(&words.join(" "))
    }
}

impl Serialize for Config {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.dimensions())
    }
}

impl<'de> Deserialize<'de> for Config {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        BTreeMap::<String, Value>::deserialize(deserializer).map(Self::new)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_order_of_dimensions_does_not_matter() {
        let json = r#"{"concurrency":4,"osl":64,"model":"m","isl":128,"engine":"atom"}"#;
        let config: Config = serde_json::from_str(json).unwrap();
        assert_eq!(config, Config::serving("atom", "m", 128, 64, 4));
        assert_eq!(config.to_string(), "m 128/64 c=4");
    }

    #[test]
    fn numbers_sort_as_numbers() {
        assert!(Config::serving("e", "m", 1, 1, 16) < Config::serving("e", "m", 1, 1, 128));
        assert_eq!(Value::parse("007"), Value::from("007"));
    }
}
