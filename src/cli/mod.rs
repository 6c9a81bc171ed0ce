//! One file per command: parse, call, print.

mod ab;
mod baseline;
mod bench;
mod bisect;
mod bot;
mod check;
mod compare;
mod dashboard;
mod data;
mod exit;
mod experiment;
mod history;
mod identity;
mod import;
mod init;
mod output;
mod plan;
mod plan_file;
mod profile;
mod progress;
mod replay;
mod report;
mod run;
mod shared;
mod verdicts;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use tokio::signal::unix::{SignalKind, signal};

use crate::model::Failure;
use crate::suite::Suite;
use exit::Exit;

/// Performance-regression CI for LLM inference engines.
#[derive(Parser)]
#[command(version, max_term_width = 100, after_help = exit::HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Init(init::Args),
    Plan(plan::Args),
    Run(run::Args),
    Bench(bench::Args),
    Import(import::Args),
    Check(check::Args),
    Replay(replay::Args),
    Baseline(baseline::Args),
    Compare(compare::Args),
    Ab(ab::Args),
    Bisect(bisect::Args),
    Profile(profile::Args),
    Report(report::Args),
    Bot(bot::Args),
    Data(data::Args),
    Dashboard(dashboard::Args),
    /// Print shell completions
    #[command(after_help = "Example:\n  source <(perfhound completions bash)")]
    Completions {
        shell: clap_complete::Shell,
    },
    /// Print the JSON Schema of a suite, for editors
    #[command(after_help = "Example:\n  perfhound schema > suite.schema.json")]
    Schema,
}

pub fn main() -> ExitCode {
    let exit = dispatch(Cli::parse().command).unwrap_or_else(|error| {
        output::note(format_args!("error: {error:#}"));
        Exit::of_error(&error)
    });
    ExitCode::from(exit as u8)
}

fn dispatch(command: Command) -> Result<Exit> {
    match command {
        Command::Init(args) => init::run(args),
        Command::Plan(args) => plan::run(args),
        Command::Run(args) => until_interrupted(run::run(args)),
        Command::Bench(args) => until_interrupted(bench::run(args)),
        Command::Import(args) => import::run(args),
        Command::Check(args) => check::run(args),
        Command::Replay(args) => replay::run(args),
        Command::Baseline(args) => baseline::run(args),
        Command::Compare(args) => compare::run(args),
        Command::Ab(args) => until_interrupted(ab::run(args)),
        Command::Bisect(args) => until_interrupted(bisect::run(args)),
        Command::Profile(args) => profile::run(args),
        Command::Report(args) => until_interrupted(report::run(args)),
        Command::Bot(args) => until_interrupted(bot::run(args)),
        Command::Data(args) => until_interrupted(data::run(args)),
        Command::Dashboard(args) => dashboard::run(args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "perfhound", &mut script);
            output::write(&String::from_utf8(script)?).map(|()| Exit::Fine)
        }
        Command::Schema => {
            let schema = serde_json::to_string_pretty(&schemars::schema_for!(Suite))?;
            output::write(&(schema + "\n")).map(|()| Exit::Fine)
        }
    }
}

/// A signal drops the job, and whatever it started ends with it.
fn until_interrupted(job: impl Future<Output = Result<Exit>>) -> Result<Exit> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(async {
        let mut interrupt = signal(SignalKind::interrupt())?;
        let mut terminate = signal(SignalKind::terminate())?;
        let mut hangup = signal(SignalKind::hangup())?;
        let name = tokio::select! {
            outcome = job => return outcome,
            _ = interrupt.recv() => "Ctrl-C",
            _ = terminate.recv() => "SIGTERM",
            _ = hangup.recv() => "SIGHUP",
        };
        Err(Failure::new(format!("interrupted by {name}")).into())
    });
    runtime.shutdown_background();
    outcome
}
