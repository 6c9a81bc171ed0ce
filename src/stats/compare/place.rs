//! Where a change lies: the few conditions that the rows which moved share, and the others lack.

use std::fmt;

use itertools::Itertools;
use serde::{Serialize, Serializer};

use crate::model::{Config, Value, dimension};
use crate::stats::loss::loss;
use crate::stats::{JudgedConfig, Verdict};

/// More conditions than this describe rows rather than a place.
const MOST_CONDITIONS: usize = 4;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    pub verdict: Verdict,
    pub rows: usize,
    /// The rows that both sides measured.
    pub of: usize,
    /// The least and the greatest factor on speed.
    pub speedup: (f64, f64),
    /// What all of them have.
    pub place: Vec<Condition>,
    /// How many other rows have that too.
    pub others_there: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Condition {
    Is(String, Value),
    /// The kind of a llama-bench test, whatever its length.
    Test(&'static str),
    AtLeast(String, i64),
    AtMost(String, i64),
}

impl Condition {
    fn holds(&self, config: &Config) -> bool {
        match self {
            Self::Is(name, value) => config.get(name) == Some(value),
            Self::Test(kind) => test_kind(config) == Some(kind),
            Self::AtLeast(name, least) => config.number(name).is_some_and(|it| it >= *least),
            Self::AtMost(name, most) => config.number(name).is_some_and(|it| it <= *most),
        }
    }
}

/// As a filter would spell it.
impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Is(name, value) => write!(f, "{name}={value}"),
            Self::Test(kind) => write!(f, "test={kind}*"),
            Self::AtLeast(name, least) => write!(f, "{name}>={least}"),
            Self::AtMost(name, most) => write!(f, "{name}<={most}"),
        }
    }
}

impl Serialize for Condition {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

pub fn test_kind(config: &Config) -> Option<&'static str> {
    let test = config.text(dimension::TEST)?;
    ["pp", "tg"].into_iter().find(|kind| test.starts_with(kind))
}

pub fn findings(configs: &[JudgedConfig]) -> Vec<Finding> {
    let compared = configs.iter().filter(|it| speedup(it).is_some()).collect_vec();
    let finding = |verdict| {
        let (moved, rest): (Vec<&JudgedConfig>, Vec<_>) =
            compared.iter().partition(|it| it.verdict == verdict);
        let speedup = moved.iter().filter_map(|it| speedup(it)).minmax().into_option()?;
        let (place, others_there) = place(
            &moved.iter().map(|it| &it.config).collect_vec(),
            rest.iter().map(|it| &it.config).collect(),
        );
        Some(Finding {
            verdict,
            rows: moved.len(),
            of: compared.len(),
            speedup,
            place,
            others_there,
        })
    };
    [Verdict::Regressed, Verdict::Improved].into_iter().filter_map(finding).collect()
}

fn speedup(judged: &JudgedConfig) -> Option<f64> {
    let (metric, figures) = judged.telling()?;
    Some((-loss(metric, figures.baseline?, figures.value)).exp())
}

/// Takes the condition that rules out most of the `others`, again and again.
fn place(moved: &[&Config], mut others: Vec<&Config>) -> (Vec<Condition>, usize) {
    let candidates = shared(moved);
    let (mut chosen, all_others) = (Vec::new(), others.len());
    while chosen.len() < MOST_CONDITIONS {
        let left =
            |at: &usize| others.iter().filter(|config| candidates[*at].holds(config)).count();
        match (0..candidates.len()).min_by_key(left) {
            Some(best) if left(&best) < others.len() => {
                others.retain(|config| candidates[best].holds(config));
                chosen.push(best);
            }
            _ => break,
        }
    }
    // A place where most rows did not move would mislead.
    if others.len() > moved.len() {
        return (Vec::new(), all_others);
    }
    (chosen.into_iter().sorted().map(|at| candidates[at].clone()).collect(), others.len())
}

/// What holds for all of `configs`, in the order of their dimensions.
fn shared(configs: &[&Config]) -> Vec<Condition> {
    let holds_for_all =
        |condition: &Condition| configs.iter().all(|config| condition.holds(config));
    let conditions = configs[0].dimensions().flat_map(|(name, value)| {
        let exact = Condition::Is(name.into(), value.clone());
        if holds_for_all(&exact) {
            return vec![exact];
        }
        match configs.iter().filter_map(|config| config.number(name)).minmax().into_option() {
            Some((least, most)) => {
                vec![Condition::AtLeast(name.into(), least), Condition::AtMost(name.into(), most)]
            }
            None => test_kind(configs[0])
                .filter(|_| name == dimension::TEST)
                .map(Condition::Test)
                .into_iter()
                .collect(),
        }
    });
    conditions.filter(holds_for_all).collect()
}
