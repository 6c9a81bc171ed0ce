//! Which dimensions it takes to tell some configs apart.

use itertools::Itertools;

use crate::model::Config;
use crate::model::dimension::{BACKEND, CONCURRENCY, ISL, MODEL, OP, OSL, TEST};
use crate::report::figures::heading;
use crate::report::{Column, Line};

/// These say what a row is, so they are shown even where all rows agree.
const ALWAYS_SHOWN: [&str; 6] = [MODEL, OP, TEST, ISL, OSL, CONCURRENCY];
/// With more dimensions than this, the lesser ones share a column.
const MOST_COLUMNS: usize = 7;

pub struct Dimensions {
    columns: Vec<Part>,
    shown: Vec<String>,
    shared: Config,
}

enum Part {
    Name(String),
    Figure(String),
    Shape,
    Packed(Vec<String>),
}

impl Dimensions {
    pub fn of<'a>(configs: impl IntoIterator<Item = &'a Config>) -> Self {
        let configs = Vec::from_iter(configs);
        let all = configs.iter().flat_map(|config| config.dimensions());
        let all = all.unique_by(|(name, _)| *name);
        let union = Config::new(all.map(|(name, value)| (name, value.clone())));
        let varies = |name: &str| !configs.iter().map(|config| config.get(name)).all_equal();
        let mut shown = union.select(|name| ALWAYS_SHOWN.contains(&name) || varies(name));
        if shown.dimensions().next().is_none() {
            shown = union.clone();
        }
        let names = shown.dimensions().map(|(name, _)| name.to_owned()).collect_vec();
        let (own, packed): (Vec<_>, Vec<_>) = names.iter().cloned().partition(|name| {
            names.len() <= MOST_COLUMNS || name == BACKEND || ALWAYS_SHOWN.contains(&name.as_str())
        });
        let has_shapes = configs.iter().all(|it| it.get(ISL).is_some() == it.get(OSL).is_some());
        let part = |name: String| match name.as_str() {
            ISL if has_shapes => Some(Part::Shape),
            OSL if has_shapes => None,
            _ if configs.iter().all(|config| config.text(&name).is_none()) => {
                Some(Part::Figure(name))
            }
            _ => Some(Part::Name(name)),
        };
        let packed = (!packed.is_empty()).then_some(Part::Packed(packed));
        Self {
            columns: own.into_iter().filter_map(part).chain(packed).collect(),
            shared: union.select(|name| shown.get(name).is_none()),
            shown: names,
        }
    }

    pub fn columns(&self) -> Vec<Column> {
        let title = |name: &str| match name {
            MODEL | BACKEND | OP | TEST | CONCURRENCY => heading(name, ""),
            _ => name.to_owned(),
        };
        let column = |part: &Part| match part {
            Part::Name(name) => Column::text(title(name)),
            Part::Figure(name) if name == CONCURRENCY => Column::figure(title(name)).brief("c"),
            Part::Figure(name) => Column::figure(title(name)),
            Part::Shape => Column::figure("ISL/OSL"),
            Part::Packed(_) => Column::text("Parameters"),
        };
        self.columns.iter().map(column).collect()
    }

    pub fn cells(&self, config: &Config) -> Vec<Line> {
        let cell = |part: &Part| match part {
            Part::Name(name) => config.get(name).map(|value| Line::default().code(value)),
            Part::Figure(name) => config.get(name).map(|value| value.to_string().into()),
            Part::Shape => config.shape().map(Line::from),
            Part::Packed(names) => Some(Line::default().code(pairs(&only(config, names)))),
        };
        self.columns.iter().map(|part| cell(part).unwrap_or_default()).collect()
    }

    /// A config's name, without what all of them share.
    pub fn label(&self, config: &Config) -> String {
        only(config, &self.shown).to_string()
    }

    /// The same without the model or operation, unless that leaves nothing.
    pub fn label_within_sweep(&self, config: &Config) -> String {
        let sweep = config.sweep();
        let label = self.label(&config.select(|name| sweep.get(name).is_none()));
        if label.is_empty() { self.label(config) } else { label }
    }

    /// What the columns leave out because all the configs agree on it, as `fa=1 threads=16`.
    pub fn shared(&self) -> String {
        pairs(&self.shared)
    }
}

fn only(config: &Config, names: &[String]) -> Config {
    config.select(|name| names.iter().any(|kept| kept == name))
}

fn pairs(config: &Config) -> String {
    config.dimensions().map(|(name, value)| format!("{name}={value}")).join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Value;

    fn headings(configs: &[Config]) -> Vec<String> {
        Dimensions::of(configs).columns().into_iter().map(|column| column.heading).collect()
    }

    #[test]
    fn serving_shows_model_shape_and_concurrency() {
        let configs = [Config::serving("atom", "m", 128, 64, 4)];
        assert_eq!(headings(&configs), ["Model", "ISL/OSL", "Concurrency"]);
        assert_eq!(Dimensions::of(&configs).shared(), "engine=atom");
    }

    #[test]
    fn kernels_show_what_varies_and_pack_a_crowd() {
        let kernel = |names: &str, size: u32| {
            let varying = names.chars().map(|name| (name.to_string(), Value::from(size)));
            Config::new(varying.chain([("op".into(), "ADD".into()), ("type".into(), "f16".into())]))
        };
        assert_eq!(headings(&[kernel("mn", 1), kernel("mn", 2)]), ["Op", "m", "n"]);
        assert_eq!(headings(&[kernel("abcdefg", 1), kernel("abcdefg", 2)]), ["Op", "Parameters"]);
    }
}
