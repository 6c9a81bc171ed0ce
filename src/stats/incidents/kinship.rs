//! Whether newly troubled configs belong to an incident that began in another run.

use std::sync::Arc;

use chrono::TimeDelta;

use super::Newcomer;
use super::episode::Episode;
use crate::model::{Config, IncidentKind, RunInfo};
use crate::stats::IncidentState;
use crate::stats::robust::median;

/// Noisier configs show a loss later than their neighbours: for this many runs after an incident
/// last grew, it takes in more of the same sweep.
const SPREADING_RUNS: usize = 5;
/// How soon after its end an incident can come back.
const RELAPSE: TimeDelta = TimeDelta::days(7);
/// Losses within this factor of each other are about as large.
const ALIKE: f64 = 2.5;

/// Whether `part` of a sweep is more of what the incident still has there: about as large a loss,
/// in configs that were not measured when it began, that it had before, or that it is spreading to.
pub fn straggles(episode: &Episode, sweep: &Config, part: &[Newcomer], now: usize) -> bool {
    let Some(loss) = median(episode.open_losses(sweep)) else { return false };
    let unseen = |(_, trouble): &Newcomer| {
        trouble.last_good.as_ref().is_none_or(|good| good.run < episode.first_bad)
    };
    let were_in = |(patient, _): &Newcomer| episode.members.contains_key(&patient.judged.config);
    let spreading = episode.kind == IncidentKind::Regression
        && (now <= episode.grew + SPREADING_RUNS || part.iter().all(were_in));
    (spreading || part.iter().all(unseen)) && are_alike(typical_loss(part), loss)
}

fn are_alike(one: f64, other: f64) -> bool {
    one <= ALIKE * other && other <= ALIKE * one
}

/// Whether `founders` are the same configs as the incident's, falling by about as much soon after.
pub fn relapses(
    episode: &Episode,
    founders: &[Newcomer],
    runs: &[Arc<RunInfo>],
    onset: usize,
) -> bool {
    let soon =
        episode.ended.is_some_and(|ended| runs[onset].timestamp - runs[ended].timestamp <= RELAPSE);
    if !soon || episode.state() != IncidentState::Recovered {
        return false;
    }
    let earlier =
        founders.iter().filter_map(|(patient, _)| episode.members.get(&patient.judged.config));
    let shared = earlier.clone().count();
    let (before, now) =
        (median(earlier.map(|member| member.first_loss)).unwrap_or(0.0), typical_loss(founders));
    // One that began before the incident was thought over only shows that it was not.
    let overlaps = shared > 0 && episode.ended.is_some_and(|ended| onset <= ended);
    (overlaps || 2 * shared >= founders.len().max(episode.members.len())) && are_alike(now, before)
}

fn typical_loss(newcomers: &[Newcomer]) -> f64 {
    median(newcomers.iter().map(|(_, trouble)| trouble.loss)).unwrap_or(0.0)
}
