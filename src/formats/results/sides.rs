//! From what was read to the sides of a comparison: one [`Batch`] each, named by its `source`.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;

use super::llama_bench::settings;
use super::runs::{self, Again};
use super::serving::lengths;
use super::{Batch, Reading, Remarks, identity, repeats, with};
use crate::model::{Config, ConfigResult, Value, dimension, fact};

const COMMIT: &str = "commit";

pub struct Sides {
    pub sides: Vec<Batch>,
    /// The dimension whose values they are. Without one they are a base and a head.
    pub by: Option<String>,
    pub remarks: Remarks,
}

impl Sides {
    /// A base and a head that were read apart.
    pub fn of_two(mut readings: [(String, Reading); 2]) -> Result<Self> {
        readings.iter_mut().for_each(|(_, reading)| arrange(reading));
        state_the_unstated(readings.iter_mut().flat_map(|(_, it)| &mut it.batches).collect());
        let (mut sides, mut remarks) = (Vec::new(), Remarks::default());
        for (name, reading) in readings {
            ensure!(
                reading.batches.iter().all(|batch| !batch.is_side),
                "{name} holds both a before and an after; give it to `compare` alone"
            );
            remarks.absorb(reading.remarks);
            sides.push(side(name, reading.batches, &mut remarks)?);
        }
        Ok(Self { sides, by: None, remarks })
    }

    /// The before and the after within one input: a table's two columns, a history's last run and
    /// its past, two commits, or two tables.
    pub fn within(mut reading: Reading) -> Result<Self> {
        arrange(&mut reading);
        let Reading { mut batches, mut remarks } = reading;
        state_the_unstated(batches.iter_mut().collect());
        let source = batches[0].source.clone();
        let commits = batches.iter().map(|batch| batch.commit.clone()).unique().collect_vec();
        let (base, head) = if batches.iter().all(|batch| batch.is_history) {
            last_run_and_its_past(batches)
        } else if commits.len() == 2 && batches.iter().all(|batch| !batch.is_side) {
            batches.into_iter().partition(|batch| batch.commit == commits[0])
        } else {
            let head = batches.split_off(if batches.len() == 2 { 1 } else { batches.len() });
            (batches, head)
        };
        let known: HashSet<_> = configs(&base).collect();
        if !configs(&head).any(|config| known.contains(config)) {
            let varying = varying(configs(&base).chain(configs(&head)));
            let by = if varying.is_empty() {
                String::new()
            } else {
                format!(", or --by with one of: {varying}")
            };
            bail!("{source} does not hold a before and an after; give a second file{by}");
        }
        let (before, after) = (&base[base.len() - 1], &head[0]);
        // The order of files in a folder says nothing: `after` sorts ahead of `before`.
        ensure!(
            before.source == after.source
                || before.timestamp.zip(after.timestamp).is_some_and(|(one, other)| one != other),
            "nothing says which of {} and {} is the earlier; give them as BASE and HEAD",
            before.source,
            after.source
        );
        let names = match (&before.commit, &after.commit) {
            (Some(base), Some(head)) if base != head => [base.clone(), head.clone()],
            _ => ["base".into(), "head".into()],
        };
        let sides =
            names.into_iter().zip([base, head]).map(|(name, it)| side(name, it, &mut remarks));
        Ok(Self { sides: sides.try_collect()?, by: None, remarks })
    }

