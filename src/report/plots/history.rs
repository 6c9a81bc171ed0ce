//! Charts over time.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use itertools::Itertools;

use super::axis::{Axis, seconds};
use super::chart::{Chart, Ink, Layer, Point, Shape, Tip, mark_of};
use super::tracks::{Judged, Period, Sweep};
use super::{reading, shortened};
use crate::model::{Facts, Metric, Role, RunInfo, fact, short_commit};
use crate::report::figures::{change, count, heading};
use crate::stats::{JudgedConfig, Verdict};

pub const KEY: &str = "Grey: baseline, in a band of usual noise (±2 sd). \
    ▼\u{a0}regressed, ○\u{a0}suspect, ▲\u{a0}improved, ✕\u{a0}no result.";

/// These change with most nightly runs, so they get a tick rather than a line across the chart.
const ROUTINE_FACTS: [&str; 4] =
    [fact::IMAGE, fact::IMAGE_DIGEST, fact::ENGINE_VERSION, fact::HOST];
/// With more results than this, the line alone shows them.
const MOST_SPECKS: usize = 60;
/// With more changes of environment than this, all are routine.
const MOST_RULES: usize = 4;

/// One config's `metric`, with its baseline, noise, verdicts and changes of environment.
pub fn history<'a>(
    title: String,
    results: &[Judged<'a>],
    metric: Metric,
    period: &Period,
) -> Chart<'a> {
    let time = |result: &Judged| seconds(result.run.timestamp);
    let measured =
        results.iter().filter_map(|it| Some((time(it), it.judged.metrics.get(&metric)?)));
    let values = measured.clone().map(|(x, figures)| (x, figures.value)).collect_vec();
    let baseline = measured.clone().filter_map(|(x, it)| Some((x, it.baseline?))).collect_vec();
    let band = measured.filter_map(|(x, figures)| {
        let (level, reach) = (figures.baseline?, 2.0 * figures.noise_pct? / 100.0);
        Some((x, level * (1.0 - reach), level * (1.0 + reach)))
    });
    let band = band.collect_vec();
    // The axis spans at least 10% of the level, so that a quiet config looks quiet, and the newest
    // band, unless that is so wide that it would flatten the line.
    let least = values.last().into_iter().flat_map(|(_, value)| [value * 0.95, value * 1.05]);
    let newest = band.last().filter(|(_, low, high)| *high < 1.5 * low);
    let least = least.chain(newest.into_iter().flat_map(|&(_, low, high)| [low, high]));
    let heights = values.iter().chain(&baseline).map(|(_, y)| *y).chain(least);
    let y = Axis::linear(heading(metric.label(), metric.unit()), heights);
    let mut chart = Chart::new(title, Axis::time(*period.start(), *period.end()), y);

    chart.layers.extend(incident_shades(results));
    chart.layers.extend([Layer::Band(band), Layer::ThinLine(Ink::Muted, baseline)]);
    let changes = environment_changes(results);
    let has_room =
        changes.iter().filter(|it| it.iter().any(Change::is_notable)).count() <= MOST_RULES;
    // Newest first, as the first to ask gets the room for its name.
    for (result, changes) in results.iter().zip(&changes).rev().filter(|(_, it)| !it.is_empty()) {
        chart.layers.push(match changes.iter().find(|it| has_room && it.is_notable()) {
            Some(change) => Layer::Rule(Ink::Muted, time(result), change.in_brief()),
            None => Layer::Tick(time(result)),
        });
    }
    chart.layers.push(Layer::Line(Ink::Accent, values));
    for (result, changes) in results.iter().zip(changes) {
        let judged = result.judged;
        let value = judged.metrics.get(&metric).map(|figures| figures.value);
        let at = (time(result), value.unwrap_or(f64::MIN));
        chart.layers.extend(mark(judged, metric, at, results.len()));
        let lines =
            [reading(judged, metric)].into_iter().chain(changes.iter().map(Change::describe));
        chart.tips.push(Tip { at, text: lines.collect_vec().join("\n"), run: Some(result.run) });
    }
    chart
}

