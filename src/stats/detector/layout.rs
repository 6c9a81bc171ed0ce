//! Which configs of a sweep are near each other.

use crate::model::Config;
use crate::stats::scopes::{Scope, Scopes, adjacent_pairs};

#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub configs: usize,
    pub(super) scopes: Vec<Scope>,
    pub(super) adjacent: Vec<(usize, usize)>,
}

impl Layout {
    pub fn of(configs: &[&Config]) -> Self {
        Self {
            configs: configs.len(),
            scopes: Scopes::of(configs).0,
            adjacent: adjacent_pairs(configs),
        }
    }
}
