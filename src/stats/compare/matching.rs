//! Which rows of the sides belong together.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use itertools::Itertools;

use super::{Side, means};
use crate::model::{Config, ConfigResult, Metric, Role, Value};
use crate::stats::loss::cost;

/// A config on either side or on both.
pub struct Pair<'a> {
    pub config: Config,
    pub base: Option<&'a ConfigResult>,
    pub head: Option<&'a ConfigResult>,
}

pub fn pairs<'a>(base: &'a Side, head: &'a Side) -> Result<Vec<Pair<'a>>> {
    let grid = Grid::of(&[base, head], &[]);
    grid.check(&[])?;
    let pair = |(config, row): (Config, Row<'a>)| Pair {
        config,
        base: row.get(&0).copied(),
        head: row.get(&1).copied(),
    };
    Ok(grid.rows.into_iter().map(pair).collect())
}

/// The results of one row, by the place of their side.
pub type Row<'a> = BTreeMap<usize, &'a ConfigResult>;

pub struct Grid<'a> {
    pub sides: Vec<&'a Side>,
    /// By what their configs share.
    pub rows: BTreeMap<Config, Row<'a>>,
}

impl<'a> Grid<'a> {
    pub fn of(sides: &[&'a Side], apart_from: &[&str]) -> Self {
        let mut rows: BTreeMap<Config, Row> = BTreeMap::new();
        for (place, side) in sides.iter().enumerate() {
            for result in &side.results {
                let key = result.config.select(|name| !apart_from.contains(&name));
                rows.entry(key).or_default().insert(place, result);
            }
        }
        Self { sides: sides.to_vec(), rows }
    }

    /// What is fixed within each side, such as the device of a backend, is part of that side.
    pub fn across(sides: &[&'a Side], by: &str) -> Result<Self> {
        let is_fixed = |name: &&str| {
            sides.iter().all(|side| side.results.iter().map(|it| it.config.get(name)).all_equal())
        };
        let tied = differing(sides, &[]).into_iter().map(|(name, _)| name).filter(is_fixed);
        let tied = tied.chain([by]).collect_vec();
        let grid = Self::of(sides, &tied);
        grid.check(&tied)?;
        Ok(grid)
    }

    fn check(&self, apart_from: &[&str]) -> Result<()> {
        let is_comparable = |row: &Row| {
            let has_failure = row.values().any(|result| result.outcome.measurements().is_empty());
            row.len() > 1 && (has_failure || headline(row).is_some())
        };
        if self.rows.values().any(is_comparable) {
            return Ok(());
        }
        let sides = self.sides.iter().take(4).map(|side| &side.name).join(" and ");
        if self.rows.values().any(|row| row.len() > 1) {
            bail!("{sides} have rows in common, but no metric");
        }
        let mut differing = differing(&self.sides, apart_from);
        let is_disjoint = |values: &[BTreeSet<&Value>]| values.iter().flatten().all_unique();
        if differing.iter().any(|(_, values)| is_disjoint(values)) {
            differing.retain(|(_, values)| is_disjoint(values));
        }
        let Some((first, _)) = differing.first() else {
            bail!("{sides} have no row in common: they combine the same values in other ways");
        };
        let lines = differing.iter().map(|(name, values)| {
            format!("\n  {name}: {}", values.iter().take(4).map(listed).join(" against "))
        });
        bail!(
            "{sides} have no row in common. They differ in:{}\nTo compare them all the same, add \
             `--ignore {first}` for each dimension that does not matter",
            lines.format("")
        )
    }
}

/// The dimensions whose values are not the same on all sides, with the values of each side.
fn differing<'a>(
    sides: &[&'a Side],
    apart_from: &[&str],
) -> Vec<(&'a str, Vec<BTreeSet<&'a Value>>)> {
    let dimensions = |side: &'a Side| side.results.iter().flat_map(|it| it.config.dimensions());
    let names = sides.iter().flat_map(|side| dimensions(side)).map(|(name, _)| name).unique();
    let values = |name: &'a str| {
        let of =
            |side: &&'a Side| side.results.iter().filter_map(|it| it.config.get(name)).collect();
        (name, sides.iter().map(of).collect_vec())
    };
    let all = names.filter(|name| !apart_from.contains(name)).map(values);
    all.filter(|(_, values)| !values.iter().all_equal()).collect()
}

fn listed(values: &BTreeSet<&Value>) -> String {
    match values.len() {
        0 => "none".into(),
        1..=5 => values.iter().join(", "),
        _ => format!("{}, …", values.iter().take(5).join(", ")),
    }
}

/// The first judged metric that all measured results of a row have.
pub fn headline(row: &Row) -> Option<Metric> {
    let measured = row.values().filter_map(|result| result.outcome.measurements().first());
    let mut metrics = measured.clone().next()?.metrics.keys().copied();
    metrics.find(|metric| {
        metric.role() != Role::Context && measured.clone().all(|it| it.metrics.contains_key(metric))
    })
}

/// The headline metric of each side that measured the row, on the scale of losses.
pub fn costs(row: &Row) -> BTreeMap<usize, f64> {
    let Some(metric) = headline(row) else { return BTreeMap::new() };
    let of = |result| Some(cost(metric, *means(result).get(&metric)?));
    row.iter().filter_map(|(side, result)| Some((*side, of(result)?))).collect()
}
