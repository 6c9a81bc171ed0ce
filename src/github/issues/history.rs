//! The store as a report sees it: every incident, but only the verdicts that issues show.

use std::collections::HashSet;

use itertools::Itertools;

use crate::model::{Entry, Run};
use crate::report::judged::Recent;
use crate::report::plots::Drawn;
use crate::stats::{Incident, Judge, JudgedRun};

/// Most issues show nothing from before this many runs, so the older ones are judged only once.
const LATE_RUNS: usize = 400;

pub struct History<'a> {
    runs: &'a [Run],
    /// What was known before the run at each index: at the start, and before the late runs.
    bookmarks: [(usize, Judge); 2],
    /// Has learned from all runs.
    pub judge: Judge,
}

impl<'a> History<'a> {
    pub fn of(runs: &'a [Run], ledger: &[Entry]) -> Self {
        let mut judge = Judge::new(ledger);
        let (early, late) = runs.split_at(runs.len().saturating_sub(LATE_RUNS));
        let bookmarks = [(0, early), (early.len(), late)].map(|(index, part)| {
            let before = judge.clone();
            part.iter().for_each(|run| judge.learn(run));
            (index, before)
        });
        Self { runs, bookmarks, judge }
    }

    /// Oldest first: what the sparklines and the pictures of `incidents` are drawn from.
    pub fn verdicts(&self, incidents: &[&Incident]) -> Vec<JudgedRun> {
        let drawn = incidents.iter().map(|incident| Drawn::of(incident)).collect_vec();
        let testbeds = incidents.iter().map(|incident| &incident.first_bad.testbed).unique();
        let recent = HashSet::<&String>::from_iter(testbeds.flat_map(|testbed| {
            let runs = self.runs.iter().rev().filter(move |run| run.info.testbed == *testbed);
            runs.take(Recent::RUNS_SEARCHED).map(|run| &run.info.id)
        }));
        let is_shown = |run: &Run| {
            recent.contains(&run.info.id) || drawn.iter().any(|it| it.has_run(&run.info))
        };
        let Some(first) = self.runs.iter().position(is_shown) else { return Vec::new() };
        let (start, mut judge) = self.bookmarks[usize::from(first >= self.bookmarks[1].0)].clone();
        let mut verdicts = Vec::new();
        for run in &self.runs[start..] {
            if !is_shown(run) {
                judge.learn(run);
                continue;
            }
            let mut judged = judge.observe(run);
            if !recent.contains(&run.info.id) {
                judged.configs.retain(|one| drawn.iter().any(|it| it.has(&run.info, &one.config)));
                judged.configs.shrink_to_fit();
            }
            verdicts.push(judged);
        }
        verdicts
    }
}
