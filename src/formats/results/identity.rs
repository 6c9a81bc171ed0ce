//! Gives results the configs under which they are known, so that no slip starts a new history.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use super::{Batch, Remarks, with};
use crate::model::{Config, ConfigResult, Run, Value, fact};

/// A name without the slips of typing it again: letter case, doubled spaces and a final stop.
pub fn folded(name: &str) -> String {
    name.trim_end_matches('.').split_whitespace().join(" ").to_lowercase()
}

/// Each name gets its `known` spelling, or else its first.
pub fn spell_alike<'a>(batches: impl IntoIterator<Item = &'a mut Batch>, known: &[&Config]) {
    let mut spellings = HashMap::new();
    let mut spell = |config: &Config| {
        Config::new(config.dimensions().map(|(name, value)| {
            let key = (name.to_owned(), folded(&value.to_string()));
            (name, spellings.entry(key).or_insert_with(|| value.clone()).clone())
        }))
    };
    let mut spelled = HashMap::new();
    for &config in known {
        spell(config);
        spelled.insert(config.clone(), config.clone());
    }
    for result in batches.into_iter().flat_map(|batch| &mut batch.results) {
        let config = spelled.entry(result.config.clone()).or_insert_with_key(|it| spell(it));
        result.config = config.clone();
    }
}

/// Makes dimensions of the labels that tell results of one run apart, and of such `facts`. A
/// `known` config keeps the dimensions that it has, whatever else a file has come to hold.
pub fn tell_apart(batches: &mut [Batch], facts: &[&str], known: &[&Config], remarks: &mut Remarks) {
    let labels = batches.iter().flat_map(|batch| &batch.labels).map(String::as_str);
    let is_stated = |name: &&str| results(batches).any(|(_, it)| stated(it, name).is_some());
    let names = labels.chain([fact::TENSOR_PARALLEL]).chain(facts.iter().copied()).unique();
    let names = names.filter(is_stated).map(str::to_owned).collect_vec();
    if names.is_empty() {
        return;
    }
    let mut telling = Vec::new();
    let mut count = kinds(batches, &telling);
    for name in &names {
        telling.push(name);
        let before = std::mem::replace(&mut count, kinds(batches, &telling));
        telling.pop_if(|_| count == before);
    }
    let bare = |config: &Config| config.select(|name| names.iter().all(|it| it != name));
    let known: HashMap<_, _> = known.iter().map(|config| (bare(config), *config)).collect();
    // A suite's configs have no such dimension, so only a model with several values gains it.
    let parallel = results(batches)
        .filter_map(|(_, it)| Some((it.config.sweep(), stated(it, fact::TENSOR_PARALLEL)?)));
    let varied: HashSet<_> = parallel.unique().map(|(sweep, _)| sweep).duplicates().collect();
    let mut used = HashSet::new();
    for batch in batches.iter_mut() {
        for result in &mut batch.results {
            let known = known.get(&bare(&result.config));
            let is_varied = varied.contains(&result.config.sweep());
            let is_due = |name: &&String| {
                let tells = telling.contains(name) && (is_varied || *name != fact::TENSOR_PARALLEL);
                known.map_or(tells, |config| config.get(name).is_some())
            };
            for name in names.iter().filter(is_due) {
                let Some(value) = stated(result, name).map(Value::parse) else { continue };
                result.config = with(&result.config, name, value);
                used.insert(name);
                // A file with dimensions of its own need not have those of a serving sweep.
                if batch.is_history && batch.labels.contains(name) {
                    batch.lacks.clear();
                }
            }
        }
    }
    let histories = batches.iter().filter(|batch| batch.is_history);
    let columns = histories.flat_map(|batch| &batch.labels).unique();
    columns.filter(|name| !used.contains(name)).for_each(|it| remarks.skip("unknown columns", it));
    for name in used {
        remarks.note(format!("`{name}` tells results apart, so it is a dimension"));
    }
}

fn results(batches: &[Batch]) -> impl Iterator<Item = (&Batch, &ConfigResult)> {
    batches.iter().flat_map(|batch| batch.results.iter().map(move |result| (batch, result)))
}

fn stated<'a>(result: &'a ConfigResult, name: &str) -> Option<&'a str> {
    result.setup.environment.get(name).map(String::as_str)
}

/// How many results are not repeats, if `names` are dimensions.
fn kinds(batches: &[Batch], names: &[&String]) -> usize {
    let kinds = results(batches).map(|(batch, result)| {
        let run = (&batch.commit, batch.timestamp.filter(|_| batch.is_history));
        (run, &result.config, names.iter().map(|name| stated(result, name)).collect_vec())
    });
    kinds.collect::<HashSet<_>>().len()
}

/// For a config with no history on `testbed`: the stored one most like it, in case of a slip.
pub fn nearest(config: &Config, testbed: &str, stored: &[Run]) -> Option<String> {
    let shared = |a: &str, b: &str| a.chars().zip(b.chars()).take_while(|(a, b)| a == b).count();
    let likeness = |(place, other): &(&String, &Config)| {
        let pairs = config.dimensions().filter_map(|(name, it)| Some((it, other.get(name)?)));
        let (same, unlike): (Vec<_>, Vec<_>) = pairs.partition(|(a, b)| a == b);
        let letters = unlike.iter().map(|(a, b)| shared(&a.to_string(), &b.to_string()));
        (same.len(), shared(place, testbed), letters.sum::<usize>())
    };
    let all =
        stored.iter().flat_map(|run| run.results.iter().map(|it| (&run.info.testbed, &it.config)));
    let (place, other) = all.unique().max_by_key(likeness)?;
    if other == config {
        return Some(format!(
            "These results have no history in testbed `{testbed}`, but do in testbed `{place}`; \
             name that with --testbed"
        ));
    }
    let full = |it: &Config| it.dimensions().map(|(name, it)| format!("{name}={it}")).join(",");
    Some(format!(
        "None of these results has a history in testbed `{testbed}`. The nearest to `{}` is `{}` \
         in testbed `{place}`",
        full(config),
        full(other)
    ))
}
