//! Puts what the detector and the gates found about one config into a verdict, with its reasons.

use itertools::Itertools;

use super::detector::Track;
use super::gates::{apply_gates, value_of};
use super::loss::{change_pct, min_effect, value_at};
use super::sweep::{Sweep, Visit, has_numbers};
use super::{JudgedConfig, JudgedMetric, Verdict};
use crate::model::{Failure, Metric, Outcome, Role};

/// A config in a run that its sweep has just taken in.
pub struct Case<'a> {
    pub sweep: &'a Sweep,
    pub run: usize,
    pub visit: &'a Visit<'a>,
}

/// How many configs of the sweep have a baseline for a metric in this run, and how many of them
/// look worse and better.
#[derive(Clone, Copy, Default)]
pub struct Company {
    judged: usize,
    worse: usize,
    better: usize,
}

impl Company {
    pub fn of(sweep: &Sweep, run: usize, metric: Metric) -> Self {
        let tracks = (0..sweep.records.len()).filter_map(|place| sweep.track(metric, place));
        let verdicts = tracks.filter(|track| track.newest().run == run).map(verdict_of).counts();
        let count = |verdict| verdicts.get(&verdict).copied().unwrap_or(0);
        Self {
            judged: verdicts.values().sum::<usize>() - count(Verdict::New),
            worse: count(Verdict::Regressed) + count(Verdict::Suspect),
            better: count(Verdict::Improved),
        }
    }

    fn note(self, verdict: Verdict) -> Option<String> {
        let alike = if verdict == Verdict::Improved { self.better } else { self.worse };
        match (alike - 1, self.judged - 1) {
            (_, 0) => None,
            (0, _) => Some("no neighbour agrees".to_owned()),
            (1, others) => Some(format!("1 of {others} neighbours agrees")),
            (agreeing, others) => Some(format!("{agreeing} of {others} neighbours agree")),
        }
    }
}

impl Case<'_> {
    pub fn judge(&self, mut company: impl FnMut(Metric) -> Company) -> JudgedConfig {
        let result = self.visit.result;
        let mut judged = JudgedConfig::new(result.config.clone(), Verdict::Failed);
        judged.setup = result.setup.clone();
        match &result.outcome {
            Outcome::Missing => judged.verdict = Verdict::Missing,
            Outcome::Failed(failure) => judged.failure = Some(failure.clone()),
            Outcome::Measured(_) if !has_numbers(result) => {
                judged.failure = Some(Failure::new("the result is zero"));
            }
            Outcome::Measured(measurements) => {
                let metrics = measurements.iter().flat_map(|one| one.metrics.keys().copied());
                judged.metrics = metrics.filter_map(|one| Some((one, self.metric(one)?))).collect();
                judged.verdict = Verdict::New;
                if let Some((metric, track)) = self.telling() {
                    judged.verdict = verdict_of(track);
                    let chances = self.tracks().map(|(_, track)| track.standing.chance_worse);
                    judged.chance_worse = chances.fold(0.0, f64::max);
                    if !matches!(judged.verdict, Verdict::Ok | Verdict::New) {
                        judged.tripped = Some(metric);
                        judged.notes.extend(company(metric).note(judged.verdict));
                    }
                    judged.notes.extend(history_notes(metric, track, measurements.len()));
                }
                judged.notes.extend(self.accept_length_note(&judged));
                judged.notes.extend(self.method_notes());
                judged
                    .notes
                    .extend(measurements.iter().filter_map(|one| one.caveat.clone()).unique());
                apply_gates(&mut judged, result);
            }
        }
        judged
    }

    fn tracks(&self) -> impl Iterator<Item = (Metric, &Track)> {
        self.sweep.tracks(self.visit.place).filter(|(_, track)| track.newest().run == self.run)
    }

    /// The first metric that is regressed, or else suspect, or else the first that leads.
    fn telling(&self) -> Option<(Metric, &Track)> {
        let with = |verdict| self.tracks().find(|(_, track)| verdict_of(track) == verdict);
        let improved = with(Verdict::Improved).filter(|(metric, _)| metric.role() == Role::Lead);
        with(Verdict::Regressed).or(with(Verdict::Suspect)).or(improved).or(self.tracks().next())
    }

    fn metric(&self, metric: Metric) -> Option<JudgedMetric> {
        let Visit { place, result, .. } = self.visit;
        let track = self.sweep.track(metric, *place).filter(|track| track.newest().run == self.run);
        let Some(track) = track else {
            let value = value_of(result, metric)?;
            return Some(match self.sweep.records[*place].usual.get(metric) {
                Some(usual) => JudgedMetric::beside(value, usual),
                None => JudgedMetric::without_baseline(value),
            });
        };
        // The round trip through a logarithm would spoil the digits of a lone measurement.
        let value = match result.outcome.measurements() {
            [only] => only.metrics[&metric],
            _ => value_at(metric, track.newest().cost),
        };
        let policy = result.setup.policy;
        let precision = track.precision(policy.sensitivity, min_effect(metric, policy));
        Some(match track.standing.baseline {
            Some(cost) => JudgedMetric::judged(metric, value, value_at(metric, cost), precision),
            None => JudgedMetric::without_baseline(value),
        })
    }

    fn accept_length_note(&self, judged: &JudgedConfig) -> Option<String> {
        let length = judged.metrics.get(&Metric::AcceptLength)?;
        let fell = -length.change_pct? >= judged.setup.policy.min_effect_pct;
        let (before, after) = (length.baseline?, length.value);
        (fell && matches!(judged.verdict, Verdict::Regressed | Verdict::Suspect))
            .then(|| format!("accept length fell from {before:.2} to {after:.2}"))
    }

    fn method_notes(&self) -> impl Iterator<Item = String> {
        self.visit.method_changes.iter().map(|change| {
            let what =
                if change.bears_on(Metric::OutputThroughput) { "" } else { " for latencies" };
            let name = change.name.replace('_', " ");
            format!("new baseline{what}: {name} changed from {} to {}", change.before, change.after)
        })
    }
}

fn verdict_of(track: &Track) -> Verdict {
    match track.standing {
        _ if !track.falls.is_empty() => Verdict::Regressed,
        standing if standing.baseline.is_none() => Verdict::New,
        standing if standing.suspect => Verdict::Suspect,
        standing if standing.improved => Verdict::Improved,
        _ => Verdict::Ok,
    }
}

fn history_notes(
    metric: Metric,
    track: &Track,
    measurements: usize,
) -> impl Iterator<Item = String> {
    let fall = track.losses().last();
    let short = track.standing.baseline.is_some() && track.is_young();
    [
        (measurements > 1).then(|| format!("measured {measurements} times")),
        fall.filter(|(fall, _)| fall.crept).map(|_| "it built up over many runs".to_owned()),
        fall.filter(|(fall, loss)| track.has_shrunk(fall, *loss)).map(|(fall, _)| {
            format!("partly recovered from {:+.1}%", change_pct(metric, fall.deepest))
        }),
        (short && verdict_of(track) != Verdict::Ok)
            .then(|| "history is short, so the noise is taken to be wide".to_owned()),
    ]
    .into_iter()
    .flatten()
}
