//! One metric across a sweep: takes in a run's points, and decides what has moved.

use itertools::Itertools;

use super::change::changes;
use super::evidence::{Beliefs, Hearing};
use super::fit::{fit, roughest};
use super::recovery::recover;
use super::ruling::Ruling;
use super::stir::stirs;
use super::witness::{Witness, allow_for_roughness};
use super::{CROWD, Layout, Point, Track, WINDOW};
use crate::model::{Measurement, Metric, Policy, Role, Sensitivity};
use crate::stats::loss::min_effect;
use crate::stats::noise::Noise;

/// The middle of the sizes that changes of speed and of latency have.
const USUAL_SIZE: f64 = 0.05;
const USUAL_LATENCY_SIZE: f64 = 0.4;
/// Each further metric is one more chance of a false listing, and seldom moves without the first.
const SECOND_READINESS: f64 = 0.02;
const LATENCY_READINESS: f64 = 0.003;
/// A second measure of speed that has lost this much, and twice what the first has, is no echo of it:
/// the time went elsewhere, as into prefill. It is then judged as keenly as the first.
const GROSS: f64 = 0.3;
/// Latencies are wild enough for a level of fewer runs than this to be the odd one out itself.
const LATENCY_SUPPORT: usize = 4;
/// A run is weighed only if some config or scope is this many standard deviations off. Less would
/// change no verdict, and most runs are quiet.
const STIRRING: f64 = 2.3;
const STIRRING_OF_OTHERS: f64 = 3.5;
/// A loss that a share of the sweep must show to be no passing thing: small and wide, or large.
const UNMISTAKABLE: [(f64, f64); 2] = [(0.04, 2.0 / 3.0), (0.09, 1.0 / 3.0)];
/// In a collapse each config loses its own amount, which no one size would fit.
const COLLAPSE: (f64, f64) = (0.15, 0.5);
/// Such losses must also be this many times the noise of whole runs.
const UNMISTAKABLE_SCALES: f64 = 5.0;
/// Noise is learned again after every run at first, and then once the history has grown by a share.
const YOUNG_RUNS: usize = 14;
const REFIT_SHARE: f64 = 0.4;
const REFIT_SHARE_OF_OTHERS: f64 = 0.8;

#[derive(Clone, Debug)]
pub struct Panel {
    metric: Metric,
    /// One for each config of the sweep.
    tracks: Vec<Option<Track>>,
    runs_since_fit: usize,
    /// The configs of the run at hand that have a past to be held against.
    pending: Vec<Pending>,
    /// How many runs the youngest level of the run at hand has.
    youngest: usize,
    /// The first bad run of what the run before listed.
    last_onset: Option<usize>,
}

/// A config's measurements in the run at hand.
pub struct Arrival<'a> {
    pub place: usize,
    pub measurements: &'a [Measurement],
    pub policy: Policy,
}

/// The part that a metric plays in judging a run.
#[derive(Clone, Copy)]
pub enum Part<'a> {
    /// The measure of speed that is judged most keenly. The others are not ruled on yet.
    First {
        ttft: Option<&'a Panel>,
        throughput: Option<&'a Panel>,
    },
    /// Another measure of speed, which falls along with the first.
    Second {
        first: &'a Panel,
    },
    Latency,
}

#[derive(Clone, Copy, Debug)]
struct Pending {
    place: usize,
    sensitivity: Sensitivity,
    min_effect: f64,
}

impl Panel {
    pub fn new(metric: Metric, layout: &Layout) -> Self {
        Self {
            metric,
            tracks: vec![None; layout.configs],
            runs_since_fit: 0,
            pending: Vec::new(),
            youngest: 0,
            last_onset: None,
        }
    }

    pub fn track(&self, place: usize) -> Option<&Track> {
        self.tracks[place].as_ref()
    }

    pub fn slot(&mut self, place: usize) -> &mut Option<Track> {
        &mut self.tracks[place]
    }

    pub fn grow(&mut self, layout: &Layout) {
        self.tracks.resize(layout.configs, None);
    }

    pub fn take_in(&mut self, run: usize, arrivals: &[Arrival]) {
        let unknown = Noise::new(roughest(self.metric));
        self.youngest = usize::MAX;
        for Arrival { place, measurements, policy } in arrivals {
            let slot = &mut self.tracks[*place];
            let scale = slot.as_ref().map_or(unknown, |track| track.noise).scale;
            let Some(point) = Point::of(self.metric, measurements, run, scale) else { continue };
            if let Some(track) = slot {
                track.level.push(point);
                self.youngest = self.youngest.min(track.level.points.len());
                let min_effect = min_effect(self.metric, *policy);
                self.pending.push(Pending {
                    place: *place,
                    sensitivity: policy.sensitivity,
                    min_effect,
                });
            } else {
                *slot = Some(Track::new(point, unknown));
            }
        }
    }

