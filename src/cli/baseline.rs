//! `perfhound baseline`.

use anyhow::{Context, Result, bail, ensure};
use chrono::{NaiveDate, Utc};
use itertools::Itertools;
use serde_json::json;

use super::output::Output;
use super::shared::StoreArg;
use super::{Exit, history, identity};
use crate::model::{Entry, Event, Filter, IncidentKind};
use crate::report::listings;
use crate::stats::Incident;
use crate::store::Store;

/// Show what is expected of each config, or record a decision about a change
#[derive(clap::Args)]
#[command(after_help = "Examples:
  perfhound baseline show --only DeepSeek
  perfhound baseline accept INCIDENT --reason 'the fix for NaN logits costs 4%'
  perfhound baseline mute --only 'concurrency=4' --until 2027-02-01 --reason 'flaky host'")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    store: StoreArg,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Each config's level, its noise and the smallest loss it can reveal
    #[command(after_help = "Example:\n  perfhound baseline show --only 'model=DeepSeek*'")]
    Show {
        #[command(flatten)]
        choice: Choice,
    },
    /// Make a regression the new baseline, or end an incident of failed configs
    #[command(
        after_help = "Example:\n  perfhound baseline accept INCIDENT --only 'concurrency<=8' --reason 'a known cost'"
    )]
    Accept {
        /// The incident's id; may be left out where only one regression is open
        incident: Option<String>,
        #[command(flatten)]
        choice: Choice,
        #[command(flatten)]
        signature: Signature,
    },
    /// Keep configs from being listed until a date
    #[command(
        after_help = "Example:\n  perfhound baseline mute --only MTP3 --until 2027-02-01 --reason 'being reworked'"
    )]
    #[command(mut_arg("only", |only| only.required(true)))]
    Mute {
        /// The last day that is muted, in UTC
        #[arg(long, value_name = "YYYY-MM-DD")]
        until: NaiveDate,
        #[command(flatten)]
        choice: Choice,
        #[command(flatten)]
        signature: Signature,
    },
    /// Take back an acceptance or a mute
    #[command(
        after_help = "Example:\n  perfhound baseline undo d-1a2b3c4d --reason 'accepted by mistake'"
    )]
    Undo {
        /// The decision's id, or an incident's for its latest acceptance
        decision: String,
        #[command(flatten)]
        signature: Signature,
    },
    /// Who decided what, and why
    #[command(after_help = "Example:\n  perfhound baseline log")]
    Log,
}

#[derive(clap::Args)]
struct Choice {
    /// Only these configs, such as 'model=DeepSeek*,concurrency=4|8'
    #[arg(long, value_name = "FILTER")]
    only: Option<Filter>,
    /// Only on this testbed
    #[arg(long, value_name = "NAME")]
    testbed: Option<String>,
}

#[derive(clap::Args)]
struct Signature {
    /// Why, for whoever reads the ledger later
    #[arg(long, value_name = "TEXT")]
    reason: String,
    /// Who decides [default: git's user.name, or the login]
    #[arg(long, value_name = "NAME")]
    by: Option<String>,
}

pub fn run(args: Args) -> Result<Exit> {
    let store = Store::open(&args.store.path)?;
    let entries = match &args.action {
        Action::Show { choice } => {
            let mut baselines = history::judge(&store.runs()?, &store.ledger()?).baselines();
            baselines.retain(|baseline| choice.takes_testbed(&baseline.testbed));
            ensure!(!baselines.is_empty(), "`{}` has no baseline to show", store.path().display());
            if let Some(filter) = &choice.only {
                filter.check(baselines.iter().map(|baseline| &baseline.config))?;
                baselines.retain(|baseline| filter.matches(&baseline.config));
            }
            args.output
                .print(&json!({"configs": baselines}), || listings::baselines(&baselines))?;
            return Ok(Exit::Fine);
        }
        Action::Accept { incident, choice, signature } => {
            let incidents = history::record_incidents(&store, &store.runs()?)?;
            let incident = match incident {
                Some(id) => history::find_incident(&incidents, id)?,
                None => sole_incident(&incidents, choice)?,
            };
            let only = choice.only.as_ref();
            vec![history::accept(&store, incident, only, &signature.by(), &signature.reason)?]
        }
        Action::Mute { until, choice, signature } => mute(&store, *until, choice, signature)?,
        Action::Undo { decision, signature } => vec![undo(&store, decision, signature)?],
        Action::Log => store
            .ledger()?
            .into_iter()
            .filter(|entry| listings::decision(entry).is_some())
            .collect(),
    };
    args.output.print(&json!({"decisions": entries}), || listings::decisions(&entries))?;
    Ok(Exit::Fine)
}

