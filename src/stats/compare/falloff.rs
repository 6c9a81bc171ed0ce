//! How much of its speed each side keeps as the context grows.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Serialize;
use statrs::statistics::Statistics;

use super::matching::{Grid, costs};
use super::place::test_kind;
use crate::model::{Config, dimension};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Falloff {
    pub side: String,
    /// The share of its speed at the least depth that it has at the greatest, over all tests.
    pub kept: f64,
    pub depths: (i64, i64),
    /// The same for each kind of test, `pp` or `tg`, at each depth.
    pub by_test: BTreeMap<&'static str, BTreeMap<i64, f64>>,
}

/// Only rows that every side measured count, so that the sides are held to the same work.
pub fn of(grid: &Grid) -> Vec<Falloff> {
    let mut series: BTreeMap<Config, BTreeMap<i64, Vec<f64>>> = BTreeMap::new();
    for (key, row) in &grid.rows {
        let Some(depth) = key.number(dimension::DEPTH) else { continue };
        let costs = costs(row).into_values().collect_vec();
        if costs.len() == grid.sides.len() {
            series
                .entry(key.select(|name| name != dimension::DEPTH))
                .or_default()
                .insert(depth, costs);
        }
    }
    series.retain(|_, depths| depths.len() > 1);
    let Some(least) = series.values().flat_map(BTreeMap::keys).min().copied() else {
        return Vec::new();
    };
    series.retain(|_, depths| depths.contains_key(&least));
    let most = series.values().flat_map(BTreeMap::keys).max().copied().unwrap_or(least);

    let falloff = |side: usize| {
        let shares = series.iter().flat_map(|(key, depths)| {
            let kind = test_kind(key).unwrap_or("all");
            let start = depths[&least][side];
            depths
                .iter()
                .skip(1)
                .map(move |(depth, costs)| ((kind, *depth), (start - costs[side]).exp()))
        });
        let mut by_test: BTreeMap<_, BTreeMap<_, _>> = BTreeMap::new();
        for ((kind, depth), shares) in shares.into_group_map() {
            by_test.entry(kind).or_default().insert(depth, shares.geometric_mean());
        }
        let kept = by_test.values().filter_map(|depths| depths.get(&most)).geometric_mean();
        Falloff { side: grid.sides[side].name.clone(), kept, depths: (least, most), by_test }
    };
    (0..grid.sides.len()).map(falloff).sorted_by(|a, b| a.kept.total_cmp(&b.kept)).collect()
}
