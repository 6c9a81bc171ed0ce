//! The configs that are judged together: one model on one engine, or one operation on one backend.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::Expectation;
use super::detector::{Arrival, Layout, Panel, Part, Track};
use super::gates::breaks_a_gate;
use super::incidents::{Cause, Trouble};
use super::loss::{change_pct, min_effect, value_at};
use super::record::{MethodChange, Record};
use crate::model::{Config, ConfigResult, Metric, Role};

#[derive(Clone, Debug, Default)]
pub struct Sweep {
    pub records: Vec<Record>,
    panels: BTreeMap<Metric, Panel>,
    layout: Layout,
}

/// A config's result in the run at hand.
pub struct Visit<'a> {
    /// Among the sweep's records.
    pub place: usize,
    /// Among the run's results.
    pub index: usize,
    pub result: &'a ConfigResult,
    pub method_changes: Vec<MethodChange>,
}

impl Sweep {
    /// Gives the config's place.
    pub fn add(&mut self, config: &Config) -> usize {
        self.records.push(Record::new(config.clone()));
        self.records.len() - 1
    }

    pub fn tracks(&self, place: usize) -> impl Iterator<Item = (Metric, &Track)> + Clone {
        self.panels.iter().filter_map(move |(metric, panel)| Some((*metric, panel.track(place)?)))
    }

    pub fn track(&self, metric: Metric, place: usize) -> Option<&Track> {
        self.panels.get(&metric)?.track(place)
    }

    pub fn observe(&mut self, run: usize, visits: &mut [Visit]) {
        let metrics = judged_metrics(visits);
        self.make_room();
        let mut arrivals = Vec::new();
        for Visit { place, result, method_changes, .. } in visits {
            let (place, measurements) = (*place, result.outcome.measurements());
            let record = &mut self.records[place];
            if !has_numbers(result) {
                record.failing_since.get_or_insert(run);
                continue;
            }
            record.failing_since = None;
            record.gate_broken_since =
                breaks_a_gate(result).then(|| record.gate_broken_since.unwrap_or(run));
            *method_changes = record.sight(run, &result.setup);
            self.start_afresh(place, method_changes);
            arrivals.push(Arrival { place, measurements, policy: result.setup.policy });
        }
        for metric in &metrics {
            self.panels
                .entry(*metric)
                .or_insert_with(|| Panel::new(*metric, &self.layout))
                .take_in(run, &arrivals);
        }
        self.decide(&metrics);
    }

    /// TPOT goes first where there is one: it is throughput without the noise of TTFT.
    fn decide(&mut self, metrics: &[Metric]) {
        let first = metrics.iter().find(|metric| **metric == Metric::MeanTpot).or(metrics.first());
        let Some((first, mut lead)) = first.and_then(|metric| self.panels.remove_entry(metric))
        else {
            return;
        };
        let [ttft, throughput] =
            [Metric::MeanTtft, Metric::OutputThroughput].map(|metric| self.panels.get(&metric));
        lead.decide(&self.layout, Part::First { ttft, throughput });
        for (metric, panel) in self.panels.iter_mut().filter(|(metric, _)| metrics.contains(metric))
        {
            let part = if metric.role() == Role::Lead {
                Part::Second { first: &lead }
            } else {
                Part::Latency
            };
            panel.decide(&self.layout, part);
        }
        self.panels.insert(first, lead);
    }

    fn make_room(&mut self) {
        if self.layout.configs != self.records.len() {
            self.layout =
                Layout::of(&self.records.iter().map(|record| &record.config).collect_vec());
            self.panels.values_mut().for_each(|panel| panel.grow(&self.layout));
        }
    }

    fn start_afresh(&mut self, place: usize, changes: &[MethodChange]) {
        for (change, &metric) in changes.iter().cartesian_product(Metric::ALL) {
            if change.bears_on(metric) {
                self.records[place].usual.forget(metric);
                if let Some(panel) = self.panels.get_mut(&metric) {
                    *panel.slot(place) = None;
                }
            }
        }
    }

