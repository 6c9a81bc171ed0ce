//! Files that are written whole, and read with their format's version checked.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use walkdir::WalkDir;

use crate::model::Failure;

/// The version of the store's files, each of which starts by naming it.
pub const FORMAT: u32 = 1;

/// A run of 100,000 configs takes a fifth of this.
const MAX_FILE_BYTES: u64 = 256 << 20;

pub fn cannot_write(path: &Path) -> Failure {
    Failure::new(format!("cannot write `{}`", path.display()))
}

pub fn create_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).with_context(|| cannot_write(path))
}

/// Readers see all of `content` or none of it, also after a crash.
pub fn write_whole(path: &Path, content: &str) -> Result<()> {
    publish(path, content, |_| Ok(())).map(drop)
}

/// As [`write_whole`], with a say over the file before it gets its name.
pub fn publish(
    path: &Path,
    content: &str,
    prepare: impl FnOnce(&File) -> io::Result<()>,
) -> Result<File> {
    let write = || -> io::Result<File> {
        let folder = path.parent().unwrap_or(path);
        fs::create_dir_all(folder)?;
        let mut draft = tempfile::Builder::new()
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(folder)?;
        prepare(draft.as_file())?;
        draft.as_file_mut().write_all(content.as_bytes())?;
        draft.as_file().sync_data()?;
        Ok(draft.persist(path)?)
    };
    write().with_context(|| cannot_write(path))
}

/// Enough to tell the files of one folder apart.
pub fn digest(content: &str) -> String {
    crate::model::digest(content, 4)
}

/// The files below `folder` with this extension, by name. None where there is no such folder.
pub fn list(folder: &Path, extension: &str) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in WalkDir::new(folder).sort_by_file_name() {
        match entry {
            Ok(entry) if entry.path().extension().is_some_and(|found| found == extension) => {
                paths.push(entry.into_path());
            }
            Err(error)
                if error.io_error().is_none_or(|cause| cause.kind() != io::ErrorKind::NotFound) =>
            {
                return Err(error).with_context(|| format!("cannot list `{}`", folder.display()));
            }
            _ => {}
        }
    }
    Ok(paths)
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    let cannot_read = || format!("cannot read `{}`", path.display());
    let size = fs::metadata(path).with_context(cannot_read)?.len();
    ensure!(
        size <= MAX_FILE_BYTES,
        "`{}` is over the limit of {} MiB",
        path.display(),
        MAX_FILE_BYTES >> 20
    );
    fs::read(path).with_context(cannot_read)
}

pub fn read_versioned<T: DeserializeOwned>(path: &Path) -> Result<T> {
    parse_versioned(&read(path)?, path)
}

pub fn parse_versioned<'a, T: Deserialize<'a>>(json: &'a [u8], path: &Path) -> Result<T> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u32,
    }

    // What this version wrote needs no second pass to find its format.
    if !json.starts_with(format!("{{\"format\":{FORMAT},").as_bytes()) {
        let Versioned { format } = serde_json::from_slice(json).with_context(|| damaged(path))?;
        ensure!(
            format <= FORMAT,
            "`{}` has format {format}, and this perfhound reads up to {FORMAT}; upgrade perfhound",
            path.display()
        );
    }
    serde_json::from_slice(json).with_context(|| damaged(path))
}

pub fn damaged(path: &Path) -> String {
    format!("`{}` is damaged; restore it, or move it away", path.display())
}
