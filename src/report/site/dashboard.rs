//! The dashboard's pages, and what they share: names, addresses and navigation.

use std::collections::HashSet;

use anyhow::Result;
use chrono::TimeDelta;
use itertools::Itertools;
use maud::{Markup, html};
use rayon::prelude::*;

use super::sheet::Sheet;
use super::{incidents, model, noise, overview};
use crate::model::dimension::ENGINE;
use crate::model::{Entry, Event, Metric, Run, RunInfo, digest};
use crate::report::Document;
use crate::report::github::Links;
use crate::report::plots::Chart;
use crate::report::plots::tracks::{self, Judged, Period, STALE_AFTER, Sweep, Track};
use crate::stats::{Incident, Replay, clear_accepted};

/// How much history a page shows at first.
pub const RECENT: TimeDelta = TimeDelta::days(90);

pub const OVERVIEW: &str = "index.html";
pub const INCIDENTS: &str = "incidents.html";
pub const NOISE: &str = "noise.html";

/// The pages that every dashboard has, the first page first.
pub const MAIN_PAGES: [&str; 3] = [OVERVIEW, INCIDENTS, NOISE];

pub struct Page {
    /// A file name. All pages lie in one folder.
    pub name: String,
    pub html: String,
}

pub struct Dashboard<'a> {
    pub(super) replay: &'a Replay,
    pub(super) newest: &'a RunInfo,
    pub(super) sweeps: Vec<Sweep<'a>>,
    /// Of the repository whose commits were measured.
    pub(super) links: Option<Links>,
    /// Where the ledger's issues are.
    server: &'a str,
    has_many_engines: bool,
    /// The ledger's acceptances and issues, without what was undone.
    standing: Vec<&'a Entry>,
}

impl<'a> Dashboard<'a> {
    /// Judges `runs`, and keeps only the metrics that pages show: a third of them.
    pub fn replay(runs: &[Run], ledger: &[Entry]) -> Replay {
        let gates = runs.iter().flat_map(|run| &run.results).flat_map(|it| &it.setup.gates);
        let gated = HashSet::<Metric>::from_iter(gates.map(|gate| gate.metric));
        let mut replay = Replay::trimmed(runs, ledger, |run| {
            for judged in &mut run.configs {
                let headline = judged.metrics.keys().next();
                judged.metrics.retain(|metric, _| {
                    model::always_has_history(*metric)
                        || gated.contains(metric)
                        || [headline, Some(&Metric::OutputThroughputPerGpu)].contains(&Some(metric))
                });
            }
        });
        clear_accepted(&mut replay.runs, &replay.incidents);
        replay
    }

    /// `None` without a run to show.
    pub fn new(
        replay: &'a Replay,
        ledger: &'a [Entry],
        server: &'a str,
        links: Option<Links>,
    ) -> Option<Self> {
        let undone =
            HashSet::<&String>::from_iter(ledger.iter().filter_map(|entry| match &entry.event {
                Event::Undo { undoes, .. } => Some(undoes),
                _ => None,
            }));
        let standing = ledger.iter().filter(|entry| match &entry.event {
            Event::Accept { decision, .. } => !undone.contains(&decision.id),
            event => matches!(event, Event::Issue(_)),
        });
        let (newest, sweeps) = (&replay.runs.last()?.info, tracks::sweeps(&replay.runs));
        let has_many_engines = !sweeps.iter().map(|sweep| sweep.config.get(ENGINE)).all_equal();
        Some(Self {
            replay,
            newest,
            sweeps,
            links,
            server,
            has_many_engines,
            standing: standing.collect(),
        })
    }

