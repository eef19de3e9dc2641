//! Where things are.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

/// Where a lab mounts its own state.
const STATE: &str = "/run/lab";

/// A path in the checkout.
pub fn checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(path)
}

/// One of the lab's own scripts or manifests.
pub fn source(path: &str) -> PathBuf {
    checkout("tests/lab").join(path)
}

/// A path in the running lab's state, which goes when the lab ends.
pub fn state(path: &str) -> PathBuf {
    Path::new(STATE).join(path)
}

/// A path in the cache, starting with a recipe's name. Only valid inside a lab.
pub fn cached(path: &str) -> PathBuf {
    state("cache").join(path)
}

/// Keeps code that changes networks or starts servers from running on the machine itself.
pub fn require_lab() -> Result<()> {
    ensure!(state("cache").exists(), "this needs a lab around it: run it with `cargo lab test`");
    Ok(())
}
