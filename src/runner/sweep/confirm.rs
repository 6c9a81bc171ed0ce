//! Measuring suspects again, on fresh engine starts and within a budget.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::Result;
use itertools::Itertools;

use super::{Purpose, Step, Sweep};
use crate::model::Config;
use crate::stats::{Judge, Verdict};
use crate::suite::{Point, Variant};

/// A second measurement settles most suspects. What three more cannot is left to the next run.
const MOST_ROUNDS: usize = 3;

impl<'a> Sweep<'a> {
    pub(super) async fn confirm(&mut self, judge: &Judge) -> Result<()> {
        let began = Instant::now();
        for _ in 0..MOST_ROUNDS {
            let suspects = self.suspects(judge);
            let room = self.plan.confirm_budget.saturating_sub(began.elapsed());
            let passes = self.within(room, &suspects);
            let chosen = passes.iter().map(|(_, points)| points.len()).sum();
            if chosen == 0 {
                if !suspects.is_empty() {
                    (self.tell)(Step::OutOfTime(suspects.len()));
                }
                break;
            }
            (self.tell)(Step::Confirming(chosen));
            for (variant, points) in passes {
                if began.elapsed() < self.plan.confirm_budget {
                    self.pass(variant, &points, Purpose::Confirmation).await?;
                }
            }
        }
        Ok(())
    }

    /// The likeliest to be worse comes first.
    fn suspects(&self, judge: &Judge) -> Vec<(&'a Variant, &'a Point)> {
        let planned: HashMap<&Config, _> = self
            .plan
            .variants
            .iter()
            .flat_map(|variant| {
                variant.points.iter().map(move |point| (&point.config, (variant, point)))
            })
            .collect();
        let judged = judge.preview(self.journal.run()).configs.into_iter();
        judged
            .filter(|judged| judged.verdict == Verdict::Suspect && judged.muted_until.is_none())
            .filter(|judged| self.failed_again.iter().all(|(config, _)| *config != judged.config))
            .sorted_by(|a, b| b.chance_worse.total_cmp(&a.chance_worse))
            .filter_map(|judged| planned.get(&judged.config).copied())
            .collect()
    }

    /// Takes suspects in order while they fit, and groups them to share engine starts.
    fn within(
        &self,
        mut room: Duration,
        suspects: &[(&'a Variant, &'a Point)],
    ) -> Vec<(&'a Variant, Vec<&'a Point>)> {
        let mut passes: Vec<(&Variant, Vec<&Point>)> = Vec::new();
        for &(variant, point) in suspects {
            let pass = passes.iter_mut().find(|(known, _)| known.name == variant.name);
            let start = self.starts.get(variant.name.as_str()).filter(|_| pass.is_none());
            let seconds = self.measurements(&point.config).last().and_then(|taken| taken.seconds);
            let cost = Duration::try_from_secs_f64(seconds.unwrap_or_default()).unwrap_or_default()
                + start.copied().unwrap_or_default();
            if cost < room {
                room -= cost;
                match pass {
                    Some((_, points)) => points.push(point),
                    None => passes.push((variant, vec![point])),
                }
            }
        }
        passes
    }
}
