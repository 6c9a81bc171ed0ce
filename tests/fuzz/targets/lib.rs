//! What the fuzz targets share.

use std::path::PathBuf;
use std::sync::LazyLock;

/// Readers take paths, so the input goes into a file.
pub fn file(name: &str, content: &[u8]) -> PathBuf {
    static FOLDER: LazyLock<tempfile::TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());
    let path = FOLDER.path().join(name);
    std::fs::write(&path, content).unwrap();
    path
}
