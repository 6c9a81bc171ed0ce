//! One metric across a sweep: takes in a run's points, and decides what has moved.

use itertools::Itertools;

use super::evidence::{Beliefs, Hearing};
use super::fit::{fit, unknown_noise};
use super::recovery::recover;
use super::witness::Witness;
use super::{Point, Standing, Track};
use crate::model::{Measurement, Metric, Policy, Role};
use crate::stats::loss::min_effect;
use crate::stats::noise::listing_chance;
use crate::stats::scopes::Scopes;

/// The most runs that are weighed together.
const WINDOW: usize = 6;
/// From this chance of a lasting change on, points are kept out of the baseline and weighed again.
const DOUBT: f64 = 0.02;
/// A loss is worth another measurement from this share of the odds that would list it.
const SUSPICION: f64 = 0.02;
/// Runs that a gain must last to become the baseline. One taken up wrongly causes false listings.
const GAIN_RUNS: usize = 3;
/// Each further metric is one more chance of a false listing, and seldom moves without the headline.
const SECOND_LEAD: f64 = 0.02;
const LATENCY: f64 = 0.002;
/// Noise is learned again once the history has grown by this share.
const REFIT: usize = 10;

#[derive(Clone, Debug)]
pub struct Panel {
    metric: Metric,
    /// One for each config of the sweep.
    tracks: Vec<Option<Track>>,
    /// One for each scope.
    correlations: Vec<f64>,
    runs_since_fit: usize,
}

/// A config's measurements in the run at hand.
pub struct Arrival<'a> {
    pub place: usize,
    pub measurements: &'a [Measurement],
    pub policy: Policy,
}

impl Panel {
    pub fn new(metric: Metric) -> Self {
        Self { metric, tracks: Vec::new(), correlations: Vec::new(), runs_since_fit: 0 }
    }

    pub fn track(&self, place: usize) -> Option<&Track> {
        self.tracks.get(place)?.as_ref()
    }

    pub fn slot(&mut self, place: usize) -> &mut Option<Track> {
        &mut self.tracks[place]
    }

    /// The sweep now has `configs` configs, and so other scopes.
    pub fn grow(&mut self, configs: usize, scopes: &Scopes) {
        self.tracks.resize(configs, None);
        self.refit(scopes);
    }

    fn refit(&mut self, scopes: &Scopes) {
        self.correlations = fit(self.metric, &mut self.tracks, scopes);
        self.runs_since_fit = 0;
    }

    pub fn observe(&mut self, run: usize, arrivals: &[Arrival], scopes: &Scopes, headline: bool) {
        let known = self.take_in(run, arrivals);
        let whole_sweep = self.correlations.first().copied().unwrap_or(0.0);
        let mut effects = vec![None; self.tracks.len()];
        for (place, policy) in &known {
            effects[*place] = Some(min_effect(self.metric, *policy));
        }
        let measured = self.tracks.iter_mut().zip(&effects);
        recover(
            measured.filter_map(|(track, effect)| track.as_mut().zip(*effect)).collect(),
            whole_sweep,
        );

        let window = self.window(&known);
        let beliefs = self.weigh(&window, scopes, headline);
        for (place, policy) in known {
            if let Some((track, effect)) = self.tracks[place].as_mut().zip(effects[place]) {
                settle(track, beliefs[place], &window, policy, effect);
            }
        }

        self.runs_since_fit += 1;
        let youngest = arrivals.iter().filter_map(|arrival| self.track(arrival.place));
        let youngest = youngest.map(|track| track.level.points.len()).min();
        if youngest.is_some_and(|runs| self.runs_since_fit * REFIT > runs.saturating_sub(REFIT)) {
            self.refit(scopes);
        }
    }

    /// Gives the configs that have a past to be held against.
    fn take_in(&mut self, run: usize, arrivals: &[Arrival]) -> Vec<(usize, Policy)> {
        let unknown = unknown_noise(self.metric);
        let mut known = Vec::with_capacity(arrivals.len());
        for arrival in arrivals {
            let slot = &mut self.tracks[arrival.place];
            let scale = slot.as_ref().map_or(unknown, |track| track.noise).scale;
            match (Point::of(self.metric, arrival.measurements, run, scale), slot) {
                (Some(point), Some(track)) => {
                    track.level.push(point);
                    known.push((arrival.place, arrival.policy));
                }
                (Some(point), slot) => *slot = Some(Track::new(point, unknown)),
                (None, _) => {}
            }
        }
        known
    }

    /// The runs that are not settled for some config of this run, oldest first.
    fn window(&self, known: &[(usize, Policy)]) -> Vec<usize> {
        let levels = known.iter().filter_map(|(place, _)| Some(&self.track(*place)?.level));
        let doubtful = levels.flat_map(|level| level.points.iter().rev().take(level.doubtful));
        let mut runs = doubtful.map(|point| point.run).sorted_unstable().dedup().collect_vec();
        runs.drain(..runs.len().saturating_sub(WINDOW));
        runs
    }

    fn weigh(&self, window: &[usize], scopes: &Scopes, headline: bool) -> Vec<Beliefs> {
        let Some(first) = window.first() else { return Vec::new() };
        let witness = |track: &Option<Track>| {
            let track = track.as_ref().filter(|track| track.level.since(*first).len() > 0)?;
            Some(Witness::new(track, window))
        };
        let readiness = match self.metric.role() {
            _ if headline => 1.0,
            Role::Lead => SECOND_LEAD,
            Role::Latency | Role::Context => LATENCY,
        };
        let witnesses = &self.tracks.iter().map(witness).collect_vec();
        Hearing {
            witnesses,
            runs: window.len(),
            scopes,
            correlations: &self.correlations,
            readiness,
        }
        .weigh()
    }
}

fn settle(track: &mut Track, beliefs: Beliefs, window: &[usize], policy: Policy, min_effect: f64) {
    let Beliefs { worse, better } = beliefs;
    let sure = listing_chance(policy.sensitivity);
    let odds = |chance: f64| chance / (1.0 - chance);
    let baseline = track.baseline();
    let loss = track.newest().cost - track.level.centre;
    let is_worse = worse.size >= min_effect && loss > 0.0;
    let improved = better.chance >= sure && better.size >= min_effect && loss < 0.0;

    let leading = if worse.chance > better.chance { worse } else { better };
    let onset = window[leading.onset];
    let in_question = track.level.since(onset).len();
    let in_doubt = leading.chance >= DOUBT && leading.size >= 0.75 * min_effect;
    track.level.doubtful = if in_doubt { in_question.min(WINDOW - 1) } else { 0 };
    let listed = is_worse && worse.chance >= sure;
    if listed {
        track.fall(onset);
    } else if improved && in_question >= GAIN_RUNS {
        track.rise(onset);
    }
    track.watch_for_creep(min_effect);

    let centre = track.level.centre;
    for fall in &mut track.falls {
        fall.deepest = fall.deepest.max(fall.loss_at(centre));
    }
    let glaring = loss >= track.precision(policy.sensitivity, min_effect).threshold;
    let suspect = glaring || is_worse && odds(worse.chance) >= SUSPICION * odds(sure);
    track.standing = match track.falls.first() {
        Some(fall) => Standing {
            baseline: Some(track.baseline()),
            chance_worse: if listed { worse.chance } else { 1.0 - fall.chance_back },
            ..Standing::default()
        },
        None => {
            Standing { baseline: Some(baseline), chance_worse: worse.chance, suspect, improved }
        }
    };
}
