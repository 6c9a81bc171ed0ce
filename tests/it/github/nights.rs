//! A store that gains one simulated night at a time, and the GitHub that it is reported to.

use std::cell::Cell;
use std::sync::Arc;

use chrono::{TimeDelta, TimeZone, Utc};
use perfhound::model::{
    Config, ConfigResult, Metric, Metrics, Origin, Outcome, Run, RunInfo, Setup,
};
use perfhound::store::Store;

use super::fake::{FakeGitHub, Issue, MAINTAINER};
use crate::support::{Finished, Sandbox};

/// Enough for every config's noise to be known.
const QUIET_NIGHTS: usize = 10;

pub struct Nights {
    pub sandbox: Sandbox,
    pub github: FakeGitHub,
    pub models: Vec<String>,
    pub assignee: &'static str,
    passed: Cell<u32>,
}

impl Nights {
    /// An empty store.
    pub fn new() -> Self {
        let (sandbox, github) = (Sandbox::new(), FakeGitHub::start());
        let models = vec!["Alpha".to_owned(), "Beta".to_owned()];
        Self { sandbox, github, models, assignee: MAINTAINER, passed: Cell::new(0) }
    }

    /// Quiet nights, and then one on which the first model has lost a fifth. Nothing is reported yet.
    pub fn regressed() -> Self {
        let nights = Self::new();
        nights.quiet().pass(&[20.0]);
        nights
    }

    pub fn quiet(&self) -> &Self {
        (0..QUIET_NIGHTS).fold(self, |nights, _| nights.pass(&[]))
    }

    /// Records a night on which each model is slower by its percentage in `losses`.
    pub fn pass(&self, losses: &[f64]) -> &Self {
        self.store().record(&self.night(losses)).unwrap();
        self
    }

    /// The next night, not recorded.
    pub fn night(&self, losses: &[f64]) -> Run {
        let night = self.passed.replace(self.passed.get() + 1) + 1;
        let time =
            Utc.with_ymd_and_hms(2026, 3, 1, 1, 23, 0).unwrap() + TimeDelta::days(night.into());
        let commit = format!("{night:04x}").repeat(10);
        let info = RunInfo {
            subject: Some(format!("Change {night} (#{night})")),
            url: Some(format!("https://ci.example/runs/{night}")),
            suite_file: Some("perf/suite.yaml".into()),
            whole_suite: true,
            ..RunInfo::new(time, "night", &commit, Origin::Nightly, "mi355x")
        };
        let environment =
            [("rocm".into(), if night > 10 { "7.2.3" } else { "7.2.2" }.into())].into();
        let assignees = vec![self.assignee.to_owned()];
        let setup = Arc::new(Setup { environment, assignees, ..Setup::default() });
        let mut random = fastrand::Rng::with_seed(night.into());
        let mut results = Vec::new();
        for (index, model) in self.models.iter().enumerate() {
            for concurrency in [4, 16, 64, 256] {
                let loss = losses.get(index).unwrap_or(&0.0) + (random.f64() - 0.5);
                let throughput = 300.0 * f64::from(concurrency).sqrt() * (1.0 - loss / 100.0);
                let tpot = 1000.0 * f64::from(concurrency) / throughput;
                let metrics = Metrics::from([
                    (Metric::OutputThroughput, throughput),
                    (Metric::MeanTpot, tpot),
                ]);
                let config = Config::serving("atom", model, 1024, 1024, concurrency);
                let outcome = Outcome::Measured(vec![metrics.into()]);
                results.push(ConfigResult::new(config, setup.clone(), outcome));
            }
        }
        Run { info, results }
    }

    pub fn store(&self) -> Store {
        Store::open_or_create(&self.sandbox.path("baselines")).unwrap()
    }

    pub fn run(&self, line: &str) -> Finished {
        self.github.run(&self.sandbox, line)
    }

    /// Reports twice, and checks that the second time writes nothing.
    #[track_caller]
    pub fn report(&self) -> Finished {
        let first = self.run("report").exits(0);
        let writes = self.github.writes();
        self.run("report").exits(0);
        assert_eq!(self.github.writes(), writes, "a repeated report wrote");
        first
    }

    #[track_caller]
    pub fn only_issue(&self) -> Issue {
        let issues = self.github.issues();
        assert_eq!(issues.len(), 1, "{issues:#?}");
        issues[0].clone()
    }

    /// The bold words that the comments on the first issue begin with.
    pub fn news(&self) -> Vec<String> {
        let comments = self.github.comments(1);
        comments.iter().filter_map(|body| Some(body.split("**").nth(1)?.to_owned())).collect()
    }

    /// As when a job dies between reporting and pushing.
    pub fn lose_issue_numbers(&self) {
        for file in self.sandbox.path("baselines/ledger").read_dir().into_iter().flatten() {
            let path = file.unwrap().path();
            if std::fs::read_to_string(&path).unwrap().contains(r#""event":"issue""#) {
                std::fs::remove_file(path).unwrap();
            }
        }
    }

    /// Twenty nights, of which the 12th to the 16th are slow, with `report` after each.
    pub fn twenty(&self, mut report: impl FnMut(u32)) {
        for night in 1..=20 {
            self.pass(if (12..=16).contains(&night) { &[20.0] } else { &[] });
            report(night);
        }
    }
}
