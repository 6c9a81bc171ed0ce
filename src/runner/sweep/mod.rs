//! Measures a plan into a journal: the sweep, a second look at suspects, then kernel profiles.

mod confirm;
mod profiling;

use std::collections::HashMap;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use itertools::Itertools;

use super::subject::{Checkouts, Session, Subject};
use crate::model::{Config, ConfigResult, Facts, Failure, Measurement, Outcome, Run};
use crate::stats::{Judge, JudgedConfig};
use crate::store::Journal;
use crate::suite::{Plan, Point, Variant};

/// What a sweep is doing, for whoever shows progress.
pub enum Step<'a> {
    Starting(&'a Variant),
    Measuring(&'a Config),
    Finished(&'a Config, Result<&'a Measurement, &'a Failure>),
    /// This many suspects are measured again.
    Confirming(usize),
    /// This many stay suspect, as the budget has no room for them.
    OutOfTime(usize),
    Profiling(&'a Config),
    NoProfile(&'a Config, &'a Failure),
}

pub struct Sweep<'a> {
    plan: &'a Plan,
    out: &'a Path,
    journal: &'a mut Journal,
    tell: &'a mut dyn FnMut(Step),
    checkouts: Checkouts,
    /// By the variants' labels.
    subjects: HashMap<&'a str, Result<Subject, Failure>>,
    /// How long each variant's last start took.
    starts: HashMap<&'a str, Duration>,
    /// Configs that have a number, and then failed when measured again.
    failed_again: Vec<(Config, Failure)>,
}

/// Why a pass over some of a variant's configs is made.
#[derive(Clone, Copy)]
enum Purpose {
    Planned,
    Confirmation,
}

impl<'a> Sweep<'a> {
    pub fn new(
        plan: &'a Plan,
        out: &'a Path,
        journal: &'a mut Journal,
        tell: &'a mut dyn FnMut(Step),
    ) -> Self {
        Self {
            plan,
            out,
            journal,
            tell,
            checkouts: Checkouts::default(),
            subjects: HashMap::new(),
            starts: HashMap::new(),
            failed_again: Vec::new(),
        }
    }

    /// Measures what the journal still lacks. `judge` has learned from `past`. Gives the configs
    /// whose repeat failed; all other failures are results in the journal.
    pub async fn run(mut self, judge: &Judge, past: &[Run]) -> Result<Vec<(Config, Failure)>> {
        for done in 0..self.plan.repeats as usize {
            for variant in &self.plan.variants {
                let due = variant
                    .points
                    .iter()
                    .filter(|point| self.measurements(&point.config).len() == done);
                self.pass(variant, &due.collect_vec(), Purpose::Planned).await?;
            }
        }
        self.confirm(judge).await?;
        if self.plan.profile {
            self.profile(judge, past).await?;
        }
        Ok(self.failed_again)
    }

    /// One engine start serves all of `points`, unless a failure calls for another.
    async fn pass(
        &mut self,
        variant: &'a Variant,
        points: &[&Point],
        purpose: Purpose,
    ) -> Result<()> {
        let mut remaining = points.iter();
        while remaining.len() > 0 {
            let mut session = match self.start(variant).await {
                Ok(session) => session,
                Err(failure) => {
                    return remaining
                        .try_for_each(|point| self.record(variant, point, Err(failure.clone())));
                }
            };
            for point in remaining.by_ref() {
                (self.tell)(Step::Measuring(&point.config));
                let outcome = session.measure(point).await.map(|taken| tidy(taken, purpose));
                let failed = outcome.is_err();
                self.record(variant, point, outcome)?;
                if failed {
                    break;
                }
            }
            session.stop().await;
        }
        Ok(())
    }

    async fn start(&mut self, variant: &'a Variant) -> Result<Session, Failure> {
        (self.tell)(Step::Starting(variant));
        let subject = self.subject(variant).await?;
        let began = Instant::now();
        let session = subject.start().await;
        self.starts.insert(&variant.label, began.elapsed());
        session
    }

    async fn subject(&mut self, variant: &'a Variant) -> Result<&Subject, Failure> {
        self.checkouts.build(variant, self.out).await?;
        if !self.subjects.contains_key(variant.label.as_str()) {
            self.subjects.insert(&variant.label, Subject::prepare(variant, self.out).await);
        }
        self.subjects[variant.label.as_str()].as_ref().map_err(Failure::clone)
    }

    /// Each variant with its points, as they would be judged if the run ended now.
    fn preview(&self, judge: &Judge) -> Vec<(&'a Variant, Vec<(&'a Point, JudgedConfig)>)> {
        let configs = judge.preview(self.journal.run()).configs.into_iter();
        let mut judged: HashMap<_, _> = configs.map(|it| (it.config.clone(), it)).collect();
        let mut pair = |point: &'a Point| Some((point, judged.remove(&point.config)?));
        let variants = self.plan.variants.iter();
        variants.map(|it| (it, it.points.iter().filter_map(&mut pair).collect())).collect()
    }

    fn measurements(&self, config: &Config) -> &[Measurement] {
        self.journal.result(config).map_or(&[], |result| result.outcome.measurements())
    }

    fn record(
        &mut self,
        variant: &Variant,
        point: &Point,
        outcome: Result<Measurement, Failure>,
    ) -> Result<()> {
        let mut measurements = self.measurements(&point.config).to_vec();
        let recorded = match (&outcome, measurements.last_mut()) {
            (Ok(taken), _) => {
                measurements.push(taken.clone());
                Outcome::Measured(measurements)
            }
            (Err(failure), None) => Outcome::Failed(failure.clone()),
            (Err(failure), Some(last)) => {
                last.caveat = Some(format!("measuring it again failed: {failure}"));
                self.failed_again.push((point.config.clone(), failure.clone()));
                Outcome::Measured(measurements)
            }
        };
        let environment = match self.subjects.get(variant.label.as_str()) {
            Some(Ok(subject)) => subject.environment(),
            _ => Facts::new(),
        };
        self.journal.write(ConfigResult::new(
            point.config.clone(),
            variant.setup(point, environment).into(),
            recorded,
        ))?;
        (self.tell)(Step::Finished(&point.config, outcome.as_ref()));
        Ok(())
    }
}

/// Six digits are far finer than any noise, and keep the store small.
fn tidy(mut measurement: Measurement, purpose: Purpose) -> Measurement {
    for value in measurement.metrics.values_mut().chain(&mut measurement.seconds) {
        *value = format!("{value:.5e}").parse().unwrap_or(*value);
    }
    Measurement { confirmation: matches!(purpose, Purpose::Confirmation), ..measurement }
}
