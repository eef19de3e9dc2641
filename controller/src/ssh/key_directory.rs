//! The private, memory-backed directory where keys wait for `ssh` to read them.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

const MEMORY: &str = "/dev/shm";
const PREFIX: &str = "caplv-ssh-";

/// Locked while its process lives, so that the next one can tell a dead process's and remove it.
pub struct KeyDirectory {
    path: PathBuf,
    _lock: File,
}

impl KeyDirectory {
    pub fn create() -> io::Result<Self> {
        for entry in fs::read_dir(MEMORY)?.flatten() {
            let ours = entry.file_name().to_string_lossy().starts_with(PREFIX);
            if ours && File::open(entry.path()).is_ok_and(|directory| directory.try_lock().is_ok())
            {
                fs::remove_dir_all(entry.path()).ok();
            }
        }
        // Locked before it takes the name that others sweep.
        let unnamed = private_directory(Path::new(MEMORY))?.keep();
        let lock = File::open(&unnamed)?;
        lock.lock()?;
        let path = Path::new(MEMORY).join(format!("{PREFIX}{}", uuid::Uuid::new_v4().simple()));
        fs::rename(unnamed, &path)?;
        Ok(Self { path, _lock: lock })
    }

    pub(super) fn for_connection(&self) -> io::Result<TempDir> {
        private_directory(&self.path)
    }

    /// Removes the directory now, for an exit that runs no destructors.
    pub fn erase(&self) {
        fs::remove_dir_all(&self.path).ok();
    }
}

impl Drop for KeyDirectory {
    fn drop(&mut self) {
        self.erase();
    }
}

fn private_directory(parent: &Path) -> io::Result<TempDir> {
    tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).tempdir_in(parent)
}
