//! A sweep's progress on stderr: a line for each config, and on a terminal a bar as well.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::output::note;
use crate::model::{Config, Measurement};
use crate::report::figures::{count, duration, quantity};
use crate::report::inert;
use crate::runner::sweep::Step;
use crate::suite::Durations;

pub struct Progress {
    bar: ProgressBar,
    durations: Durations,
    /// In the units of `durations`.
    work_done: f64,
    work_left: f64,
    /// From when the first config began, so that downloads do not count.
    began: Option<Instant>,
}

impl Progress {
    /// `due` has each config as often as it will be measured.
    pub fn new(due: &[&Config], durations: Durations) -> Self {
        let style = ProgressStyle::with_template("{bar:24} {pos}/{len} {prefix} {wide_msg}");
        let bar = ProgressBar::new(due.len() as u64)
            .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
            .with_finish(ProgressFinish::AndClear);
        if let Some(estimate) = durations.estimate(due.iter().copied()) {
            bar.suspend(|| {
                note(format_args!(
                    "By history this takes about {}, plus engine starts",
                    duration(estimate)
                ))
            });
        }
        let work_left = due.iter().map(|config| durations.weight(config)).sum();
        Self { bar, durations, work_done: 0.0, work_left, began: None }
    }

    pub fn show(&mut self, step: Step) {
        let line = match step {
            Step::Starting(variant) => format!("Starting {}", variant.label),
            Step::Measuring(config) => {
                self.began.get_or_insert_with(Instant::now);
                return self.bar.set_message(inert(&config.to_string()));
            }
            Step::Finished(config, outcome) => {
                self.bar.inc(1);
                let said = outcome.map_or_else(|failure| format!("failed: {failure}"), headline);
                let left = self
                    .time_left_after(config)
                    .map(|left| format!("(about {} left)", duration(left)));
                self.bar.set_prefix(left.clone().unwrap_or_default());
                let (position, length) =
                    (self.bar.position(), self.bar.length().unwrap_or_default());
                format!("[{position}/{length}] {config}: {said} {}", left.unwrap_or_default())
            }
            Step::Confirming(suspects) => {
                self.bar.inc_length(suspects as u64);
                format!("Measuring {} again on a fresh engine start", count(suspects, "suspect"))
            }
            Step::OutOfTime(suspects) => {
                format!("`confirm_budget` has no room for {}", count(suspects, "suspect"))
            }
            Step::Profiling(config) => format!("Profiling {config}"),
            Step::NoProfile(config, failure) => format!("No profile of {config}: {failure}"),
        };
        self.bar.suspend(|| note(line.trim_end()));
    }

    fn time_left_after(&mut self, config: &Config) -> Option<Duration> {
        let work = self.durations.weight(config);
        self.work_done += work;
        self.work_left -= work;
        let seconds = self.began?.elapsed().as_secs_f64() * self.work_left / self.work_done;
        Duration::try_from_secs_f64(seconds).ok().filter(|left| left.as_secs() > 0)
    }
}

pub fn headline(measurement: &Measurement) -> String {
    let first = measurement.metrics.iter().next();
    let figure = first.map(|(metric, value)| quantity(*value, metric.unit())).unwrap_or_default();
    measurement.caveat.iter().fold(figure, |figure, caveat| format!("{figure}; {caveat}"))
}