    /// Brings the unjudged metrics' averages up to date, once the run's verdicts are out.
    pub fn remember(&mut self, run: usize, visit: &Visit) {
        let Some(first) = visit.result.outcome.measurements().first() else { return };
        let Some((_, headline)) =
            self.tracks(visit.place).find(|(_, track)| track.newest().run == run)
        else {
            return;
        };
        let unusual = !headline.falls.is_empty() || headline.standing.suspect;
        let rebased = headline.standing.improved;
        let record = &mut self.records[visit.place];
        if unusual {
            record.lately.add(&first.metrics);
            return;
        }
        if rebased {
            record.usual = Default::default();
        }
        record.usual.add(&first.metrics);
        record.lately = Default::default();
    }

    pub fn accept(&mut self, place: usize) {
        // Metrics that moved too little to be listed would otherwise be listed later.
        let onset = self.tracks(place).find_map(|(_, track)| track.trouble_since());
        if let Some(onset) = onset {
            let tracks = self.panels.values_mut().filter_map(|panel| panel.slot(place).as_mut());
            tracks.for_each(|track| track.accept(onset));
        }
        let record = &mut self.records[place];
        record.gate_broken_since = None;
        if !record.lately.is_empty() {
            record.usual = std::mem::take(&mut record.lately);
        }
    }

    /// Accepts one of several troubles.
    pub fn accept_one(&mut self, place: usize, cause: Cause, onset: usize) {
        match cause {
            Cause::Fall(metric) => {
                let track = self.panels.get_mut(&metric).and_then(|it| it.slot(place).as_mut());
                track.into_iter().for_each(|track| track.accept_one(onset));
            }
            Cause::Gate => self.records[place].gate_broken_since = None,
            Cause::NoResult => self.records[place].failing_since = None,
        }
    }

    /// All that is wrong with a config now, the headline metric first.
    pub fn troubles(&self, place: usize) -> Vec<Trouble> {
        let record = &self.records[place];
        let trouble = |cause, onset, loss, shrunk| {
            let (last_good, first_bad) = record.around(onset);
            let first_bad = first_bad.filter(|_| cause != Cause::NoResult).cloned();
            Trouble {
                cause,
                onset,
                loss,
                shrunk,
                in_doubt: false,
                last_good: last_good.cloned(),
                first_bad,
            }
        };
        let falls = self.tracks(place).flat_map(|(metric, track)| {
            let in_doubt = track.standing.suspect && track.standing.fell_from.is_none();
            track.losses().map(move |(fall, loss)| Trouble {
                in_doubt,
                ..trouble(Cause::Fall(metric), fall.onset, loss, track.has_shrunk(fall, loss))
            })
        });
        let others =
            [(Cause::Gate, record.gate_broken_since), (Cause::NoResult, record.failing_since)]
                .into_iter()
                .filter_map(|(cause, since)| Some(trouble(cause, since?, 0.0, false)));
        falls.chain(others).collect()
    }

    pub fn expectations(&self, place: usize) -> BTreeMap<Metric, Expectation> {
        let policy =
            self.records[place].sightings.last().map(|seen| seen.setup.policy).unwrap_or_default();
        let expectation = |(metric, track): (Metric, &Track)| {
            let precision = track.precision(policy.sensitivity, min_effect(metric, policy));
            let expectation = Expectation {
                level: value_at(metric, track.baseline()),
                noise_pct: 100.0 * precision.noise,
                smallest_loss_pct: change_pct(metric, precision.threshold).abs(),
            };
            (metric, expectation)
        };
        self.tracks(place).map(expectation).collect()
    }
}

/// The headline first.
fn judged_metrics(visits: &[Visit]) -> Vec<Metric> {
    let measurements = visits.iter().flat_map(|visit| visit.result.outcome.measurements());
    let judged = Metric::ALL.iter().filter(|metric| metric.role() != Role::Context);
    judged
        .filter(|metric| measurements.clone().any(|one| one.metrics.contains_key(metric)))
        .copied()
        .collect()
}

/// Other tools store a failed run as zeros.
pub fn has_numbers(result: &ConfigResult) -> bool {
    let first_values =
        result.outcome.measurements().iter().filter_map(|one| one.metrics.values().next());
    first_values.copied().any(|value| value > 0.0)
}
