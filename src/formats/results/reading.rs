//! What a set of files held, and what of that is new to a store.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result, bail, ensure};
use chrono::{SubsecRound, TimeDelta, Utc};
use itertools::Itertools;

use super::llama_bench::settings;
use super::runs::{self, Again, LONGEST_RUN, USUAL_RUN};
use super::stored::{Sifted, Stored};
use super::{Batch, Remarks, identity, repeats};
use crate::model::{
    Config, ConfigResult, Failure, Run, RunInfo, UNKNOWN_COMMIT, is_same_commit, short_commit,
};

#[derive(Debug, Default)]
pub struct Reading {
    pub batches: Vec<Batch>,
    pub remarks: Remarks,
}

impl Reading {
    /// The commit of the newest results that name one.
    pub fn commit(&self) -> Option<&str> {
        let named = self.batches.iter().filter(|batch| batch.commit.is_some());
        named.max_by_key(|batch| batch.timestamp)?.commit.as_deref()
    }

    /// What `runs` lack, oldest first, to amend them with.
    pub fn to_import(&mut self, testbed: &str, runs: &[Run]) -> Result<Vec<Run>> {
        let stored = Stored::new(runs, testbed);
        let batches = self.named(&stored.configs, |_| true)?;
        let sifted = stored.sift(batches, true);
        let mut fresh = Vec::new();
        for batch in runs::group(sifted.fresh, Again::NextRun) {
            let begun = begun(&batch, &sifted.held).cloned();
            let mut run = batch.into_run(testbed)?;
            run.info = begun.unwrap_or(run.info);
            stored.place(&mut run, &fresh, &mut self.remarks);
            fresh.extend((!run.results.is_empty()).then_some(run));
        }
        self.remark_on_strangers(fresh.iter().flat_map(|run| &run.results), testbed, &stored, runs);
        Ok(fresh)
    }

    /// The same for `check`, which is of the commit and time of `here` where loose results do not
    /// say. The last run is the one to judge, and has no results if it is stored already.
    pub fn to_check(&mut self, here: &RunInfo, runs: &[Run]) -> Result<Vec<Run>> {
        let stored = Stored::new(runs, &here.testbed);
        for batch in self.batches.iter_mut().filter(|batch| !batch.is_history) {
            batch.commit.get_or_insert_with(|| here.commit.clone());
        }
        let batches = self.named(&stored.configs, |batch| batch.is_history)?;
        let Sifted { fresh: batches, held } = stored.sift(batches, true);
        let loose = batches.iter().filter(|batch| !batch.is_history);
        let commits = loose.filter_map(|batch| batch.commit.as_ref()).unique().collect_vec();
        ensure!(
            commits.len() < 2,
            "one run cannot hold results of several commits ({}); use `perfhound import`",
            commits.iter().join(", ")
        );
        let dated = held.iter().filter(|(batch, _)| batch.has_own_time);
        let newest_held = dated.map(|(batch, _)| batch.timestamp).max().flatten();
        let is_news =
            batches.last().is_some_and(|it| !it.has_own_time || it.timestamp >= newest_held);

        let (mut fresh, mut agrees) = (Vec::new(), true);
        let mut batches = runs::group(batches, Again::Repeat);
        if let Some(tonight) = batches.last_mut().filter(|_| is_news) {
            tonight.origin.get_or_insert(here.origin);
        }
        for mut batch in batches {
            let begun = begun(&batch, &held).cloned();
            let (is_history, is_dated) = (batch.is_history, batch.timestamp.is_some());
            batch.timestamp.get_or_insert(here.timestamp);
            let mut run = batch.into_run(&here.testbed)?;
            if !is_history {
                (run.info.subject, run.info.url) = (here.subject.clone(), here.url.clone());
            }
            if !is_dated {
                (run.info.id, run.info.timestamp) = (here.id.clone(), here.timestamp);
            }
            run.info = begun.unwrap_or(run.info);
            agrees = stored.place(&mut run, &fresh, &mut self.remarks);
            fresh.push(run);
        }
        if is_news {
            ensure!(
                agrees,
                "the store has other results for that commit and time; give another --timestamp"
            );
        } else {
            let holders = held.iter().map(|(_, run)| &run.info);
            let info = holder_of(&here.commit, holders)?.clone();
            fresh.push(Run { info, results: Vec::new() });
        }
        if let Some(Run { info, results }) = fresh.last() {
            self.remark_on_strangers(results, &here.testbed, &stored, runs);
            let own = held.iter().filter(|(_, run)| run.info.id == info.id);
            let own = own.flat_map(|(batch, _)| &batch.results);
            self.remark_on_stale(results.iter().chain(own), &held);
        }
        Ok(fresh)
    }

