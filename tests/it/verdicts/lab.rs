//! A simulated machine that runs a sweep every night.

use std::f64::consts::TAU;
use std::sync::Arc;

use chrono::{DateTime, TimeDelta, Utc};
use itertools::iproduct;
use perfhound::model::{
    Config, ConfigResult, Entry, Event, Measurement, Metric, Metrics, Origin, Outcome, Run,
    RunInfo, Setup,
};
use perfhound::stats::{Judge, JudgedConfig, JudgedRun, Replay, Verdict};

pub const TESTBED: &str = "lab";

pub struct Lab {
    pub configs: Vec<Config>,
    pub setup: Setup,
    /// Standard deviations of each config's speed and TTFT, and of whole runs.
    pub noise: f64,
    pub ttft_noise: f64,
    pub shared_noise: f64,
    /// The share of measurements that are 10% to 40% slow.
    pub spike_rate: f64,
    pub runs: Vec<Run>,
    pub ledger: Vec<Entry>,
    pub judge: Judge,
    pub random: fastrand::Rng,
}

/// Two shapes by `concurrencies`.
pub fn sweep(model: &str, concurrencies: &[u32]) -> Vec<Config> {
    iproduct!([1024, 8192], concurrencies)
        .map(|(isl, concurrency)| Config::serving("atom", model, isl, 1024, *concurrency))
        .collect()
}

pub fn concurrency(config: &Config) -> i64 {
    config.number("concurrency").unwrap()
}

/// Whether it is the one config that tests slow by itself.
pub fn is_lone(config: &Config) -> bool {
    concurrency(config) == 16 && config.number("isl") == Some(1024)
}

pub fn lone(judged: &JudgedRun) -> &JudgedConfig {
    judged.configs.iter().find(|judged| is_lone(&judged.config)).unwrap()
}

/// `loss` for the configs that `affected` accepts.
pub fn only(affected: impl Fn(&Config) -> bool, loss: f64) -> impl Fn(&Config) -> f64 {
    move |config| if affected(config) { loss } else { 0.0 }
}

pub fn metrics(result: &mut ConfigResult) -> &mut Metrics {
    match &mut result.outcome {
        Outcome::Measured(measurements) => &mut measurements.last_mut().unwrap().metrics,
        other => panic!("{other:?} has no metrics"),
    }
}

impl Lab {
    /// Ten configs with 1% noise.
    pub fn new(seed: u64) -> Self {
        Self {
            configs: sweep("m", &[4, 8, 16, 32, 64]),
            setup: Setup::default(),
            noise: 0.01,
            ttft_noise: 0.04,
            shared_noise: 0.0,
            spike_rate: 0.0,
            runs: Vec::new(),
            ledger: Vec::new(),
            judge: Judge::new(&[]),
            random: fastrand::Rng::with_seed(seed),
        }
    }

    pub fn after(mut self, quiet_nights: usize) -> Self {
        self.nights(quiet_nights, |_| 0.0);
        self
    }

    pub fn normal(&mut self) -> f64 {
        (-2.0 * (1.0 - self.random.f64()).ln()).sqrt() * (TAU * self.random.f64()).cos()
    }

    pub fn tonight(&self) -> DateTime<Utc> {
        "2026-01-01T02:00:00Z".parse::<DateTime<Utc>>().unwrap()
            + TimeDelta::days(self.runs.len() as i64)
    }

    /// With `loss` as a share of the throughput.
    pub fn measure(&mut self, loss: f64, shared: f64) -> Measurement {
        let spike =
            if self.random.f64() < self.spike_rate { 0.1 + 0.3 * self.random.f64() } else { 0.0 };
        let speed = (1.0 - loss) * (1.0 - spike) * (shared + self.noise * self.normal()).exp();
        Metrics::from([
            (Metric::OutputThroughput, 1000.0 * speed),
            (Metric::MeanTpot, 20.0 / speed * (0.2 * self.noise * self.normal()).exp()),
            (Metric::MeanTtft, 100.0 * (self.ttft_noise * self.normal() - shared).exp()),
        ])
        .into()
    }

    /// Tonight's run, not yet judged.
    pub fn draw(&mut self, loss: impl Fn(&Config) -> f64) -> Run {
        let (setup, shared) = (Arc::new(self.setup.clone()), self.shared_noise * self.normal());
        let configs = self.configs.clone();
        let result = |config: Config| {
            let measured = Outcome::Measured(vec![self.measure(loss(&config), shared)]);
            ConfigResult::new(config, setup.clone(), measured)
        };
        let results = configs.into_iter().map(result).collect();
        let commit = format!("night-{}", self.runs.len());
        Run {
            info: RunInfo::new(self.tonight(), "lab", &commit, Origin::Nightly, TESTBED),
            results,
        }
    }

    /// Measures the suspects of `run` again, up to three times, as `perfhound run` does.
    pub fn confirm(
        &mut self,
        run: &mut Run,
        mut measure: impl FnMut(&mut Self, &Config) -> Measurement,
    ) {
        for _ in 0..3 {
            let judged = self.judge.preview(run);
            for (result, judged) in run.results.iter_mut().zip(judged.configs) {
                if let (Verdict::Suspect, Outcome::Measured(all)) =
                    (judged.verdict, &mut result.outcome)
                {
                    all.push(Measurement { confirmation: true, ..measure(self, &result.config) });
                }
            }
        }
    }

    pub fn record(&mut self, run: Run) -> JudgedRun {
        let judged = self.judge.observe(&run);
        self.runs.push(run);
        judged
    }

    pub fn night(&mut self, loss: impl Fn(&Config) -> f64) -> JudgedRun {
        let run = self.draw(loss);
        self.record(run)
    }

    pub fn nights(&mut self, count: usize, loss: impl Fn(&Config) -> f64) -> Vec<JudgedRun> {
        (0..count).map(|_| self.night(&loss)).collect()
    }

    /// Writes to the ledger, and judges all again as the next command would.
    pub fn enter(&mut self, event: Event) {
        self.ledger.extend(self.judge.unrecorded(self.tonight()));
        self.ledger.push(Entry { at: self.tonight(), testbed: TESTBED.to_owned(), event });
        self.judge = Judge::new(&self.ledger);
        self.runs.iter().for_each(|run| self.judge.learn(run));
    }

    pub fn replay(&self) -> Replay {
        Replay::of(&self.runs, &self.ledger)
    }
}

/// For how many of the seeds below `seeds` it holds.
pub fn count_seeds(seeds: u64, holds: impl Fn(u64) -> bool) -> usize {
    (0..seeds).filter(|seed| holds(*seed)).count()
}

pub fn regressed(nights: &[JudgedRun]) -> usize {
    nights.iter().map(|judged| judged.count(Verdict::Regressed)).sum()
}
