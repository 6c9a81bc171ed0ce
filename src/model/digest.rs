//! Short names that follow from content.

use itertools::Itertools;
use sha2::{Digest, Sha256};

/// The first `bytes` of the SHA-256 of `content`, in hex.
pub fn digest(content: impl AsRef<[u8]>, bytes: usize) -> String {
    format!("{:02x}", Sha256::digest(content).iter().take(bytes).format(""))
}