    /// Each config's newest result, unless it belongs to another of `runs` than the `planned` one.
    pub fn to_deliver(&mut self, planned: &Run, runs: &[Run]) -> Result<Vec<ConfigResult>> {
        let RunInfo { id, commit, testbed, timestamp, .. } = &planned.info;
        let stored = Stored::new(runs.iter().filter(|run| run.info.id != *id), testbed);
        let known =
            planned.results.iter().map(|it| &it.config).chain(stored.configs.iter().copied());
        let batches = self.named(&known.collect_vec(), |_| false)?;
        let Sifted { fresh, held } = stored.sift(batches, false);
        let other = |batch: &Batch| {
            batch
                .commit
                .clone()
                .filter(|it| commit != UNKNOWN_COMMIT && !is_same_commit(it, commit))
        };
        let mut results = HashMap::new();
        for mut batch in runs::group(fresh, Again::Repeat).into_iter().rev() {
            match other(&batch) {
                Some(other) if results.is_empty() => bail!(
                    "{} is of commit {}, and the plan is of {}",
                    batch.source,
                    short_commit(&other),
                    short_commit(commit)
                ),
                Some(other) => self.remarks.skip("earlier results of other commits", other),
                None => {
                    let old = batch.timestamp.filter(|time| *timestamp - *time > LONGEST_RUN);
                    if let Some(time) = old.filter(|_| results.is_empty()) {
                        self.remarks.note(format!("The results are of {time}, before the plan"));
                    }
                    repeats::merge(&mut batch)?;
                    for result in batch.results {
                        results.entry(result.config.clone()).or_insert(result);
                    }
                }
            }
        }
        let results = results.into_values().sorted_by(|a, b| a.config.cmp(&b.config)).collect_vec();
        self.remark_on_stale(&results, &held);
        Ok(results)
    }

    /// The batches in order, under the names of the `known` configs, if a store can place them.
    fn named(&mut self, known: &[&Config], needs_time: fn(&Batch) -> bool) -> Result<Vec<Batch>> {
        let mut batches = std::mem::take(&mut self.batches);
        batches.iter_mut().filter(|batch| !batch.is_history).for_each(settings::drop_unshown);
        identity::spell_alike(&mut batches, known);
        identity::tell_apart(&mut batches, &[], known, &mut self.remarks);
        let tomorrow = Utc::now() + TimeDelta::days(1);
        for batch in &mut batches {
            batch.require(needs_time(batch))?;
            batch.timestamp = batch.timestamp.map(|time| time.trunc_subsecs(0));
            if let Some(time) = batch.timestamp.filter(|time| *time > tomorrow) {
                bail!("{} has a result of {time}, which is in the future", batch.source);
            }
        }
        runs::in_order(&mut batches);
        Ok(batches)
    }

    fn remark_on_strangers<'a>(
        &mut self,
        results: impl IntoIterator<Item = &'a ConfigResult>,
        testbed: &str,
        stored: &Stored,
        runs: &[Run],
    ) {
        let mut configs = results.into_iter().map(|result| &result.config).peekable();
        if let Some(first) = configs.peek().copied()
            && !configs.any(|config| stored.has(config))
            && let Some(note) = identity::nearest(first, testbed, runs)
        {
            self.remarks.note(note);
        }
    }

    fn remark_on_stale<'a>(
        &mut self,
        judged: impl IntoIterator<Item = &'a ConfigResult>,
        held: &[(Batch, &Run)],
    ) {
        let judged: HashSet<_> = judged.into_iter().map(|result| &result.config).collect();
        let loose = held.iter().filter(|(batch, _)| !batch.is_history);
        let configs = loose.flat_map(|(batch, _)| &batch.results).map(|result| &result.config);
        for config in configs.unique().filter(|config| !judged.contains(config)) {
            self.remarks.skip("configs with no result but an earlier run's", config);
        }
    }
}

/// The stored run of which `batch` is the rest, as when a folder was read before it was complete.
fn begun<'a>(batch: &Batch, held: &[(Batch, &'a Run)]) -> Option<&'a RunInfo> {
    let time = batch.timestamp.unwrap_or_else(Utc::now);
    let is_begun = |Run { info, results }: &&Run| {
        let lacks_all = || {
            let configs: HashSet<_> = results.iter().map(|result| &result.config).collect();
            batch.results.iter().all(|result| !configs.contains(&result.config))
        };
        batch.commit.as_ref() == Some(&info.commit)
            && (time - info.timestamp).abs() < USUAL_RUN
            && (batch.url.is_none() && info.suite.is_none())
            && lacks_all()
    };
    held.iter().map(|(_, run)| *run).find(is_begun).map(|run| &run.info)
}

/// Checking again gives the verdicts again, but old results say nothing of a new commit.
fn holder_of<'a>(commit: &str, holders: impl Iterator<Item = &'a RunInfo>) -> Result<&'a RunInfo> {
    let key = |info: &&RunInfo| (is_same_commit(&info.commit, commit), info.timestamp);
    let holder = holders.max_by_key(key).context("there is no result to judge")?;
    ensure!(
        is_same_commit(&holder.commit, commit),
        Failure::new(format!(
            "nothing new was measured for commit {}: the store has these results already, the newest under commit {}",
            short_commit(commit),
            short_commit(&holder.commit)
        ))
    );
    Ok(holder)
}
