//! Finding the kernel tables that earlier runs kept.

use std::sync::Arc;

use chrono::{DateTime, Utc};

use crate::model::{Config, KeptProfile, Profile, Run};
use crate::stats::Incident;

/// The profiles of one testbed, newest first.
pub fn kept<'a>(
    runs: &'a [Run],
    testbed: &'a str,
) -> impl Iterator<Item = (DateTime<Utc>, &'a Config, &'a KeptProfile)> {
    runs.iter().rev().filter(move |run| run.info.testbed == testbed).flat_map(|run| {
        run.results.iter().filter_map(|result| {
            Some((run.info.timestamp, &result.config, result.profile.as_ref()?))
        })
    })
}

/// The last good and the newest bad profile of the incident's worst config that has both.
pub fn profiles(runs: &[Run], incident: &Incident) -> Option<(Arc<Profile>, Arc<Profile>)> {
    let (began, latest) = (incident.first_bad.timestamp, incident.latest.timestamp);
    let kept: Vec<_> = kept(runs, &incident.first_bad.testbed).collect();
    incident.configs.iter().find_map(|listed| {
        let own = || kept.iter().filter(|(_, config, _)| **config == listed.judged.config);
        let (.., good) = own().find(|(at, _, profile)| profile.good && *at < began)?;
        let (.., bad) =
            own().find(|(at, _, profile)| !profile.good && (began..=latest).contains(at))?;
        Some((good.pass.clone(), bad.pass.clone()))
    })
}
