//! Streams a download into a volume while it still arrives, under a pending marker.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use caplv_crds::cluster::Location;
use caplv_crds::value::Sha256;
use caplv_images::{Download, Piece};
use caplv_libvirt::xml::{Format, VolumeDefinition};
use caplv_libvirt::{Client, Code, Pool, ResultExt, Volume};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::job::unless_stopped;
use super::markers::{self, Record, Standing};
use super::turns::{PARALLEL_UPLOADS, Turns};
use super::{Error, file_system};
use crate::host::Link;

/// A pool that fills in mid-stream can crash the daemon, and the size may not be known yet. So the
/// file goes in streams of at most this much, with a look at the free space before each.
const LARGEST_WINDOW: u64 = 1 << 30;
const FLUSH_EVERY: u64 = 64 << 20;
const KEPT_FREE: u64 = 16 << 20;
/// A refresh waits for the pool's other jobs, which may be long clones.
const REFRESH_PATIENCE: Duration = Duration::from_secs(600);

pub struct Transfer<'a> {
    pub link: &'a Link,
    pub pool: &'a Pool,
    pub folder: &'a str,
    pub name: &'a str,
    pub download: &'a Download,
    /// How far the volume is written, holes included.
    pub sent: &'a AtomicU64,
    pub stop: &'a CancellationToken,
}

pub async fn create_empty(libvirt: &Client, pool: &Pool, name: &str) -> Result<(), Error> {
    Ok(libvirt.create_volume(pool, &VolumeDefinition::sparse(name, Format::Raw, 0)).await?)
}

