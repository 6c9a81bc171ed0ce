//! Plots, drawn with plotters from the same judged data as the tables.

mod axis;
mod chart;
pub(super) mod curves;
mod draw;
pub(super) mod history;
mod image;
pub(super) mod series;
pub(super) mod tracks;

use anyhow::Result;
use chrono::TimeDelta;
use itertools::Itertools;

pub(super) use chart::{Chart, Ink};
pub(super) use image::svg;
pub use tracks::sweeps;
use tracks::{Period, STALE_AFTER, Sweep, Track};

use super::figures::{change, number, quantity};
use super::incident;
use crate::model::{Config, Metric, RunInfo};
use crate::stats::{Incident, JudgedConfig, JudgedRun};

const CHARTS_IN_A_PICTURE: usize = 4;
/// How much history is shown around an incident.
const BEFORE_INCIDENT: TimeDelta = TimeDelta::days(30);
const AFTER_INCIDENT: TimeDelta = TimeDelta::days(14);

pub struct Picture {
    pub alt: String,
    pub png: Vec<u8>,
}

/// The results that an incident's pictures show, so that no others need be kept.
pub struct Drawn<'a> {
    testbed: &'a str,
    /// These are shown over the whole period, and all configs at one moment of it.
    worst: Vec<&'a Config>,
    period: Period,
    moment: Period,
}

impl<'a> Drawn<'a> {
    pub fn of(incident: &'a Incident) -> Self {
        let worst = incident::configs(incident).into_iter().take(CHARTS_IN_A_PICTURE);
        let RunInfo { testbed, timestamp, .. } = telling_run(incident);
        Self {
            testbed,
            worst: worst.map(|judged| &judged.config).collect(),
            period: period_around(incident),
            moment: *timestamp - STALE_AFTER..=*timestamp,
        }
    }

    pub fn has_run(&self, run: &RunInfo) -> bool {
        run.testbed == self.testbed && self.period.contains(&run.timestamp)
    }

    pub fn has(&self, run: &RunInfo, config: &Config) -> bool {
        self.has_run(run) && (self.moment.contains(&run.timestamp) || self.worst.contains(&config))
    }
}

/// The incident's worst configs over time, and the change along the sweeps that it touches.
pub fn incident_pictures(incident: &Incident, sweeps: &[Sweep]) -> Result<Vec<Picture>> {
    let Drawn { worst, .. } = Drawn::of(incident);
    let histories = incident_histories(incident, sweeps)
        .map_while(|(track, chart)| worst.contains(&track.config).then_some(chart));
    let alt = "The worst configs over time, with baseline, noise and the first bad commit";
    let history = picture(alt, histories, history::KEY);
    history.into_iter().chain(change_picture(incident_changes(incident, sweeps))).collect()
}

/// The change along the run's sweeps, the worst first. A run with no baseline has none.
pub fn run_pictures(run: &JudgedRun) -> Result<Vec<Picture>> {
    change_picture(curves::changes(&run.configs)).into_iter().collect()
}

fn change_picture(charts: Vec<Chart>) -> Option<Result<Picture>> {
    picture("The change along each sweep", charts, curves::KEY)
}

fn picture<'a>(
    alt: &str,
    charts: impl IntoIterator<Item = Chart<'a>>,
    key: &str,
) -> Option<Result<Picture>> {
    let charts = charts.into_iter().take(CHARTS_IN_A_PICTURE).collect_vec();
    let named = |png| Picture { alt: alt.into(), png };
    (!charts.is_empty()).then(|| image::png(&charts, key).map(named))
}

/// The history of each of an incident's configs around it, worst first.
pub(super) fn incident_histories<'s, 'a>(
    incident: &Incident,
    sweeps: &'s [Sweep<'a>],
) -> impl Iterator<Item = (&'s Track<'a>, Chart<'a>)> {
    let (first_bad, around) = (&incident.first_bad, period_around(incident));
    incident::configs(incident).into_iter().filter_map(move |judged| {
        let (_, track) = tracks::find(sweeps, &first_bad.testbed, &judged.config)?;
        let results = track.during(&around);
        let (metric, _) =
            judged.telling().or_else(|| results.iter().find_map(|it| it.judged.telling()))?;
        let period = results.first()?.run.timestamp..=results.last()?.run.timestamp;
        let mut chart = history::history(judged.config.to_string(), results, metric, &period);
        chart.mark_first_bad(first_bad);
        Some((track, chart))
    })
}

/// The change along every sweep that an incident touches.
pub(super) fn incident_changes(incident: &Incident, sweeps: &[Sweep]) -> Vec<Chart<'static>> {
    let run = telling_run(incident);
    let measured = incident::configs(incident).into_iter().filter(|it| !it.metrics.is_empty());
    let touched = measured.filter_map(|it| Some(tracks::find(sweeps, &run.testbed, &it.config)?.0));
    curves::changes(touched.unique().flat_map(|index| sweeps[index].as_of(run.timestamp)))
}

fn period_around(incident: &Incident) -> Period {
    let start = incident.last_good.as_ref().unwrap_or(&incident.first_bad);
    let end = incident.ended.as_ref().unwrap_or(&incident.latest);
    start.timestamp - BEFORE_INCIDENT..=end.timestamp + AFTER_INCIDENT
}

/// Its latest run, or its first if it is over or another incident's loss is mixed with its own.
fn telling_run(incident: &Incident) -> &RunInfo {
    let is_alone = incident.configs.iter().all(|member| member.overlap.is_none());
    if incident.state.is_open() && is_alone { &incident.latest } else { &incident.first_bad }
}

/// `522.5 tok/s, -17.6% on 633.9: regressed`.
fn reading(judged: &JudgedConfig, metric: Metric) -> String {
    let verdict = judged.verdict;
    let Some(figures) = judged.metrics.get(&metric) else {
        let cause = judged.failure.as_ref().map_or("no value", |failure| &failure.cause);
        return format!("{verdict}: {}", shortened(cause, 120));
    };
    let value = quantity(figures.value, metric.unit());
    match figures.change_pct.zip(figures.baseline) {
        Some((pct, baseline)) => {
            format!("{value}, {} on {}: {verdict}", change(pct), number(baseline))
        }
        None => format!("{value}: {verdict}"),
    }
}

/// At most `length` characters, with the middle left out, as names differ at both ends.
fn shortened(text: &str, length: usize) -> String {
    let characters = text.chars().collect_vec();
    if characters.len() <= length {
        return text.to_owned();
    }
    let (head, tail) = (length / 3, length.saturating_sub(length / 3 + 1));
    characters[..head].iter().chain(&['…']).chain(&characters[characters.len() - tail..]).collect()
}