    /// Hands each page to `save`, the first page last, and counts them. `kernels` gives an
    /// incident's kernel difference, if it has one.
    pub fn write(
        &self,
        kernels: impl Fn(&Incident) -> Option<Document>,
        save: impl Fn(Page) -> Result<()> + Sync,
    ) -> Result<usize> {
        let save_all = |pages: &mut dyn Iterator<Item = Page>| -> Result<usize> {
            pages.map(|page| save(page).map(|()| 1)).sum()
        };
        // The models' pages are nearly all of the work.
        let model_pages: Result<usize> =
            self.sweeps.par_iter().map(|sweep| save_all(&mut model::pages(self, sweep))).sum();
        let incidents =
            self.replay.incidents.iter().map(|it| incidents::page(self, it, kernels(it)));
        let lists = [incidents::list(self), noise::page(self), overview::page(self)];
        Ok(model_pages? + save_all(&mut incidents.chain(lists))?)
    }

    pub(super) fn page(
        &self,
        name: &str,
        title: &str,
        body: impl FnOnce(&mut Sheet) -> Markup,
    ) -> Page {
        let navigation = html! {
            @for (href, text) in [(OVERVIEW, "Overview"), (INCIDENTS, "Incidents"), (NOISE, "Noise")] {
                a href=(href) aria-current=[(href == name).then_some("page")] { (text) }
            }
        };
        let mut sheet = Sheet::new(self.links.as_ref());
        let body = body(&mut sheet);
        Page { name: name.to_owned(), html: sheet.finish(title, navigation, body) }
    }

    pub(super) fn is_stale(&self, result: &Judged) -> bool {
        self.newest.timestamp - result.run.timestamp > STALE_AFTER
    }

    pub(super) fn has_many_testbeds(&self) -> bool {
        self.sweeps.first().map(|it| it.testbed) != self.sweeps.last().map(|it| it.testbed)
    }

    /// With its engine and testbed, where others differ in that.
    pub(super) fn name_of(&self, sweep: &Sweep) -> String {
        let name = sweep.config.to_string();
        let engine = sweep.config.get(ENGINE).filter(|_| self.has_many_engines);
        let mut context = engine
            .map(ToString::to_string)
            .into_iter()
            .chain(self.has_many_testbeds().then(|| sweep.testbed.to_owned()));
        match context.join(", ") {
            _ if name.is_empty() => sweep.testbed.to_owned(),
            context if context.is_empty() => name,
            context => format!("{name} ({context})"),
        }
    }

    /// The time from a sweep's first result to its last, or the recent part of that.
    pub(super) fn period_of(sweep: &Sweep, limit: Option<TimeDelta>) -> Period {
        let ends = sweep.tracks.iter().flat_map(|track| [track.results[0], track.newest()]);
        let (first, last) =
            ends.map(|it| it.run.timestamp).minmax().into_option().unwrap_or_default();
        limit.map_or(first, |limit| first.max(last - limit))..=last
    }

    pub(super) fn mark_acceptances(&self, chart: &mut Chart, track: &Track) {
        for entry in self.standing.iter().filter(|it| it.testbed == track.newest().run.testbed) {
            if let Event::Accept { configs, through, .. } = &entry.event
                && configs.contains(track.config)
            {
                chart.mark_accepted(*through);
            }
        }
    }

    /// The name and address of an incident's GitHub issue.
    pub(super) fn issue_of(&self, incident: &Incident) -> Option<(String, String)> {
        self.standing.iter().rev().find_map(|entry| match &entry.event {
            Event::Issue(issue) if issue.incident == incident.id => {
                let (repo, number) = (&issue.repo, issue.number);
                Some((format!("{repo}#{number}"), Links::new(self.server, repo).issue(number)))
            }
            _ => None,
        })
    }
}

/// A name for a file or an anchor: readable, safe anywhere, and unique to `identity`.
pub fn slug(name: &str, identity: &impl serde::Serialize) -> String {
    let mut words =
        name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let hash = digest(serde_json::to_vec(identity).expect("names are valid JSON"), 5);
    let readable = words.join("-").to_ascii_lowercase();
    format!("{readable:.48}-{hash}")
}