    /// Rules on what was last taken in.
    pub fn decide<'a>(&mut self, layout: &Layout, part: Part<'a>) {
        self.recover();
        let window = self.window();
        let unmistakable = !matches!(part, Part::Latency)
            && UNMISTAKABLE.into_iter().any(|loss| self.has_lost(loss));
        let collapsed = unmistakable && self.has_lost(COLLAPSE);
        let keen = self.is_keen(part);
        let beliefs = self.weigh(&window, layout, part, keen, unmistakable);
        self.last_onset = None;
        for Pending { place, sensitivity, min_effect } in self.pending.drain(..) {
            let Some(track) = &mut self.tracks[place] else { continue };
            let now = track.newest().run;
            let same =
                |panel: &'a Panel| panel.track(place).filter(|other| other.newest().run == now);
            let (first, throughput) = match part {
                Part::First { throughput, .. } => (None, throughput.and_then(same)),
                Part::Second { first } => (same(first), None),
                Part::Latency => (None, None),
            };
            let ruling = Ruling {
                beliefs: beliefs.get(place).copied().unwrap_or_default(),
                window: &window,
                sensitivity,
                min_effect,
                keen,
                collapsed,
                first,
                throughput,
            };
            ruling.apply(track);
            self.last_onset = self.last_onset.max(track.standing.fell_from);
        }
        self.refit_if_due(layout, part);
    }

    fn is_keen(&self, part: Part) -> bool {
        let Part::Second { first } = part else { return matches!(part, Part::First { .. }) };
        self.pending.iter().any(|pending| {
            let [own, firsts] = [self, first]
                .map(|panel| panel.track(pending.place).map_or(0.0, Track::newest_loss));
            own >= GROSS.max(2.0 * firsts)
        })
    }

    fn refit_if_due(&mut self, layout: &Layout, part: Part) {
        self.runs_since_fit += 1;
        let share =
            if matches!(part, Part::First { .. }) { REFIT_SHARE } else { REFIT_SHARE_OF_OTHERS };
        if self.runs_since_fit as f64 > share * self.youngest.saturating_sub(YOUNG_RUNS) as f64 {
            fit(self.metric, &mut self.tracks, layout);
            self.runs_since_fit = 0;
        }
    }

    fn pending_tracks(&self) -> impl Iterator<Item = &Track> + Clone {
        self.pending.iter().filter_map(|pending| self.track(pending.place))
    }

    fn recover(&mut self) {
        if self.pending_tracks().all(|track| track.falls.is_empty()) {
            return;
        }
        let mut effects = vec![None; self.tracks.len()];
        self.pending.iter().for_each(|pending| effects[pending.place] = Some(pending.min_effect));
        let measured = self.tracks.iter_mut().zip(effects);
        let measured = measured.filter_map(|(track, effect)| track.as_mut().zip(effect));
        recover(measured.collect());
    }

    /// The runs that are not settled for some config of this run, oldest first.
    fn window(&self) -> Vec<usize> {
        let levels = self.pending_tracks().map(|track| &track.level);
        let doubtful = levels.flat_map(|level| level.points.iter().rev().take(level.doubtful));
        let mut runs = Vec::new();
        for run in doubtful.map(|point| point.run).chain(self.last_onset) {
            if let Err(place) = runs.binary_search(&run) {
                runs.insert(place, run);
            }
        }
        runs.drain(..runs.len().saturating_sub(WINDOW));
        runs
    }

    /// Whether `share` of the sweep has lost `least`, and far more than whole runs ever move.
    fn has_lost(&self, (least, share): (f64, f64)) -> bool {
        let has_lost = |track: &&Track| {
            track.newest_loss() >= least.max(UNMISTAKABLE_SCALES * track.shared_scale)
        };
        let lost = self.pending_tracks().filter(|track| !track.is_young()).filter(has_lost).count();
        lost >= CROWD && lost as f64 >= share * self.pending.len() as f64
    }

    fn witnesses(&self, window: &[usize]) -> Vec<Option<Witness>> {
        self.tracks.iter().map(|track| Witness::new(track.as_ref()?, window)).collect()
    }

    /// For each config, or nothing where the run is too quiet to be worth the work.
    fn weigh(
        &self,
        window: &[usize],
        layout: &Layout,
        part: Part,
        keen: bool,
        unmistakable: bool,
    ) -> Vec<Beliefs> {
        let (readiness, stirring, ttft) = match part {
            Part::First { ttft, .. } => (1.0, STIRRING, ttft),
            Part::Second { .. } if keen => (1.0, STIRRING, None),
            Part::Second { .. } => (SECOND_READINESS, STIRRING_OF_OTHERS, None),
            Part::Latency => (LATENCY_READINESS, STIRRING_OF_OTHERS, None),
        };
        let measured =
            self.pending.iter().filter_map(|one| Some((one.place, self.track(one.place)?)));
        if self.last_onset.is_none() && !stirs(measured, layout, stirring) {
            return Vec::new();
        }
        let mut witnesses = self.witnesses(window);
        (0..window.len())
            .for_each(|run| allow_for_roughness(&mut witnesses, &layout.adjacent, run));
        let losses = witnesses.iter().flatten().flat_map(Witness::losses);
        let usual_size =
            if self.metric.role() == Role::Latency { USUAL_LATENCY_SIZE } else { USUAL_SIZE };
        Hearing {
            witnesses: &witnesses,
            echoes: ttft.map(|ttft| ttft.witnesses(window)).as_deref(),
            changes: &changes(
                window.len(),
                usual_size,
                losses.minmax().into_option().unwrap_or_default(),
            ),
            scopes: &layout.scopes,
            readiness,
            lone_support: if matches!(part, Part::Latency) { LATENCY_SUPPORT } else { 1 },
            may_pass: !unmistakable,
        }
        .weigh()
    }
}
