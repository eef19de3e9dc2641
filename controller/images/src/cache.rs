//! Files by their digests, on disk. All of this blocks.
//!
//! `blobs/<digest>` appears only by renaming a flushed draft, so a kill leaves no half of one. A
//! file in use is locked, which keeps it from eviction and tells a live draft from a dead one.
//! A blob is found only through a receipt, which names the namespace that fetched it.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use caplv_crds::value::Sha256;
use parking_lot::Mutex;
use tempfile::NamedTempFile;

use crate::{Error, Result};

const DRAFT: &str = "draft-";
/// How much a draft grows between two looks at the whole cache.
const STRIDE: u64 = 16 << 20;

#[derive(Clone)]
pub struct Cache {
    blobs: PathBuf,
    receipts: PathBuf,
    limit: u64,
    /// Held while files come and go.
    tidying: Arc<Mutex<()>>,
}

pub struct Draft {
    cache: Cache,
    file: NamedTempFile,
    used: u64,
    reserved: u64,
}

impl Cache {
    pub fn new(directory: PathBuf, limit: u64) -> Self {
        let [blobs, receipts] = ["blobs", "receipts"].map(|name| directory.join(name));
        Self { blobs, receipts, limit, tidying: Arc::default() }
    }

    /// The blob that this receipt was written for, if it is still there.
    pub fn open(&self, receipt: Sha256) -> Option<(File, Sha256)> {
        let _tidying = self.tidying.lock();
        let receipt = self.receipts.join(receipt.to_string());
        let digest = fs::read_link(&receipt).ok()?.file_name()?.to_str()?.parse().ok()?;
        let file = File::open(receipt).ok()?;
        file.lock_shared().and_then(|()| file.set_modified(SystemTime::now())).ok()?;
        Some((file, digest))
    }

    pub fn draft(&self) -> Result<Draft> {
        let _tidying = self.tidying.lock();
        for directory in [&self.blobs, &self.receipts] {
            DirBuilder::new().recursive(true).mode(0o700).create(directory)?;
        }
        let file = NamedTempFile::with_prefix_in(DRAFT, &self.blobs)?;
        file.as_file().lock_shared()?;
        Ok(Draft { cache: self.clone(), file, used: 0, reserved: 0 })
    }

    /// Removes dead drafts, and the blobs that were used longest ago until `draft` can
    /// grow to `wanted` bytes.
    fn make_room(&self, draft: &Path, wanted: u64) -> io::Result<bool> {
        let _tidying = self.tidying.lock();
        let mut files = Vec::new();
        for entry in fs::read_dir(&self.blobs)?
            .flatten()
            .filter(|it| Some(&*it.file_name()) != draft.file_name())
        {
            let Ok(metadata) = entry.metadata() else { continue };
            let is_blob = !entry.file_name().to_string_lossy().starts_with(DRAFT);
            files.push((is_blob, metadata.modified()?, metadata.blocks() * 512, entry.path()));
        }
        files.sort();
        let mut total = wanted + files.iter().map(|(_, _, size, _)| size).sum::<u64>();
        let mut evicted = false;
        for (is_blob, _, size, path) in files {
            if (!is_blob || total > self.limit) && remove_unless_locked(&path) {
                (total, evicted) = (total - size, true);
            }
        }
        if evicted {
            let receipts = fs::read_dir(&self.receipts)?.flatten().map(|entry| entry.path());
            receipts.filter(|receipt| !receipt.exists()).try_for_each(fs::remove_file)?;
        }
        Ok(total <= self.limit)
    }
}

fn remove_unless_locked(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| file.try_lock().is_ok() && fs::remove_file(path).is_ok())
}

impl Draft {
    pub fn file(&self) -> &File {
        self.file.as_file()
    }

    /// Makes room for this many more bytes.
    pub fn reserve(&mut self, bytes: u64) -> Result<()> {
        let (before, limit) = (self.used, self.cache.limit);
        self.used += bytes;
        if self.used > limit {
            return Err(Error::Refused(format!(
                "it holds more than the {limit} bytes of the controller's --base-image-cache-size"
            )));
        }
        if self.used > self.reserved {
            let stride = STRIDE.min(limit / 64).max(bytes).min(limit - before);
            if !self.cache.make_room(self.file.path(), before + stride)? {
                return Err(Error::Unavailable(
                    "images in use fill the controller's --base-image-cache-size".into(),
                ));
            }
            self.reserved = before + stride;
        }
        Ok(())
    }

    pub fn keep(self, digest: Sha256, receipts: &[Sha256]) -> io::Result<()> {
        self.file().sync_data()?;
        let _tidying = self.cache.tidying.lock();
        self.file.persist(self.cache.blobs.join(digest.to_string()))?;
        for receipt in receipts.iter().map(|receipt| self.cache.receipts.join(receipt.to_string()))
        {
            if receipt.is_symlink() {
                fs::remove_file(&receipt)?;
            }
            symlink(format!("../blobs/{digest}"), receipt)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;
    use crate::sha256;

    const MIB: u64 = 1 << 20;

    fn store(cache: &Cache, name: &str) -> Result<()> {
        let mut draft = cache.draft()?;
        draft.reserve(MIB)?;
        draft.file().write_all(&[1; MIB as usize])?;
        draft.file().set_modified(SystemTime::now())?;
        Ok(draft.keep(sha256(name), &[sha256(name)])?)
    }

    #[test]
    fn the_least_recently_used_blob_goes_unless_it_is_open() {
        let directory = tempfile::tempdir().unwrap();
        let cache = Cache::new(directory.path().into(), 2 * MIB + MIB / 2);
        let open = |name| cache.open(sha256(name));
        for name in ["a", "b"] {
            store(&cache, name).unwrap();
        }
        open("a").unwrap();
        store(&cache, "c").unwrap();
        let held = ["a", "b", "c"].map(open);
        assert_eq!(held.each_ref().map(Option::is_some), [true, false, true]);
        assert_eq!(fs::read_dir(&cache.receipts).unwrap().count(), 2);
        assert!(matches!(store(&cache, "d"), Err(Error::Unavailable(_))));
        drop(held);
        store(&cache, "d").unwrap();
    }

    #[test]
    fn a_killed_process_s_draft_is_swept_and_a_live_one_is_not() {
        let directory = tempfile::tempdir().unwrap();
        let cache = Cache::new(directory.path().into(), u64::MAX);
        let live = cache.draft().unwrap();
        let dead = cache.draft().unwrap().file.into_temp_path().keep().unwrap();
        store(&cache, "a").unwrap();
        assert!(live.file.path().exists() && !dead.exists());
    }
}
