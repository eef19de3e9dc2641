//! Names that must come out the same in every process and every release.

use sha2::{Digest, Sha256};
use uuid::Uuid;

/// A UUID that stands for these parts, none of which holds a slash.
pub fn derived_uuid(parts: &[&str]) -> Uuid {
    let hash: [u8; 32] = Sha256::digest(parts.join("/")).into();
    Uuid::new_v8(hash.first_chunk().copied().unwrap_or_default())
}