    /// A side for each value of `name`, in the order that they first appear. Besides a dimension,
    /// that may be the commit or a fact such as the GPU.
    pub fn by(mut reading: Reading, name: &str) -> Result<Self> {
        let Reading { batches, remarks } = &mut reading;
        if name.eq_ignore_ascii_case(COMMIT) || batches.iter().all(|batch| batch.is_history) {
            arrange(&mut reading);
        } else {
            identity::tell_apart(batches, &[fact::GPU], &[], remarks);
        }
        let Reading { mut batches, mut remarks } = reading;
        ensure!(
            batches.iter().all(|batch| !batch.is_side),
            "the table holds a before and an after; leave out --by to compare them"
        );
        state_the_unstated(batches.iter_mut().collect());
        let choices = varying(configs(&batches));
        let name = spelling(name, configs(&batches));
        let mut values = Vec::new();
        let mut groups: HashMap<Value, Vec<Batch>> = HashMap::new();
        for mut batch in batches {
            for mut result in std::mem::take(&mut batch.results) {
                let Some(value) = value_of(&name, &batch, &result) else {
                    remarks.skip("rows without the dimension of --by", result.config);
                    continue;
                };
                if !groups.contains_key(&value) {
                    values.push(value.clone());
                }
                result.config = with(&result.config, &name, value.clone());
                groups
                    .entry(value)
                    .or_default()
                    .push(Batch { results: vec![result], ..batch.clone() });
            }
        }
        match &values[..] {
            [_, _, ..] => {}
            _ if choices.is_empty() => {
                bail!("there is one row only, so --by has nothing to set apart")
            }
            [] => bail!("no row has a `{name}`; --by can take one of: {choices}"),
            [only] => bail!("every row has {name}={only}; --by can take one of: {choices}"),
        }
        let sides = values.iter().map(|value| {
            side(value.to_string(), groups.remove(value).unwrap_or_default(), &mut remarks)
        });
        let mut sides = Self { sides: sides.try_collect()?, by: Some(name), remarks };
        if sides.by.as_deref() == Some(COMMIT) && values.len() == 2 {
            // Two commits are a before and an after, and a loss between them is a regression.
            sides.by = None;
            sides.ignore(COMMIT)?;
        }
        Ok(sides)
    }

    /// Lets rows match although they differ in `name`.
    pub fn ignore(&mut self, name: &str) -> Result<()> {
        let name = spelling(name, configs(&self.sides));
        ensure!(
            configs(&self.sides).any(|it| it.get(&name).is_some()),
            "no row has a `{name}` to ignore"
        );
        ensure!(self.by.as_ref() != Some(&name), "`{name}` cannot be both --by and --ignore");
        for side in &mut self.sides {
            side.results
                .iter_mut()
                .for_each(|it| it.config = it.config.select(|kept| kept != name));
            let twice = side.results.iter().map(|result| &result.config).duplicates().next();
            if let Some(config) = twice {
                bail!(
                    "`{name}` cannot be ignored: it tells apart rows of `{config}` in {}",
                    side.source
                );
            }
        }
        Ok(())
    }

    /// A text block names no model, and a newer build gives an operation more parameters. What only
    /// one side states is left out, unless it tells that side's rows apart.
    pub fn drop_one_sided_dimensions(&mut self) {
        let op = |config: &Config| config.get(dimension::OP).cloned();
        let mut stated: HashMap<Option<Value>, Vec<BTreeSet<String>>> = HashMap::new();
        for side in &self.sides {
            for (op, configs) in configs([side]).into_group_map_by(|config| op(config)) {
                let names =
                    configs.iter().flat_map(|it| it.dimensions()).map(|(name, _)| name).unique();
                stated.entry(op).or_default().push(names.map(str::to_owned).collect());
            }
        }
        // Results of different tools are not made alike by forgetting all that they say.
        let kinds = self.sides.iter().map(|side| {
            configs([side]).any(|it| it.get(dimension::TEST).or(it.get(dimension::OP)).is_some())
        });
        if !{ kinds }.all_equal() {
            return;
        }
        for side in &mut self.sides {
            let shared = |config: &Config| {
                config.select(|name| stated[&op(config)].iter().all(|names| names.contains(name)))
            };
            let sharers = side.results.iter().map(|result| shared(&result.config)).counts();
            for ConfigResult { config, .. } in &mut side.results {
                let kept = shared(config);
                if kept != *config && sharers[&kept] == 1 {
                    for (name, _) in
                        config.dimensions().filter(|(name, _)| kept.get(name).is_none())
                    {
                        self.remarks.skip("dimensions that only one side states", name);
                    }
                    *config = kept;
                }
            }
        }
    }
}

