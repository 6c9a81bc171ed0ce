//! Which kernel profiles a run takes: one of a regression, and now and then one of health.

use std::collections::HashMap;

use anyhow::Result;
use chrono::{DateTime, TimeDelta, Utc};
use itertools::Itertools;

use super::{Step, Sweep};
use crate::model::{Config, ConfigResult, KeptProfile, Run};
use crate::runner::subject::Subject;
use crate::runner::tables;
use crate::stats::{Judge, JudgedConfig, Verdict};
use crate::suite::{Point, Variant};

/// A profile costs an engine start, so one serves this long unless the variant's state changes.
const FRESH_FOR: TimeDelta = TimeDelta::days(7);

/// When a config was profiled, and whether it was healthy.
type Taken<'a> = HashMap<&'a Config, Vec<(DateTime<Utc>, bool)>>;

impl<'a> Sweep<'a> {
    pub(super) async fn profile(&mut self, judge: &Judge, past: &[Run]) -> Result<()> {
        let info = self.journal.run().info.clone();
        let kept = tables::kept(past, &info.testbed);
        let taken: Taken =
            kept.map(|(at, config, profile)| (config, (at, profile.good))).into_group_map();
        for (variant, points) in self.preview(judge) {
            if let Some((point, good)) = choose(&points, &taken, info.timestamp) {
                self.take(variant, point, good).await?;
            }
        }
        Ok(())
    }

    /// A profile is an extra, so a failure to take one is only told.
    async fn take(&mut self, variant: &'a Variant, point: &Point, good: bool) -> Result<()> {
        if !self.subject(variant).await.is_ok_and(Subject::can_profile) {
            return Ok(());
        }
        (self.tell)(Step::Profiling(&point.config));
        match (
            self.subject(variant).await?.profile(point).await,
            self.journal.result(&point.config),
        ) {
            (Ok(pass), Some(result)) => {
                let profile = Some(KeptProfile { good, pass: pass.into() });
                self.journal.write(ConfigResult { profile, ..result.clone() })?;
            }
            (Err(failure), _) => (self.tell)(Step::NoProfile(&point.config, &failure)),
            (Ok(_), None) => {}
        }
        Ok(())
    }
}

/// The config of a variant to profile, if one is due, and whether it is healthy.
fn choose<'a>(
    points: &[(&'a Point, JudgedConfig)],
    taken: &Taken,
    now: DateTime<Utc>,
) -> Option<(&'a Point, bool)> {
    let history = |point: &Point| taken.get(&point.config).into_iter().flatten();
    let has_good = |point: &Point| history(point).any(|(_, good)| *good);
    let with = |verdicts: &'static [Verdict]| {
        points.iter().filter(|(_, judged)| verdicts.contains(&judged.verdict))
    };

    // Only a config with a good table can show which kernels changed, so those come first.
    let worst = with(&[Verdict::Regressed]).max_by(|(a, a_judged), (b, b_judged)| {
        has_good(a).cmp(&has_good(b)).then(loss(a_judged).total_cmp(&loss(b_judged)))
    });
    let healthy = with(&[Verdict::Ok, Verdict::Improved, Verdict::New]).collect_vec();
    let usual =
        healthy.iter().find(|(point, _)| has_good(point)).or(healthy.get(healthy.len() / 2));
    let ((point, _), good) = (worst.or(usual.copied())?, worst.is_none());

    let newest = points.iter().flat_map(|(point, _)| history(point)).max();
    let fresh = newest.is_some_and(|(at, was_good)| *was_good == good && now - *at < FRESH_FOR);
    (!fresh).then_some((*point, good))
}

fn loss(judged: &JudgedConfig) -> f64 {
    let headline = judged.metrics.values().next();
    headline.and_then(|metric| metric.change_pct).map_or(0.0, f64::abs)
}
