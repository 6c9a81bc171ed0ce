//! One incident as it unfolds. Runs are places in the testbed's history.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;

use super::{Cause, Trouble};
use crate::model::{Config, Decision, IncidentKind, Role, RunInfo, Setup};
use crate::stats::loss::change_pct;
use crate::stats::record::Sighting;
use crate::stats::{Difference, Incident, IncidentConfig, IncidentState, JudgedConfig, Overlap};

#[derive(Clone, Debug)]
pub struct Episode {
    pub id: String,
    pub kind: IncidentKind,
    pub first_bad: usize,
    /// The run in which it last took in a config.
    pub grew: usize,
    pub members: BTreeMap<Config, Member>,
    pub ended: Option<usize>,
    pub decisions: Vec<Decision>,
    last_good: Option<usize>,
    latest: usize,
    differences: Vec<Difference>,
    open_members: usize,
    relapses: u32,
}

#[derive(Clone, Debug)]
pub struct Member {
    pub shown: IncidentConfig,
    /// The loss that it was first taken in with, and its newest.
    pub first_loss: f64,
    loss: f64,
    speed_fell: bool,
    recovered: Option<usize>,
    sweep: Config,
}

impl Episode {
    /// `founders` are what its first configs suffer from.
    pub fn new(
        id: String,
        kind: IncidentKind,
        first_bad: usize,
        founders: &[(&Trouble, &Arc<Setup>)],
    ) -> Self {
        let bounds = founders.iter().filter_map(|(trouble, now)| {
            let after = trouble.first_bad.as_ref().map_or(*now, |seen| &seen.setup);
            Some((trouble.last_good.as_ref().filter(|good| good.run < first_bad)?, after))
        });
        let tightest: Vec<(&Sighting, &Arc<Setup>)> = bounds.max_set_by_key(|(good, _)| good.run);
        let differences =
            tightest.iter().map(|(good, bad)| differences(kind, &good.setup, bad)).collect_vec();
        // The results of one run may come from several images: the commonest account stands.
        let commonest =
            differences.iter().sorted().dedup_with_count().max_by_key(|(count, _)| *count);
        Self {
            id,
            kind,
            first_bad,
            grew: first_bad,
            members: BTreeMap::new(),
            ended: None,
            relapses: 0,
            decisions: Vec::new(),
            last_good: tightest.first().map(|(good, _)| good.run),
            latest: first_bad,
            differences: commonest.map(|(_, differences)| differences.clone()).unwrap_or_default(),
            open_members: 0,
        }
    }

    pub fn take_in(&mut self, run: usize, judged: &JudgedConfig, trouble: &Trouble) {
        let member = self.members.entry(judged.config.clone()).or_insert_with(|| Member {
            shown: IncidentConfig {
                state: IncidentState::Recovered,
                judged: judged.clone(),
                worst_loss_pct: 0.0,
                overlap: None,
            },
            first_loss: trouble.loss,
            loss: trouble.loss,
            speed_fell: false,
            recovered: None,
            sweep: judged.config.sweep(),
        });
        self.open_members += usize::from(!member.shown.state.is_open());
        member.shown.state = IncidentState::Open;
        member.recovered = None;
        self.relapses += u32::from(self.ended.take().is_some());
        self.grew = run;
    }

    /// The config is still in `trouble`, and `judged` is this incident's share of its loss.
    pub fn update(
        &mut self,
        run: usize,
        judged: JudgedConfig,
        overlap: Option<Overlap>,
        trouble: &Trouble,
    ) {
        self.latest = run;
        let Some(Member { shown, loss, speed_fell, .. }) = self.members.get_mut(&judged.config)
        else {
            return;
        };
        // A run without a result says nothing new about a regression.
        if self.kind == IncidentKind::Regression && judged.metrics.is_empty() {
            return;
        }
        *loss = trouble.loss;
        // A further fall may yet prove to be a spike, or an incident of its own.
        if trouble.in_doubt && shown.judged.incident.is_some() {
            return;
        }
        shown.judged = JudgedConfig { incident: Some(self.id.clone()), ..judged };
        shown.overlap = overlap;
        shown.state =
            if trouble.shrunk { IncidentState::PartlyRecovered } else { IncidentState::Open };
        if let Cause::Fall(metric) = trouble.cause {
            // Once speed has fallen, the worst loss is that of speed: latencies swing far wider.
            let loss_pct = change_pct(metric, trouble.loss.max(0.0)).abs();
            match (metric.role() == Role::Lead).cmp(speed_fell) {
                Ordering::Greater => (shown.worst_loss_pct, *speed_fell) = (loss_pct, true),
                Ordering::Equal => shown.worst_loss_pct = shown.worst_loss_pct.max(loss_pct),
                Ordering::Less => {}
            }
        }
    }

    pub fn release(&mut self, run: usize, config: &Config, state: IncidentState) {
        let Some(member) = self.members.get_mut(config).filter(|one| one.shown.state.is_open())
        else {
            return;
        };
        member.shown.state = state;
        if state == IncidentState::Recovered {
            (self.latest, member.recovered) = (run, Some(run));
        }
        self.open_members -= 1;
        if self.open_members == 0 {
            self.ended = Some(run);
        }
    }

    pub fn recovery_of(&self, config: &Config) -> Option<usize> {
        self.members.get(config)?.recovered
    }

    /// The newest losses of the configs of `sweep` that it still has.
    pub fn open_losses(&self, sweep: &Config) -> impl Iterator<Item = f64> {
        let members = self.members.range(sweep..).map(|(_, member)| member);
        let members = members.take_while(move |member| member.sweep == *sweep);
        members.filter(|member| member.shown.state.is_open()).map(|member| member.loss)
    }

    pub fn state(&self) -> IncidentState {
        use IncidentState::{Accepted, Open, PartlyRecovered, Recovered, Retired};
        let any = |state| self.members.values().any(|member| member.shown.state == state);
        match self.ended {
            None if any(Recovered) || any(PartlyRecovered) => PartlyRecovered,
            None => Open,
            Some(_) if any(Accepted) => Accepted,
            Some(_) if any(Retired) => Retired,
            Some(_) => Recovered,
        }
    }

    pub fn incident(&self, runs: &[Arc<RunInfo>]) -> Incident {
        let info = |run: usize| RunInfo::clone(&runs[run]);
        let configs = self.members.values().map(|member| member.shown.clone());
        Incident {
            id: self.id.clone(),
            kind: self.kind,
            state: self.state(),
            last_good: self.last_good.map(info),
            first_bad: info(self.first_bad),
            latest: info(self.latest),
            ended: self.ended.map(info),
            differences: self.differences.clone(),
            configs: configs
                .sorted_by(|a, b| b.worst_loss_pct.total_cmp(&a.worst_loss_pct))
                .collect(),
            relapses: self.relapses,
            decisions: self.decisions.clone(),
        }
    }
}

/// A result that failed may have had no time to note its facts, so those it lacks are not changes.
fn differences(kind: IncidentKind, before: &Setup, after: &Setup) -> Vec<Difference> {
    let (before, after) = (&before.environment, &after.environment);
    let difference = |name: &String| Difference {
        name: name.clone(),
        before: before.get(name).cloned(),
        after: after.get(name).cloned(),
    };
    let is_known = |one: &Difference| kind == IncidentKind::Regression || one.after.is_some();
    let names = before.keys().merge(after.keys()).dedup();
    names.map(difference).filter(|one| one.before != one.after && is_known(one)).collect()
}
