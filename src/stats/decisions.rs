//! What people decided, less what they took back.

use std::collections::{HashMap, HashSet, VecDeque};

use chrono::{DateTime, NaiveDate, Utc};

use crate::model::{Config, Decision, Entry, Event, RunInfo};

#[derive(Clone, Debug, Default)]
pub struct Decisions {
    /// Those that history has not reached yet, oldest first.
    acceptances: VecDeque<Acceptance>,
    mutes: HashMap<Config, Vec<(DateTime<Utc>, NaiveDate)>>,
}

#[derive(Clone, Debug)]
pub struct Acceptance {
    pub incident: Option<String>,
    pub configs: Vec<Config>,
    pub decision: Decision,
    through_run: String,
    through: DateTime<Utc>,
}

impl Decisions {
    /// `entries` are those of one testbed, oldest first.
    pub fn of(entries: &[&Entry]) -> Self {
        let mut decisions = Self::default();
        let mut undone = HashSet::new();
        // Newest first, so that an undo can itself be undone.
        for entry in entries.iter().rev() {
            match entry.event.clone() {
                Event::Undo { undoes, decision } if !undone.contains(&decision.id) => {
                    undone.insert(undoes);
                }
                Event::Accept { incident, configs, through_run, through, decision }
                    if !undone.contains(&decision.id) =>
                {
                    let acceptance =
                        Acceptance { incident, configs, decision, through_run, through };
                    decisions.acceptances.push_front(acceptance);
                }
                Event::Mute { configs, until, decision } if !undone.contains(&decision.id) => {
                    for config in configs {
                        decisions.mutes.entry(config).or_default().push((entry.at, until));
                    }
                }
                _ => {}
            }
        }
        decisions.acceptances.make_contiguous().sort_by_key(|acceptance| acceptance.through);
        decisions
    }

    /// Takes those that were made on a run older than `run`, which is gone from the store.
    pub fn due_before(&mut self, run: &RunInfo) -> Vec<Acceptance> {
        let due = self.acceptances.partition_point(|acceptance| acceptance.through < run.timestamp);
        self.acceptances.drain(..due).collect()
    }

    /// Takes those that were made on `run`.
    pub fn due_after(&mut self, run: &RunInfo) -> Vec<Acceptance> {
        let (due, later): (Vec<_>, Vec<_>) =
            self.acceptances.drain(..).partition(|acceptance| acceptance.through_run == run.id);
        self.acceptances = later.into();
        due
    }

    pub fn muted_until(&self, config: &Config, time: DateTime<Utc>) -> Option<NaiveDate> {
        // The times of runs are whole seconds.
        self.latest_mute(config, time, |from| from.timestamp() <= time.timestamp())
    }

    /// Like [`Self::muted_until`], but for runs to come after `time`.
    pub fn muted_next(&self, config: &Config, time: DateTime<Utc>) -> Option<NaiveDate> {
        self.latest_mute(config, time, |_| true)
    }

    fn latest_mute(
        &self,
        config: &Config,
        time: DateTime<Utc>,
        has_begun: impl Fn(DateTime<Utc>) -> bool,
    ) -> Option<NaiveDate> {
        let mutes = self.mutes.get(config)?.iter();
        let holding = mutes.filter(|(from, until)| has_begun(*from) && time.date_naive() <= *until);
        holding.map(|(_, until)| *until).max()
    }
}
