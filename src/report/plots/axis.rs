//! An axis: its range, and ticks at round values.

use std::convert::identity;
use std::ops::Range;

use chrono::{DateTime, Datelike, Utc};
use itertools::Itertools;
use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};

use crate::report::figures::number;

const MOST_TICKS: usize = 6;
const LARGEST_LINEAR_CHANGE_PCT: f64 = 200.0;
const MINUTE: i64 = 60;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;

#[derive(Clone)]
pub struct Axis {
    /// With its unit.
    pub title: String,
    pub range: Range<f64>,
    pub ticks: Vec<(f64, String)>,
    /// What is spaced evenly along it.
    scale: fn(f64) -> f64,
}

impl Axis {
    /// Covers `values`, with a little room to spare.
    pub fn linear(title: String, values: impl IntoIterator<Item = f64>) -> Self {
        let range = padded(values, 0.08);
        let least_step = (range.end - range.start) / MOST_TICKS as f64;
        let power = 10f64.powf(least_step.log10().floor());
        let mut steps = [1.0, 2.0, 5.0].into_iter().map(|factor| factor * power);
        let step = steps.find(|step| *step >= least_step).unwrap_or(10.0 * power);
        let decimals = (-step.log10().floor()).clamp(0.0, 9.0) as usize;
        let label = |value: f64| match value.abs() >= 1000.0 && decimals == 0 {
            true => number(value),
            false => format!("{value:.decimals$}"),
        };
        let ticks = (0..=MOST_TICKS)
            .map(|index| ((range.start / step).ceil() + index as f64) * step)
            .filter(|tick| *tick <= range.end)
            .map(|tick| (tick, label(tick)));
        Self { title, ticks: ticks.collect(), range, scale: identity }
    }

    /// Changes in percent. It spans at least ±5%, so that noise looks small.
    pub fn change(title: String, values: impl IntoIterator<Item = f64>) -> Self {
        let values = values.into_iter().chain([-5.0, 5.0]).collect_vec();
        if values.iter().any(|pct| *pct > LARGEST_LINEAR_CHANGE_PCT) {
            return Self::ratio(format!("{title}, log scale"), values);
        }
        let mut axis = Self::linear(title, values);
        for (value, label) in &mut axis.ticks {
            *label = format!("{}{label}%", if *value > 0.0 { "+" } else { "" });
        }
        axis
    }

    /// Changes spaced as ratios, so that a tenfold gain does not hide a loss of a fifth.
    fn ratio(title: String, changes: Vec<f64>) -> Self {
        let doublings = |pct: f64| (1.0 + pct / 100.0).clamp(1e-4, 1e9).log2();
        let pct = |doublings: f64| 100.0 * (doublings.exp2() - 1.0);
        let Range { start, end } = padded(changes.into_iter().map(doublings), 0.08);
        let step = ((end - start) / MOST_TICKS as f64).ceil();
        let ticks =
            ((start / step).ceil() as i32..=(end / step) as i32).map(|n| pct(f64::from(n) * step));
        let ticks =
            ticks.map(|pct| (pct, if pct == 0.0 { "0%".into() } else { format!("{pct:+.0}%") }));
        Self { title, range: pct(start)..pct(end), ticks: ticks.collect(), scale: doublings }
    }

    /// Without as many ticks as it takes for each label to have its `share` of the length. Zero stays.
    pub fn thinned(&self, share: f64) -> Self {
        let gaps =
            self.ticks.iter().tuple_windows().map(|(a, b)| self.share(b.0) - self.share(a.0));
        let stride = (share / gaps.fold(1.0, f64::min)).ceil().max(1.0) as usize;
        let zero = self.ticks.iter().position(|(value, _)| *value == 0.0).unwrap_or(0);
        Self {
            ticks: self.ticks.iter().skip(zero % stride).step_by(stride).cloned().collect(),
            ..self.clone()
        }
    }

    /// How far along it a value lies, from 0 to 1. What lies outside is put on the edge.
    fn share(&self, value: f64) -> f64 {
        let Range { start, end } = self.range;
        let [value, start, end] = [value.max(start).min(end), start, end].map(self.scale);
        (value - start) / (end - start)
    }

    /// Evenly spaced names, at 0, 1, 2 and so on.
    pub fn steps(title: String, names: Vec<String>) -> Self {
        let range = -0.5..names.len().max(1) as f64 - 0.5;
        let ticks = names.into_iter().enumerate().map(|(index, name)| (index as f64, name));
        Self { title, range, ticks: ticks.collect(), scale: identity }
    }

