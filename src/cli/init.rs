//! `perfhound init`.

use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::Exit;
use super::output::{note, write};
use super::shared::{USUAL_OUT, USUAL_STORE};
use crate::model::Failure;
use crate::store::write_whole;

/// Where the workflows look for the suite.
const SUITE: &str = "perf/suite.yaml";

/// A night on which no runner comes has no hardware to take a name from.
const TESTBED: &str =
    "# Only results of one testbed are compared. Give it a new name when the runners' hardware changes.
testbed: ci";

macro_rules! workflow {
    ($name:literal) => {
        (concat!(".github/workflows/", $name), include_str!(concat!("../../workflows/", $name)))
    };
}

const WORKFLOWS: [(&str, &str); 3] = [
    workflow!("perfhound-nightly.yml"),
    workflow!("perfhound-rerun.yml"),
    workflow!("perfhound-bot.yml"),
];

/// Write a starter suite and the GitHub workflows into a repository
///
/// Files that exist already are left as they are, but .gitignore gains the store and the reports.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  perfhound init && perfhound run perf/suite.yaml --no-record")]
pub struct Args {
    /// The repository's folder
    #[arg(default_value = ".")]
    folder: PathBuf,
    /// Which suite to start from
    #[arg(long, value_enum, default_value_t)]
    suite: Starter,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Starter {
    /// A small model on the bundled llama.cpp, for any Linux machine
    #[default]
    Quickstart,
    /// ATOM's nightly on MI355X
    Atom,
    /// llama-bench on the bundled llama.cpp
    LlamaBench,
}

pub fn run(args: Args) -> Result<Exit> {
    let suite = match args.suite {
        Starter::Quickstart => include_str!("../../suites/quickstart.yaml"),
        Starter::Atom => include_str!("../../suites/atom-mi355x.yaml"),
        Starter::LlamaBench => include_str!("../../suites/llama-bench.yaml"),
    };
    let suite = match suite.contains("\ntestbed:") {
        true => suite.to_owned(),
        false => suite.replacen("\nengine:", &format!("\n{TESTBED}\nengine:"), 1),
    };
    for (name, content) in [(SUITE, suite.as_str())].into_iter().chain(WORKFLOWS) {
        let path = args.folder.join(name);
        if path.exists() {
            write(&format!("kept  {name}\n"))?;
        } else {
            write_whole(&path, content)?;
            write(&format!("wrote {name}\n"))?;
        }
    }
    ignore_outputs(&args.folder)?;
    note(format_args!(
        "Try it with `perfhound run {SUITE} --no-record`, which keeps this machine's figures out of \
         the runners' baseline. The top of each workflow says what to fill in."
    ));
    Ok(Exit::Fine)
}

/// The workflows keep the store on a branch of its own.
fn ignore_outputs(folder: &Path) -> Result<()> {
    let path = folder.join(".gitignore");
    let append = || {
        let mut file = File::options().read(true).append(true).create(true).open(&path)?;
        let mut known = String::new();
        file.read_to_string(&mut known)?;
        let mut gap = if known.is_empty() || known.ends_with('\n') { "" } else { "\n" };
        for name in [USUAL_STORE, USUAL_OUT] {
            if !known.lines().any(|line| line.trim().trim_matches('/') == name) {
                writeln!(file, "{}/{name}/", std::mem::take(&mut gap))?;
                write(&format!("added /{name}/ to .gitignore\n"))?;
            }
        }
        anyhow::Ok(())
    };
    append().with_context(|| Failure::new(format!("cannot add to `{}`", path.display())))
}