impl Choice {
    fn takes_testbed(&self, testbed: &str) -> bool {
        self.testbed.as_ref().is_none_or(|wanted| wanted.eq_ignore_ascii_case(testbed))
    }
}

impl Signature {
    fn by(&self) -> String {
        self.by
            .clone()
            .or_else(identity::user)
            .unwrap_or_else(|| format!("uid {}", rustix::process::getuid()))
    }
}

fn sole_incident<'a>(incidents: &'a [Incident], choice: &Choice) -> Result<&'a Incident> {
    let open = incidents.iter().filter(|incident| {
        let mut configs = incident.configs.iter().filter(|listed| listed.state.is_open());
        incident.kind == IncidentKind::Regression
            && choice.takes_testbed(&incident.first_bad.testbed)
            && configs.any(|listed| {
                choice.only.as_ref().is_none_or(|only| only.matches(&listed.judged.config))
            })
    });
    match open.at_most_one() {
        Ok(one) => one.context("there is no open regression to accept"),
        Err(several) => {
            bail!("several incidents are open; name one of {}", several.map(|it| &it.id).join(", "))
        }
    }
}

/// One entry for each testbed that has any of the configs.
fn mute(
    store: &Store,
    until: NaiveDate,
    choice: &Choice,
    signature: &Signature,
) -> Result<Vec<Entry>> {
    let at = Utc::now();
    ensure!(until >= at.date_naive(), "{until} is in the past");
    let runs = store.runs()?;
    let known = runs
        .iter()
        .filter(|run| choice.takes_testbed(&run.info.testbed))
        .flat_map(|run| run.results.iter().map(|result| (&run.info.testbed, &result.config)))
        .unique()
        .collect_vec();
    let filter = choice.only.as_ref().context("choose the configs with --only")?;
    filter.check(known.iter().map(|(_, config)| *config))?;
    let mut entries = Vec::new();
    let chosen = known.into_iter().filter(|(_, config)| filter.matches(config));
    for (testbed, configs) in chosen.into_group_map().into_iter().sorted() {
        let decision = history::decision(&signature.by(), &signature.reason)?;
        let event =
            Event::Mute { configs: configs.into_iter().cloned().collect(), until, decision };
        entries.push(Entry { at, testbed: testbed.clone(), event });
    }
    store.append(&entries)?;
    Ok(entries)
}

fn undo(store: &Store, id: &str, signature: &Signature) -> Result<Entry> {
    let ledger = store.ledger()?;
    let undone = |id: &str| {
        ledger
            .iter()
            .any(|entry| matches!(&entry.event, Event::Undo { undoes, .. } if undoes == id))
    };
    let (testbed, undoes) = ledger
        .iter()
        .rev()
        .filter_map(|entry| match &entry.event {
            Event::Accept { incident: Some(incident), decision, .. } if incident == id => {
                Some((entry, decision))
            }
            Event::Accept { decision, .. } | Event::Mute { decision, .. } if decision.id == id => {
                Some((entry, decision))
            }
            _ => None,
        })
        .find(|(_, decision)| !undone(&decision.id))
        .map(|(entry, decision)| (entry.testbed.clone(), decision.id.clone()))
        .with_context(|| {
            format!("no acceptance or mute `{id}` stands; `perfhound baseline log` lists them")
        })?;
    let decision = history::decision(&signature.by(), &signature.reason)?;
    let entry = Entry { at: Utc::now(), testbed, event: Event::Undo { undoes, decision } };
    store.append(std::slice::from_ref(&entry))?;
    Ok(entry)
}