impl Transfer<'_> {
    /// Replaces what `record` lists. A failure leaves nothing, if the host can still be reached.
    pub async fn run(
        &self,
        record: Record,
        from: &Location,
        turns: &Turns,
    ) -> Result<Sha256, Error> {
        // Nothing is made on the host for a source that fails at its first bytes.
        unless_stopped(self.stop, self.download.read(0)).await?;
        let _turn = self.stop.run_until_cancelled(turns.take(self.download.digest())).await;
        let has_room = async {
            // An unfinished volume is about to give its space back.
            if record.pending.is_empty() {
                self.room(self.download.stored_bytes()?).await?;
            }
            Ok::<_, Error>(())
        };
        // A pool that is full already gets no marker either.
        unless_stopped(self.stop, has_room).await?;

        // Hosts that share a pool see each other's work only after a refresh, and the wait may
        // have been long enough for one of them to finish.
        self.refresh().await?;
        let now = Record::of(self.name, &self.link.libvirt.volumes(self.pool).await?);
        if now.standing() != Standing::Missing
            || !now.pending.iter().all(|pending| record.pending.contains(pending))
        {
            return Err(Error::TakenOver);
        }
        let pending = self.pool.volume(markers::pending(self.name));
        // The account flushes the pool's file system by way of this empty file.
        let marker = VolumeDefinition {
            public: true,
            ..VolumeDefinition::sparse(&pending.name, Format::Raw, 0)
        };
        self.link.libvirt.create_volume(self.pool, &marker).await?;
        if !self.take_over(now).await? {
            self.remove(&pending).await?;
            return Err(Error::TakenOver);
        }
        let volume = self.pool.volume(self.name);
        if let Err(error) = create_empty(&self.link.libvirt, self.pool, self.name).await {
            // Someone else's file has come in between, unless the answer was merely lost.
            if matches!(error, Error::Host(ref error) if !error.ends_the_connection()) {
                self.remove(&pending).await?;
            }
            return Err(error);
        }
        let outcome = unless_stopped(self.stop, self.fill(&volume, &pending)).await;
        if self.holds(&pending).await? {
            match outcome {
                Ok(digest) => {
                    let size = self.sent.load(Ordering::Relaxed);
                    let whole = markers::whole(self.name, digest, size, from);
                    create_empty(&self.link.libvirt, self.pool, &whole).await?
                }
                Err(_) => _ = self.remove(&volume).await?,
            }
        }
        if !self.remove(&pending).await? {
            return Err(Error::TakenOver);
        }
        // Its event wakes the machines, of any controller, that wait for the marker to go.
        self.link.libvirt.refresh_pool(self.pool).await.ok();
        outcome
    }

    /// Clears the way. False if the upload that was pending has ended meanwhile.
    async fn take_over(&self, record: Record) -> Result<bool, Error> {
        for pending in &record.pending {
            if !self.remove(pending).await? {
                return Ok(false);
            }
        }
        for (marker, _) in &record.whole {
            self.remove(marker).await?;
        }
        if !record.pending.is_empty() {
            self.remove(&self.pool.volume(self.name)).await?;
        }
        Ok(true)
    }

    /// False if it was gone already.
    async fn remove(&self, volume: &Volume) -> Result<bool, Error> {
        Ok(self.link.libvirt.delete_volume(volume).await.unless(&[Code::NO_VOLUME])?.is_some())
    }

    async fn holds(&self, pending: &Volume) -> Result<bool, Error> {
        Ok(self.link.libvirt.volumes(self.pool).await?.contains(pending))
    }

    /// libvirt learns a pool's free space, and a volume's format, only by a refresh.
    async fn refresh(&self) -> Result<(), Error> {
        Ok(self.link.libvirt.refresh_pool_within(self.pool, REFRESH_PATIENCE).await?)
    }

    /// How much may be written before the next look. Fails unless `needed` bytes fit.
    async fn room(&self, needed: u64) -> Result<u64, Error> {
        let (pool, unreserved) = tokio::join!(
            self.link.libvirt.describe_pool(self.pool),
            file_system::unreserved_bytes(&self.link.ssh, self.folder)
        );
        let available = pool?.available.min(unreserved?.unwrap_or(u64::MAX));
        let needed = KEPT_FREE + needed;
        if available < needed {
            return Err(Error::PoolFull { pool: self.pool.name.clone(), available, needed });
        }
        Ok((available.saturating_sub(KEPT_FREE) / PARALLEL_UPLOADS as u64).min(LARGEST_WINDOW))
    }

    /// libvirt flushes a marker but no upload, so a power cut could leave a marker that lies.
    /// Flushing all along keeps the last flush short.
    async fn fill(&self, volume: &Volume, pending: &Volume) -> Result<Sha256, Error> {
        let (written, mut unflushed) = watch::channel(());
        let flush_along = async {
            while unflushed.changed().await.is_ok() {
                file_system::flush_if_cheap(&self.link.ssh, self.folder, &pending.name).await;
            }
            Ok(())
        };
        tokio::try_join!(self.send(volume, pending, written), flush_along)?;
        file_system::flush(&self.link.ssh, self.folder, &pending.name).await?;
        Ok(self.download.digest().await?)
    }

    async fn send(
        &self,
        volume: &Volume,
        pending: &Volume,
        written: watch::Sender<()>,
    ) -> Result<(), Error> {
        let side = self.link.side_channel().await?;
        let (mut offset, mut stored, mut flushed) = (0, 0, 0);
        let mut pieces = self.download.read(0).await?;
        while !pieces.is_empty() {
            let needed = self.download.stored_bytes()?.saturating_sub(stored);
            let window_end = stored + self.room(needed).await?.max(1);
            let mut upload = side.libvirt.upload_at(volume, offset).await?;
            while !pieces.is_empty() && stored < window_end {
                for piece in pieces {
                    match piece {
                        Piece::Data(data) => {
                            upload.write(&data).await?;
                            crate::metrics::STAGED_BYTES.inc_by(data.len() as u64);
                            stored += data.len() as u64;
                            offset += data.len() as u64;
                        }
                        Piece::Hole(length) => {
                            upload.skip(length).await?;
                            offset += length;
                        }
                    }
                }
                self.sent.store(offset, Ordering::Relaxed);
                if stored - flushed >= FLUSH_EVERY {
                    flushed = stored;
                    written.send_replace(());
                }
                pieces = self.download.read(offset).await?;
            }
            upload.finish().await?;
            self.refresh().await?;
            if !self.holds(pending).await? {
                return Err(Error::TakenOver);
            }
        }
        // A stream also finishes well if its volume was deleted under it.
        match self.link.libvirt.describe_volume(volume).await?.physical {
            size if size == offset => Ok(()),
            size => {
                Err(Error::Interrupted(format!("the host stored {size} of its {offset} bytes")))
            }
        }
    }
}
