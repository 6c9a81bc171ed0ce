//! Facts that flags give, for files that lack them.

use anyhow::{Result, ensure};
use chrono::{DateTime, Utc};
use itertools::Itertools;

use super::{Batch, with};
use crate::model::{Facts, Origin, Value, dimension, fact};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Given {
    pub engine: Option<String>,
    pub model: Option<String>,
    pub isl: Option<u32>,
    pub osl: Option<u32>,
    pub concurrency: Option<u32>,
    pub range_ratio: Option<f64>,
    pub commit: Option<String>,
    pub timestamp: Option<DateTime<Utc>>,
    pub origin: Option<Origin>,
}

impl Given {
    /// To be put before a file's own dimensions, which then stand.
    pub(super) fn dimensions(&self) -> Vec<(&'static str, Value)> {
        let sizes = [
            (dimension::ISL, self.isl),
            (dimension::OSL, self.osl),
            (dimension::CONCURRENCY, self.concurrency),
        ];
        let sizes = sizes.into_iter().filter_map(|(name, size)| Some((name, size?.into())));
        self.names().chain(sizes).collect()
    }

    pub(super) fn method(&self) -> Facts {
        self.range_ratio.iter().map(|ratio| (fact::RANGE_RATIO.into(), ratio.to_string())).collect()
    }

    fn names(&self) -> impl Iterator<Item = (&'static str, Value)> {
        let engine = self.engine.as_ref().map(|engine| Value::Text(engine.to_lowercase()));
        [(dimension::ENGINE, engine), (dimension::MODEL, self.model.clone().map(Value::Text))]
            .into_iter()
            .filter_map(|(name, value)| Some((name, value?)))
    }

    /// A history keeps what it states. A loose result yields its engine, model, commit and time,
    /// since it knows only its client, a path, a build and the local clock.
    pub(super) fn rename(&self, batches: &mut [Batch]) -> Result<()> {
        let loose = batches.iter().filter(|batch| !batch.is_history);
        let models = loose.flat_map(|batch| &batch.results).filter_map(|it| it.config.model());
        let models = models.unique().collect_vec();
        ensure!(
            self.model.is_none() || models.len() < 2,
            "--model would give one name to several models ({}); read them one at a time",
            models.join(", ")
        );
        for batch in batches {
            batch.origin = batch.origin.or(self.origin);
            batch.has_own_commit =
                batch.commit.is_some() && (batch.is_history || self.commit.is_none());
            batch.has_own_time =
                batch.timestamp.is_some() && (batch.is_history || self.timestamp.is_none());
            if batch.is_history {
                batch.commit = batch.commit.take().or(self.commit.clone());
                batch.timestamp = batch.timestamp.or(self.timestamp);
                continue;
            }
            batch.commit = self.commit.clone().or(batch.commit.take());
            batch.timestamp = self.timestamp.or(batch.timestamp);
            for result in &mut batch.results {
                for (name, value) in self.names() {
                    result.config = with(&result.config, name, value);
                }
            }
            batch.lacks.retain(|lacked| self.names().all(|(name, _)| name != *lacked));
        }
        Ok(())
    }
}