fn configs<'a>(batches: impl IntoIterator<Item = &'a Batch>) -> impl Iterator<Item = &'a Config> {
    batches.into_iter().flat_map(|batch| &batch.results).map(|result| &result.config)
}

/// Keeps unlike results apart, and puts them in order of time where all have one.
fn arrange(Reading { batches, remarks }: &mut Reading) {
    identity::tell_apart(batches, &[fact::GPU], &[], remarks);
    if batches.iter().all(|batch| batch.timestamp.is_some()) {
        runs::in_order(batches);
    }
}

fn state_the_unstated(mut batches: Vec<&mut Batch>) {
    identity::spell_alike(batches.iter_mut().map(|batch| &mut **batch), &[]);
    let results = batches.iter_mut().flat_map(|batch| &mut batch.results);
    settings::state_defaults(results.map(|result| &mut result.config).collect());
    lengths::state_roughly(batches);
}

/// Of a history, each config's newest result. Of anything else, all of them, as repeats.
fn side(name: String, mut batches: Vec<Batch>, remarks: &mut Remarks) -> Result<Batch> {
    if batches.iter().all(|batch| batch.is_history) {
        batches.reverse();
        let mut newest = HashMap::new();
        for Batch { results, timestamp, commit, .. } in &mut batches {
            let (count, run) = (results.len(), (*timestamp, commit.as_deref()));
            results.retain(|it| *newest.entry(it.config.clone()).or_insert(run) == run);
            if results.len() < count {
                remarks.note("Of a history, each config's newest result is taken; `import` and `replay` weigh all of it");
            }
        }
    } else {
        let builds = batches.iter().flat_map(|it| configs([it]).map(|config| (config, &it.commit)));
        if let Some(config) = builds.unique().map(|(config, _)| config).duplicates().next() {
            bail!("{name} has `{config}` at more than one commit; split it, or use --by commit");
        }
    }
    let mut batches = batches.into_iter();
    let mut side = Batch { source: name, ..batches.next().context("a side has no results")? };
    let timestamp = side.timestamp;
    batches.for_each(|batch| side.absorb(batch));
    repeats::merge(&mut side)?;
    Ok(Batch { timestamp, ..side })
}

fn last_run_and_its_past(batches: Vec<Batch>) -> (Vec<Batch>, Vec<Batch>) {
    let mut past = runs::group(batches, Again::NextRun);
    let run = Vec::from_iter(past.pop());
    let measured: HashSet<_> = configs(&run).collect();
    for batch in &mut past {
        batch
            .results
            .retain(|it| measured.contains(&it.config) && !it.outcome.measurements().is_empty());
    }
    past.retain(|batch| !batch.results.is_empty());
    (past, run)
}

fn value_of(name: &str, batch: &Batch, result: &ConfigResult) -> Option<Value> {
    let fact = result.setup.environment.get(name).or(result.setup.method.get(name));
    let fact = if name == COMMIT { batch.commit.as_ref() } else { fact };
    result.config.get(name).cloned().or(fact.map(|text| text.as_str().into()))
}

/// The dimension that a user means by `dev`, `n_ubatch` or `Model`.
fn spelling<'a>(name: &str, configs: impl Iterator<Item = &'a Config>) -> String {
    let mut names = configs.flat_map(|config| config.dimensions()).map(|(name, _)| name);
    let usual = (name == "tp").then_some(fact::TENSOR_PARALLEL);
    let found = names.find(|it| it.eq_ignore_ascii_case(name)).or(usual);
    found.map_or(settings::name(name), str::to_owned)
}

fn varying<'a>(configs: impl Iterator<Item = &'a Config>) -> String {
    let values = configs.flat_map(|config| config.dimensions()).unique();
    values.map(|(name, _)| name).duplicates().join(", ")
}
