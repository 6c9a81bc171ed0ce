//! Measures configs on any revision, each time on a fresh engine start.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;
use itertools::Itertools;

use super::Revisions;
use super::builds::Build;
use super::notebook::Notebook;
use crate::engine::{self, Secrets};
use crate::model::{Config, Failure, Measurement, Profile};
use crate::runner::subject::{Checkouts, Session, Subject, failure};
use crate::stats::experiment::{Revision, Side};
use crate::suite::{Plan, Point, Variant};

/// One of the things that an experiment sets against each other.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Arm {
    /// Unique, and the name of its folder for logs and traces.
    pub name: String,
    pub revision: Revision,
    /// In place of the suite's.
    pub image: Option<String>,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
}

/// What an experiment is doing, for whoever shows progress.
pub enum Event<'a> {
    /// With this many measurements from before.
    Resuming(usize),
    Round(usize),
    /// On this config, with this many revisions still under suspicion.
    Searching(&'a Config, usize),
    Building(&'a Revision),
    Measured(&'a Arm, &'a Config, Result<&'a Measurement, &'a Failure>),
    Profiling(&'a Arm, &'a Config),
    NoProfile(&'a Failure),
    OutOfTime,
}

/// A build is kept in the cache by being held.
type Prepared = Result<(Subject, Option<Build>), Failure>;

pub struct Lab<'a> {
    pub(super) plan: &'a Plan,
    pub(super) out: &'a Path,
    pub(super) tell: fn(Event),
    pub(super) notebook: Option<Notebook>,
    /// Whether the budget cut anything short.
    pub(super) out_of_time: bool,
    revisions: Revisions,
    checkouts: Checkouts,
    began: Instant,
    budget: Duration,
    /// By the arm's name and the variant's label.
    subjects: HashMap<(String, String), Prepared>,
    /// The time spent on builds and downloads, which the next round will not need again.
    preparing: Duration,
}

impl Arm {
    pub fn of(revision: &Revision) -> Self {
        let name = engine::slug(&format!("{:.12}", revision.id()));
        Self { name, revision: revision.clone(), ..Self::default() }
    }

    pub(super) fn side(&self, plan: &Plan) -> Side {
        let secrets = Secrets::of(&self.apply(&plan.variants[0]));
        let variables = self.env.iter().map(|(name, value)| secrets.variable(name, value));
        let args = (!self.args.is_empty()).then(|| secrets.hide(self.args.join(" ")));
        let images = plan.variants.iter().map(|variant| self.apply(variant).engine.image);
        let image = images.dedup().exactly_one().ok().flatten();
        let in_image = image.filter(|image| image != self.revision.id());
        Side {
            revision: self.revision.clone(),
            in_image,
            settings: variables.chain(args).collect(),
        }
    }

    /// A revision says alone which engine to measure. A commit's checkout is added once it is built.
    fn apply(&self, variant: &Variant) -> Variant {
        let mut variant = variant.clone();
        variant.args.extend_from_slice(&self.args);
        variant.env.extend(self.env.clone());
        let engine = &mut variant.engine;
        if let Some(image) = &self.image {
            (engine.image, engine.release) = (Some(image.clone()), None);
        }
        if self.revision != Revision::Suite {
            (engine.checkout, engine.release) = (None, None);
        }
        match &self.revision {
            Revision::Suite | Revision::Commit { .. } => {}
            Revision::Image { image } => engine.image = Some(image.clone()),
            Revision::Release { release } => {
                engine.release = Some(release.clone());
                (engine.image, engine.binary, engine.command) = (None, None, None);
            }
        }
        variant
    }
}

impl<'a> Lab<'a> {
    pub fn new(
        plan: &'a Plan,
        revisions: Revisions,
        out: &'a Path,
        budget: Duration,
        tell: fn(Event),
    ) -> Self {
        Self {
            plan,
            out,
            tell,
            notebook: None,
            out_of_time: false,
            revisions,
            checkouts: Checkouts::default(),
            began: Instant::now(),
            budget,
            subjects: HashMap::new(),
            preparing: Duration::ZERO,
        }
    }

    /// A clock that stands still during builds and downloads.
    pub(super) fn measuring_time(&self) -> Duration {
        self.began.elapsed().saturating_sub(self.preparing)
    }

    pub(super) fn has_time_for(&mut self, work: Duration) -> bool {
        let is_recalling = self.notebook.as_ref().is_some_and(|notebook| notebook.unread() > 0);
        if !self.out_of_time && !is_recalling && self.began.elapsed() + work > self.budget {
            (self.tell)(Event::OutOfTime);
            self.out_of_time = true;
        }
        !self.out_of_time
    }

    /// One engine start serves all of `points`, unless a failure calls for another.
    pub(super) async fn measure(
        &mut self,
        arm: &Arm,
        variant: &Variant,
        points: &[&Point],
    ) -> Result<Vec<Result<Measurement, Failure>>> {
        let (mut outcomes, mut engine) = (Vec::new(), None);
        for point in points {
            if let Some(outcome) =
                self.notebook.as_mut().and_then(|it| it.recall(&arm.name, &point.config))
            {
                outcomes.push(outcome);
                continue;
            }
            let started = match &mut engine {
                Some(started) => started,
                stopped => stopped.insert(self.start(arm, variant).await),
            };
            let outcome = match started {
                Ok(session) => session.measure(point).await,
                Err(failure) => Err(failure.clone()),
            };
            if let Some(notebook) = &mut self.notebook {
                notebook.write(&arm.name, &point.config, &outcome)?;
            }
            (self.tell)(Event::Measured(arm, &point.config, outcome.as_ref()));
            if let Some(Ok(session)) = engine.take_if(|started| started.is_ok() && outcome.is_err())
            {
                session.stop().await;
            }
            outcomes.push(outcome);
        }
        if let Some(Ok(session)) = engine {
            session.stop().await;
        }
        Ok(outcomes)
    }

    /// A profile is an extra, so a failure to take one is only told.
    pub(super) async fn profile(
        &mut self,
        arm: &Arm,
        variant: &Variant,
        point: &Point,
    ) -> Option<Profile> {
        let tell = self.tell;
        let subject = self.subject(arm, variant).await.ok().filter(|it| it.can_profile())?;
        tell(Event::Profiling(arm, &point.config));
        let taken = subject.profile(point).await;
        let profile = taken.inspect_err(|failure| tell(Event::NoProfile(failure))).ok()?;
        let traces = profile.traces.iter().map(|path| format!("{}/{path}", arm.name)).collect();
        Some(Profile { traces, ..profile })
    }

    async fn start(&mut self, arm: &Arm, variant: &Variant) -> Result<Session, Failure> {
        self.subject(arm, variant).await?.start().await
    }

    async fn subject(&mut self, arm: &Arm, variant: &Variant) -> Result<&Subject, Failure> {
        let key = (arm.name.clone(), variant.label.clone());
        let (variant, out, began) = (arm.apply(variant), self.out.join(&arm.name), Instant::now());
        let built = self.checkouts.build(&variant, &out).await;
        if built.is_ok() && !self.subjects.contains_key(&key) {
            let prepared = self.prepare(arm, variant, out).await;
            self.subjects.insert(key.clone(), prepared);
        }
        self.preparing += began.elapsed();
        built?;
        self.subjects[&key].as_ref().map(|(subject, _)| subject).map_err(Failure::clone)
    }

    async fn prepare(&self, arm: &Arm, mut variant: Variant, out: PathBuf) -> Prepared {
        let mut build = None;
        if let Revision::Commit { commit, .. } = &arm.revision {
            let building = || (self.tell)(Event::Building(&arm.revision));
            let built =
                Build::of(self.revisions.repository(), commit, &variant, &out, building).await;
            let built = built.map_err(|error| failure(error, &Secrets::of(&variant)))?;
            variant.engine.checkout = Some(build.insert(built).checkout.clone());
        }
        Ok((Subject::prepare(&variant, &out).await?, build))
    }
}