/// The median change of a whole sweep's headline metric. Runs of only a few of its configs are left out.
pub fn trend<'a>(title: String, sweep: &Sweep<'a>, period: &Period) -> Option<Chart<'a>> {
    let results = sweep.tracks.iter().flat_map(|track| track.during(period));
    let metric = results.clone().filter_map(|it| it.judged.metrics.keys().next().copied()).min()?;
    let mut runs = results.into_group_map_by(|result| (result.run.timestamp, &result.run.id));
    let enough = runs.values().map(Vec::len).max()?.div_ceil(3);
    runs.retain(|_, results| results.len() >= enough);
    let (mut line, mut marks, mut tips) = (Vec::new(), Vec::new(), Vec::new());
    for (_, results) in runs.iter().sorted_by_key(|(key, _)| *key) {
        let (run, x) = (Some(results[0].run), seconds(results[0].run.timestamp));
        let changes = results
            .iter()
            .filter_map(|it| Some((it.judged.metrics.get(&metric)?.change_pct?, it.judged)));
        let changes = changes.sorted_by(|a, b| a.0.total_cmp(&b.0)).collect_vec();
        if let Some(&(pct, judged)) = changes.get(changes.len() / 2) {
            line.push((x, pct));
            marks.extend(mark(judged, metric, (x, pct), runs.len()));
            let text = format!("{}, the median of {}", change(pct), count(changes.len(), "config"));
            tips.push(Tip { at: (x, pct), text, run });
        }
        let lost = results
            .iter()
            .filter(|it| matches!(it.judged.verdict, Verdict::Failed | Verdict::Missing));
        if let lost @ 1.. = lost.count() {
            marks.push(Layer::Mark(Shape::Cross, Ink::Failed, (x, f64::MIN)));
            tips.push(Tip {
                at: (x, f64::MIN),
                text: format!("No result for {}", count(lost, "config")),
                run,
            });
        }
    }
    if tips.is_empty() {
        return None;
    }
    let y =
        Axis::change(format!("Median change in {metric} (%)"), line.iter().map(|(_, pct)| *pct));
    let mut chart = Chart::new(title, Axis::time(*period.start(), *period.end()), y);
    chart.layers.push(Layer::ThinLine(Ink::Muted, vec![(f64::MIN, 0.0), (f64::MAX, 0.0)]));
    chart.layers.push(Layer::Line(Ink::Accent, line));
    chart.layers.extend(marks);
    chart.tips = tips;
    Some(chart)
}

impl Chart<'_> {
    pub fn mark_first_bad(&mut self, run: &RunInfo) {
        let name = format!("first bad {}", shortened(short_commit(&run.commit), 14));
        self.layers.insert(0, Layer::Rule(Ink::Regressed, seconds(run.timestamp), name));
    }

    pub fn mark_accepted(&mut self, time: DateTime<Utc>) {
        if self.x.range.contains(&seconds(time)) {
            self.layers.insert(0, Layer::Rule(Ink::Improved, seconds(time), "accepted".into()));
        }
    }
}

/// The mark of one result among `crowd`. The leading metrics move together, so a verdict on one
/// is marked on all of them.
fn mark(judged: &JudgedConfig, metric: Metric, at: Point, crowd: usize) -> Option<Layer> {
    let both_lead = |tripped: Metric| tripped.role() == Role::Lead && metric.role() == Role::Lead;
    let bears_on = judged.tripped.is_none_or(|tripped| tripped == metric || both_lead(tripped));
    let has_speck = crowd <= MOST_SPECKS && judged.metrics.contains_key(&metric);
    let verdict = mark_of(judged.verdict).filter(|_| bears_on);
    let (shape, ink) = verdict.or(has_speck.then_some((Shape::Speck, Ink::Accent)))?;
    Some(Layer::Mark(shape, ink, at))
}

/// From each first regressed result to the next one that is not.
fn incident_shades(results: &[Judged]) -> Vec<Layer> {
    let measured = results.iter().filter(|result| !result.judged.metrics.is_empty());
    let states =
        measured.map(|it| (it.judged.verdict == Verdict::Regressed, seconds(it.run.timestamp)));
    let turns = states.dedup_by(|a, b| a.0 == b.0).chain([(false, f64::MAX)]).tuple_windows();
    turns
        .filter(|((regressed, _), _)| *regressed)
        .map(|((_, from), (_, to))| Layer::Shade(from, to))
        .collect()
}

struct Change<'a> {
    name: &'a str,
    before: &'a str,
    after: &'a str,
}

impl Change<'_> {
    fn is_notable(&self) -> bool {
        !ROUTINE_FACTS.contains(&self.name)
    }

    fn in_brief(&self) -> String {
        match self.after.len() {
            ..=8 => format!("{} {}", self.name, self.after),
            _ => format!("new {}", self.name),
        }
    }

    fn describe(&self) -> String {
        match self.is_notable() {
            true => format!("{}: {} → {}", self.name, self.before, self.after),
            false => format!("{}: {}", self.name, self.after),
        }
    }
}

/// For each result, the facts that differ from those of the result before it.
fn environment_changes<'a>(results: &[Judged<'a>]) -> Vec<Vec<Change<'a>>> {
    let differing = |old: &'a Facts, new: &'a Facts| {
        let pairs = new
            .iter()
            .filter_map(|(name, after)| Some(Change { name, before: old.get(name)?, after }));
        pairs.filter(|change| change.before != change.after)
    };
    let mut previous = None;
    let changes = |result: &Judged<'a>| {
        let new = &result.judged.setup;
        // A result that never came knows nothing of its environment.
        let old = if result.judged.metrics.is_empty() { None } else { previous.replace(new) };
        let Some(old) = old.filter(|old| !Arc::ptr_eq(old, new)) else { return Vec::new() };
        differing(&old.method, &new.method)
            .chain(differing(&old.environment, &new.environment))
            .collect()
    };
    results.iter().map(changes).collect()
}
