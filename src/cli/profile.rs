//! `perfhound profile`.

use std::path::PathBuf;

use anyhow::Result;

use super::Exit;
use super::output::Output;
use crate::profile::{self, Diff, Length};
use crate::report::kernels;

/// Explain a difference from GPU profiles
#[derive(clap::Args)]
#[command(after_help = "Example:\n  perfhound profile diff traces/good traces/bad")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Rank kernels by the time they added, and tell slower kernels from an idle GPU
    ///
    /// Reads PyTorch traces (plain or gzip), rocprof and rocprofv3 CSV, and llama.cpp logs written
    /// with GGML_VK_PERF_LOGGER=1.
    #[command(after_help = "Example:\n  perfhound profile diff good.json.gz bad.json.gz")]
    Diff {
        /// The trace from before, or a folder with one for each rank
        base: PathBuf,
        /// The trace or folder from after
        head: PathBuf,
        /// Both cover the same work: do not scale the head to the base's length
        #[arg(long)]
        same_work: bool,
        /// How many operations the table shows; JSON has all
        #[arg(long, value_name = "N", default_value_t = 15)]
        top: usize,
        #[command(flatten)]
        output: Output,
    },
}

pub fn run(args: Args) -> Result<Exit> {
    let Command::Diff { base, head, same_work, top, output } = args.command;
    let (base, head) = rayon::join(|| profile::read(&base), || profile::read(&head));
    let diff = Diff::of(&base?, &head?, if same_work { Length::Same } else { Length::Estimate });
    output.print(&diff, || kernels::document(&diff, top))?;
    Ok(Exit::Fine)
}
