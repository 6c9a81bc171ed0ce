//! Finds the traces under a path, and tells their format from their content.

use std::fs::File;
use std::io::{BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use encoding_rs_io::DecodeReaderBytes;
use flate2::bufread::MultiGzDecoder;
use itertools::Itertools;
use rayon::prelude::*;
use walkdir::WalkDir;

use super::{kineto, rocprof, tally, vulkan};
use crate::model::KernelTable;

/// How much of a file is looked at to tell its format.
const HEAD_BYTES: u64 = 64 << 10;
/// Each reader holds a few MiB, so this bounds memory on a host with hundreds of cores.
const MOST_THREADS: usize = 8;
const EXPECTED: &str = "a PyTorch trace with GPU activity, rocprof's kernel trace or kernel stats \
                        as CSV, or a log written with GGML_VK_PERF_LOGGER=1";

/// Ordered by how much they tell. A profiler may write one run in several of them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Format {
    Kineto,
    RocprofDispatches,
    RocprofStats,
    VulkanLog,
}

/// Reads a trace, or a folder of them. Ranks are added up.
pub fn read(path: &Path) -> Result<KernelTable> {
    let table = if path.is_dir() { read_folder(path)? } else { read_file(path)? };
    ensure!(!table.kernels.is_empty(), "no GPU kernels in {}; expected {EXPECTED}", path.display());
    Ok(table)
}

fn read_folder(folder: &Path) -> Result<KernelTable> {
    let mut files = Vec::new();
    for entry in WalkDir::new(folder).follow_links(true).sort_by_file_name() {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy();
        // ATOM traces its graph capture at start-up beside the run that was asked for.
        if entry.file_type().is_file() && !name.starts_with("capture_graph") {
            let (head, _) = open(entry.path()).with_context(|| cannot_read(entry.path()))?;
            let format = Format::of(&head);
            if format != Format::RocprofStats || !rocprof::is_other_domain(entry.path()) {
                files.push((format, entry.into_path()));
            }
        }
    }
    for (_, paths) in files.into_iter().into_group_map().into_iter().sorted() {
        let table = tally::sum(read_each(&paths)?);
        if !table.kernels.is_empty() {
            return Ok(table);
        }
    }
    Ok(KernelTable::default())
}

fn read_each(paths: &[PathBuf]) -> Result<Vec<KernelTable>> {
    let read_share = |share: &[PathBuf]| {
        share.iter().map(|path| read_file(path)).process_results(|tables| tally::sum(tables))
    };
    let shares = paths.par_chunks(paths.len().div_ceil(MOST_THREADS));
    // Gathered in order first, so that the error is always that of the first bad file.
    shares.map(read_share).collect::<Vec<_>>().into_iter().collect()
}

fn read_file(path: &Path) -> Result<KernelTable> {
    let parse = || {
        let (head, rest) = open(path)?;
        let text = Cursor::new(&head).chain(rest);
        match Format::of(&head) {
            Format::RocprofStats if rocprof::is_other_domain(path) => {
                bail!("by its name it does not time kernels; give the *_kernel_stats.csv beside it")
            }
            Format::Kineto => kineto::read(text),
            Format::RocprofDispatches | Format::RocprofStats => rocprof::read(&head, text),
            Format::VulkanLog => vulkan::read(text),
        }
    };
    parse().with_context(|| cannot_read(path))
}

fn cannot_read(path: &Path) -> String {
    format!("cannot read {}", path.display())
}

/// The start of a file's text, and the rest of it.
fn open(path: &Path) -> Result<(Vec<u8>, impl Read + use<>)> {
    let mut file = BufReader::with_capacity(1 << 16, File::open(path)?);
    let bytes: Box<dyn Read> = if file.fill_buf()?.starts_with(&[0x1f, 0x8b]) {
        Box::new(MultiGzDecoder::new(file))
    } else {
        Box::new(file)
    };
    let mut text = DecodeReaderBytes::new(bytes);
    let mut head = Vec::new();
    text.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
    Ok((head, text))
}

impl Format {
    fn of(head: &[u8]) -> Self {
        match head.iter().filter(|byte| !byte.is_ascii_whitespace()).next_tuple() {
            Some((b'{', _) | (b'[', b'{')) => Self::Kineto,
            _ => match rocprof::Header::find(head) {
                Some(header) if header.has_timeline() => Self::RocprofDispatches,
                Some(_) => Self::RocprofStats,
                None => Self::VulkanLog,
            },
        }
    }
}
