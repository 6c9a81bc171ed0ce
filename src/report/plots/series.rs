//! The configs of a sweep as curves along one numeric dimension.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::model::Config;
use crate::model::dimension::{CONCURRENCY, DEPTH, ISL, OSL, TEST};
use crate::stats::JudgedConfig;

pub struct Curves<'a> {
    /// Concurrency, depth, or else the number that takes the most values. `None` if no number varies.
    pub along: Option<&'a str>,
    pub series: Vec<Series<'a>>,
}

/// Configs that differ only along the curve, in order.
pub struct Series<'a> {
    pub name: String,
    pub configs: Vec<&'a JudgedConfig>,
}

impl<'a> Curves<'a> {
    pub fn of(configs: impl IntoIterator<Item = &'a JudgedConfig>) -> Self {
        let configs = Vec::from_iter(configs);
        let values = |name: &str| configs.iter().map(|it| it.config.get(name)).unique().count();
        let first = configs.first().into_iter().flat_map(|judged| judged.config.dimensions());
        let along = first
            .map(|(name, _)| name)
            .filter(|name| configs.iter().all(|judged| judged.config.number(name).is_some()))
            .filter(|name| *name == CONCURRENCY || values(name) > 1)
            .max_by_key(|name| ([CONCURRENCY, DEPTH].contains(name), values(name)));
        let names =
            configs.iter().flat_map(|judged| judged.config.dimensions().map(|(name, _)| name));
        let naming = names.unique().filter(|name| {
            Some(*name) != along && ([ISL, OSL, TEST].contains(name) || values(name) > 1)
        });
        let naming = naming.collect_vec();
        let mut series: BTreeMap<Config, Vec<_>> = BTreeMap::new();
        for judged in configs.into_iter().sorted_by_key(|judged| &judged.config) {
            series
                .entry(judged.config.select(|name| naming.contains(&name)))
                .or_default()
                .push(judged);
        }
        let series =
            series.into_iter().map(|(key, configs)| Series { name: key.to_string(), configs });
        Self { along, series: series.collect() }
    }

    pub fn position(&self, judged: &JudgedConfig) -> Option<i64> {
        judged.config.number(self.along?)
    }
}

/// The configs of each sweep, with sweeps and configs in the order that they come in.
pub fn by_sweep(configs: Vec<&JudgedConfig>) -> impl Iterator<Item = (Config, Vec<&JudgedConfig>)> {
    let mut sweeps = configs.iter().copied().into_group_map_by(|judged| judged.config.sweep());
    configs.into_iter().filter_map(move |judged| sweeps.remove_entry(&judged.config.sweep()))
}
