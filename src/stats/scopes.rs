//! The groups of configs that one cause is apt to slow together.

use itertools::Itertools;

use crate::model::{Config, Value};

/// The share of group changes that reach the whole sweep.
const WHOLE: f64 = 0.3;
/// More cuts along one dimension than this add time and nothing else.
const MOST_CUTS: usize = 8;

#[derive(Clone, Debug, PartialEq)]
pub struct Scope {
    /// Places in the list that the scopes were made from, in order. At least two.
    pub members: Vec<usize>,
    /// The share of group changes that fall on just these.
    pub prior: f64,
}

/// The whole sweep, and for each dimension the configs that share a value or, where it is a number,
/// lie on one side of a cut.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scopes(pub Vec<Scope>);

impl Scopes {
    pub fn of(configs: &[&Config]) -> Self {
        if configs.len() < 2 {
            return Self::default();
        }
        let dimensions = dimension_names(configs)
            .map(|name| groups_along(name, configs))
            .filter(|groups| !groups.is_empty())
            .unique()
            .collect_vec();
        let share = (1.0 - WHOLE) / dimensions.len() as f64;
        let parts = dimensions.into_iter().flat_map(|groups| {
            // A cut through the middle of a sweep is likelier than one that splits off a corner.
            let balance = |members: &Vec<usize>| {
                ((members.len() * (configs.len() - members.len())) as f64).powi(2)
            };
            let total: f64 = groups.iter().map(balance).sum();
            groups
                .into_iter()
                .map(move |members| Scope { prior: share * balance(&members) / total, members })
        });
        let whole = Scope { members: (0..configs.len()).collect(), prior: WHOLE };
        Self([whole].into_iter().chain(parts).collect())
    }
}

/// The pairs of configs that differ in one dimension only, by one step.
pub fn adjacent_pairs(configs: &[&Config]) -> Vec<(usize, usize)> {
    let along = |name: &str| {
        let in_order = (0..configs.len()).sorted_by_key(|&place| configs[place].get(name));
        let lines =
            in_order.into_group_map_by(|&place| configs[place].select(|other| other != name));
        lines.into_values().flat_map(|line| line.into_iter().tuple_windows())
    };
    dimension_names(configs).flat_map(along).sorted().collect()
}

fn dimension_names<'a>(configs: &[&'a Config]) -> impl Iterator<Item = &'a str> {
    configs.iter().flat_map(|config| config.dimensions()).map(|(name, _)| name).unique()
}

fn groups_along(name: &str, configs: &[&Config]) -> Vec<Vec<usize>> {
    let (values, by_value): (Vec<&Value>, Vec<Vec<usize>>) = configs
        .iter()
        .enumerate()
        .filter_map(|(place, config)| Some((config.get(name)?, place)))
        .into_group_map()
        .into_iter()
        .sorted()
        .unzip();
    let numbers = values.iter().take_while(|value| value.as_number().is_some()).count();
    let bands = (1..numbers)
        .step_by(numbers.div_ceil(MOST_CUTS).max(1))
        .flat_map(|cut| [&by_value[..cut], &by_value[cut..numbers]])
        .map(|band| band.iter().flatten().copied().sorted().collect_vec());
    bands
        .chain(by_value.iter().cloned())
        .filter(|members| (2..configs.len()).contains(&members.len()))
        .sorted()
        .dedup()
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_serving_sweep_has_shapes_and_bands_of_concurrency() {
        let configs = itertools::iproduct!([1024, 8192], [4, 16, 64])
            .map(|(isl, concurrency)| Config::serving("e", "m", isl, 1024, concurrency))
            .collect_vec();
        let Scopes(scopes) = Scopes::of(&configs.iter().collect_vec());
        let has = |members: &[usize]| scopes.iter().any(|scope| scope.members == members);
        assert!(has(&[0, 1, 2, 3, 4, 5]) && has(&[3, 4, 5]) && has(&[1, 2, 4, 5]) && has(&[1, 4]));
        assert!(!has(&[0, 2, 3, 5]));
        assert!((scopes.iter().map(|scope| scope.prior).sum::<f64>() - 1.0).abs() < 1e-9);
    }
}
