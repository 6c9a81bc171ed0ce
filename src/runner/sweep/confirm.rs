//! Measuring suspects again, on fresh engine starts and within a budget.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::{Purpose, Step, Sweep};
use crate::model::{Config, IncidentKind};
use crate::stats::{Judge, JudgedConfig, Verdict};
use crate::suite::{Point, Variant};

/// A second measurement settles most suspects. What three more cannot is left to the next run.
const MOST_ROUNDS: usize = 3;

impl<'a> Sweep<'a> {
    pub(super) async fn confirm(&mut self, judge: &Judge) -> Result<()> {
        let began = Instant::now();
        let testbed = &self.journal.run().info.testbed;
        let incidents = judge.incidents().into_iter().filter(|incident| {
            incident.kind == IncidentKind::Regression && incident.first_bad.testbed == *testbed
        });
        let open =
            incidents.flat_map(|incident| incident.configs).filter(|listed| listed.state.is_open());
        let listed = open.map(|listed| listed.judged.config).collect();
        for _ in 0..MOST_ROUNDS {
            let suspects = self.suspects(judge, &listed);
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

    /// Suspects, the likeliest to be worse first, and then losses that rest on one engine start.
    fn suspects(&self, judge: &Judge, listed: &HashSet<Config>) -> Vec<(&'a Variant, &'a Point)> {
        let (mut suspects, mut sudden) = (Vec::new(), Vec::new());
        for (variant, mut open) in self.preview(judge) {
            open.retain(|(point, judged)| {
                judged.muted_until.is_none()
                    && self.failed_again.iter().all(|(config, _)| *config != point.config)
            });
            let doubtful = open.iter().filter(|(_, judged)| judged.verdict == Verdict::Suspect);
            suspects
                .extend(doubtful.map(|(point, judged)| (judged.chance_worse, (variant, *point))));
            sudden
                .extend(self.spot_checks(&open, listed).into_iter().map(|point| (variant, point)));
        }
        suspects.sort_by(|a, b| b.0.total_cmp(&a.0));
        suspects.into_iter().map(|(_, suspect)| suspect).chain(sudden).collect()
    }

    /// A loss across a sweep is `regressed` at once, yet one bad engine start looks the same. Its
    /// quickest config is measured again, and the rest only if a second look clears any config.
    /// With `repeats`, every config has had that second look already.
    fn spot_checks(
        &self,
        points: &[(&'a Point, JudgedConfig)],
        listed: &HashSet<Config>,
    ) -> Vec<&'a Point> {
        let (again, once): (Vec<&(_, _)>, Vec<_>) =
            points.iter().partition(|(point, _)| self.measurements(&point.config).len() > 1);
        let sudden = once
            .into_iter()
            .filter(|(point, judged)| {
                judged.verdict == Verdict::Regressed
                    && !judged.gate_alone
                    && !listed.contains(&point.config)
            })
            .map(|(point, _)| *point);
        if again.is_empty() {
            sudden.min_by_key(|point| self.cost(point)).into_iter().collect()
        } else if again.iter().any(|(_, judged)| judged.verdict != Verdict::Regressed) {
            sudden.collect()
        } else {
            Vec::new()
        }
    }

    fn cost(&self, point: &Point) -> Duration {
        let seconds = self.measurements(&point.config).last().and_then(|taken| taken.seconds);
        Duration::try_from_secs_f64(seconds.unwrap_or_default()).unwrap_or_default()
    }

    /// Takes suspects in order while they fit, and groups them to share engine starts.
    fn within(
        &self,
        mut room: Duration,
        suspects: &[(&'a Variant, &'a Point)],
    ) -> Vec<(&'a Variant, Vec<&'a Point>)> {
        let mut passes: Vec<(&Variant, Vec<&Point>)> = Vec::new();
        for &(variant, point) in suspects {
            let pass = passes.iter_mut().find(|(known, _)| known.label == variant.label);
            let start = self.starts.get(variant.label.as_str()).filter(|_| pass.is_none());
            let cost = self.cost(point) + start.copied().unwrap_or_default();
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
