//! A value for each of some metrics.

use std::fmt;
use std::ops::Index;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Metric;

/// Finite values only: what was not measured is absent.
pub type Metrics = ByMetric<f64>;

/// A map in the order of [`Metric::ALL`]. These are most of a history in memory, so each is one
/// list with no keys, where a `BTreeMap` would be several nodes.
#[derive(Clone, PartialEq)]
pub struct ByMetric<T> {
    /// A bit for each metric.
    present: u64,
    values: Vec<T>,
}

const _: () = assert!(Metric::ALL.len() <= u64::BITS as usize);

impl<T> ByMetric<T> {
    pub fn new() -> Self {
        Self { present: 0, values: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.values.len()
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    pub fn contains_key(&self, metric: &Metric) -> bool {
        self.present & bit(*metric) != 0
    }

    pub fn get(&self, metric: &Metric) -> Option<&T> {
        self.contains_key(metric).then(|| &self.values[self.place(*metric)])
    }

    pub fn get_mut(&mut self, metric: &Metric) -> Option<&mut T> {
        let place = self.place(*metric);
        self.contains_key(metric).then(|| &mut self.values[place])
    }

    /// Gives the value that it replaces.
    pub fn insert(&mut self, metric: Metric, value: T) -> Option<T> {
        if let Some(known) = self.get_mut(&metric) {
            return Some(std::mem::replace(known, value));
        }
        self.values.insert(self.place(metric), value);
        self.present |= bit(metric);
        None
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&Metric, &T) -> bool) {
        let entries = self.keys().copied().zip(std::mem::take(&mut self.values));
        *self = entries.filter(|(metric, value)| keep(metric, value)).collect();
    }

    pub fn keys(&self) -> impl Iterator<Item = &'static Metric> + Clone + use<T> {
        let mut left = self.present;
        std::iter::from_fn(move || {
            let metric = Metric::ALL.get(left.trailing_zeros() as usize)?;
            left &= left - 1;
            Some(metric)
        })
    }

    pub fn values(&self) -> impl Iterator<Item = &T> + Clone {
        self.values.iter()
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.values.iter_mut()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&'static Metric, &T)> + Clone {
        self.keys().zip(&self.values)
    }

    fn place(&self, metric: Metric) -> usize {
        (self.present & (bit(metric) - 1)).count_ones() as usize
    }
}

fn bit(metric: Metric) -> u64 {
    1 << metric as u8
}

impl<T> Default for ByMetric<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Index<&Metric> for ByMetric<T> {
    type Output = T;

    fn index(&self, metric: &Metric) -> &T {
        self.get(metric).expect("the metric is there")
    }
}

impl<T> Extend<(Metric, T)> for ByMetric<T> {
    fn extend<I: IntoIterator<Item = (Metric, T)>>(&mut self, entries: I) {
        for (metric, value) in entries {
            self.insert(metric, value);
        }
    }
}

impl<T> FromIterator<(Metric, T)> for ByMetric<T> {
    fn from_iter<I: IntoIterator<Item = (Metric, T)>>(entries: I) -> Self {
        let entries = entries.into_iter();
        let room = entries.size_hint().1.unwrap_or(usize::MAX).min(Metric::ALL.len());
        let mut map = Self { present: 0, values: Vec::with_capacity(room) };
        map.extend(entries);
        map.values.shrink_to_fit();
        map
    }
}

impl<T, const N: usize> From<[(Metric, T); N]> for ByMetric<T> {
    fn from(entries: [(Metric, T); N]) -> Self {
        Self::from_iter(entries)
    }
}

impl<T: fmt::Debug> fmt::Debug for ByMetric<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

impl<T: Serialize> Serialize for ByMetric<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for ByMetric<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        std::collections::BTreeMap::deserialize(deserializer).map(Self::from_iter)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn it_agrees_with_a_btree_map() {
        let mut random = fastrand::Rng::with_seed(1);
        for length in 0..100 {
            let entries = (0..length).map(|value| (*random.choice(Metric::ALL).unwrap(), value));
            let entries = Vec::from_iter(entries);
            let (ours, theirs) =
                (ByMetric::from_iter(entries.clone()), BTreeMap::from_iter(entries));
            assert!(ours.iter().map(|(metric, value)| (*metric, *value)).eq(theirs.clone()));
            assert!(Metric::ALL.iter().all(|metric| ours.get(metric) == theirs.get(metric)));
        }
    }
}