    pub fn time(first: DateTime<Utc>, last: DateTime<Utc>) -> Self {
        let range = padded([seconds(first), seconds(last).max(seconds(first) + 2.0)], 0.035);
        let (start, end) = (range.start.ceil() as i64, range.end as i64);
        let every = |step: i64| {
            let multiples =
                (start.div_euclid(step) + 1..=end.div_euclid(step)).map(move |n| n * step);
            multiples.filter_map(|time| DateTime::from_timestamp(time, 0))
        };
        let steps = [1, 5, 15].into_iter().chain([1, 2, 5, 15, 30].map(|n| n * MINUTE));
        let steps =
            steps.chain([1, 3, 6, 12].map(|n| n * HOUR)).chain([1, 2, 7, 14, 21].map(|n| n * DAY));
        let (times, format) =
            match steps.into_iter().find(|step| (end - start) / step < MOST_TICKS as i64) {
                Some(step @ ..MINUTE) => (every(step).collect_vec(), "%H:%M:%S"),
                Some(step @ ..DAY) => (every(step).collect_vec(), "%H:%M"),
                Some(step) => (every(step).collect_vec(), "%b %-d"),
                None => {
                    let months = every(DAY).filter(|day| day.day() == 1).collect_vec();
                    let stride = months.len().div_ceil(MOST_TICKS - 1).max(1);
                    (months.into_iter().step_by(stride).collect_vec(), "%b %Y")
                }
            };
        let title = match format.contains("%H") {
            true => format!("Time (UTC), from {}", first.format("%Y-%m-%d")),
            false => "Date (UTC)".to_owned(),
        };
        let ticks = times.into_iter().map(|time| (seconds(time), time.format(format).to_string()));
        Self { title, range, ticks: ticks.collect(), scale: identity }
    }
}

/// A time's place on a time axis.
pub fn seconds(time: DateTime<Utc>) -> f64 {
    time.timestamp_millis() as f64 / 1000.0
}

fn padded(values: impl IntoIterator<Item = f64>, share: f64) -> Range<f64> {
    let finite = values.into_iter().filter(|value| value.is_finite());
    let (low, high) = finite.minmax().into_option().unwrap_or((0.0, 1.0));
    let room = if high > low { (high - low) * share } else { low.abs().max(1.0) * share };
    let start = if low >= 0.0 { (low - room).max(0.0) } else { low - room };
    start..high + room
}

impl Ranged for Axis {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (from, to): (i32, i32)) -> i32 {
        from + (self.share(*value) * f64::from(to - from)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        let is_bold = !hint.weight().allow_light_points();
        self.ticks.iter().filter(|_| is_bold).map(|(value, _)| *value).collect()
    }

    fn range(&self) -> Range<f64> {
        self.range.clone()
    }
}

impl ValueFormatter<f64> for Axis {
    fn format_ext(&self, value: &f64) -> String {
        let tick = self.ticks.iter().find(|(tick, _)| tick == value);
        tick.map(|(_, label)| label.clone()).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use chrono::TimeDelta;

    use super::*;

    fn labels(axis: Axis) -> String {
        axis.ticks.into_iter().map(|(_, label)| label).join(" ")
    }

    #[test]
    fn ticks_fall_on_round_values() {
        assert_eq!(labels(Axis::linear(String::new(), [520.0, 1290.0])), "600 800 1,000 1,200");
        assert_eq!(labels(Axis::change(String::new(), [-44.0])), "-40% -30% -20% -10% 0%");
    }

    #[test]
    fn large_changes_are_spaced_as_ratios_and_thinned_around_zero() {
        let axis = Axis::change(String::new(), [-50.0, 1500.0]);
        assert_eq!(labels(axis.thinned(0.3)), "0% +300% +1500%");
        assert_eq!(labels(axis), "-50% 0% +100% +300% +700% +1500%");
    }

    #[test]
    fn any_span_of_time_has_a_few_ticks() {
        let first = DateTime::from_timestamp(1_777_000_000, 0).unwrap();
        for span in (0..19).map(|power| 3i64.pow(power) - 1) {
            let ticks = Axis::time(first, first + TimeDelta::seconds(span)).ticks;
            assert!((1..=MOST_TICKS).contains(&ticks.len()), "{span}: {ticks:?}");
        }
    }
}
