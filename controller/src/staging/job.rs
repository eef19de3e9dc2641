//! One file for one host: see what is there, fetch, upload, and try again while that can help.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use caplv_crds::value::Sha256;
use caplv_images::{Credentials, Download, Error as ImageError, Kind, Request};
use caplv_libvirt::{Client, Code, ResultExt, Volume};
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::{sleep, sleep_until};
use tokio_util::sync::CancellationToken;

use super::markers::{self, Record, Standing};
use super::rival::Rival;
use super::transfer::{self, Transfer};
use super::{Destination, Error, Place, Staged, State, Wanted, folder};
use crate::context::Context;
use crate::host::{Connection, Facts, Link};
use crate::pacing::Backoff;
use crate::watch::Topic;

/// Each report costs a status write for every waiting machine.
const REPORT_EVERY: Duration = Duration::from_secs(3);

struct Worker {
    context: Arc<Context>,
    wanted: Wanted,
    stop: CancellationToken,
    /// Kept from one attempt to the next, so that a failed upload costs no second download.
    download: Mutex<Option<Arc<Download>>>,
    sent: AtomicU64,
    rival: Mutex<Option<Rival>>,
}

pub async fn run(
    context: Arc<Context>,
    wanted: Wanted,
    report: watch::Sender<State>,
    stop: CancellationToken,
) {
    let (download, sent, rival) = Default::default();
    let worker = Worker { context, wanted, stop, download, sent, rival };
    let publish = |state| {
        report.send_replace(state);
        worker.context.topics.announce(&Topic::Staging(worker.wanted.host.clone()));
    };
    let mut backoff = Backoff::default();
    loop {
        worker.sent.store(0, Ordering::Relaxed);
        let reports = async {
            loop {
                sleep(REPORT_EVERY).await;
                publish(State::Working(worker.progress()));
            }
        };
        let outcome = tokio::select! {
            outcome = worker.attempt() => outcome,
            never = reports => never,
        };
        match outcome {
            _ if worker.stop.is_cancelled() => return,
            Err(error) if error.may_pass() => {
                tracing::warn!(%error, "staging failed");
                publish(State::Retrying(error));
            }
            outcome => return publish(State::Ended(outcome)),
        }
        if worker.stop.run_until_cancelled(sleep_until(backoff.fail())).await.is_none() {
            return;
        }
    }
}

impl Error {
    fn may_pass(&self) -> bool {
        match self {
            Self::Image(error) => matches!(error, ImageError::Unavailable(_)),
            Self::Host(_) | Self::Interrupted(_) | Self::TakenOver | Self::PoolFull { .. } => true,
            Self::Conflict { .. } => false,
        }
    }
}

/// Ends `work` early once no machine waits any more.
pub(super) async fn unless_stopped<T, E: Into<Error>>(
    stop: &CancellationToken,
    work: impl Future<Output = Result<T, E>>,
) -> Result<T, Error> {
    let outcome = stop.run_until_cancelled(work).await;
    outcome.ok_or_else(|| Error::Interrupted("no machine needs it".into()))?.map_err(Into::into)
}

impl Worker {
    fn progress(&self) -> String {
        let Some(now) = self.download.lock().as_ref().map(|download| download.progress()) else {
            return "looking at the host".into();
        };
        let (received, sent) = (now.received, self.sent.load(Ordering::Relaxed));
        match (now.outcome, now.announced) {
            (Some(_), _) => format!("uploaded {sent} of {} bytes", now.size),
            (None, Some(total)) => {
                format!("downloaded {received} of {total} bytes, uploaded {sent}")
            }
            (None, None) => {
                format!("downloaded {received} bytes of an unknown total, uploaded {sent}")
            }
        }
    }

    async fn attempt(&self) -> Result<Staged, Error> {
        let Some(Connection::Up { link, facts: Ok(facts) }) =
            self.context.connections.get(&self.wanted.host)
        else {
            return Err(Error::Interrupted("the host is not ready".into()));
        };
        let libvirt = &link.libvirt;
        let destination = self.destination(libvirt, &facts).await?;
        let _lock = self.context.staging.file_lock(&destination.lock_name).lock_owned().await;
        let outcome = self.stage(&link, &destination).await;
        if outcome.is_err()
            && let Err(error) =
                folder::remove_if_empty(libvirt, &destination.pool, &destination.folder).await
        {
            tracing::warn!(%error, "failed to remove a boot file's empty folder");
        }
        outcome
    }

    async fn stage(&self, link: &Link, to: &Destination<'_>) -> Result<Staged, Error> {
        let (libvirt, Destination { pool, folder, name, .. }) = (&link.libvirt, to);
        let mut record = Record::of(name, &libvirt.volumes(pool).await?);
        if record.standing() == Standing::Missing {
            // A file that was copied in by hand shows only now.
            libvirt.refresh_pool(pool).await?;
            record = Record::of(name, &libvirt.volumes(pool).await?);
        }
        let digest = match record.standing() {
            Standing::HandStaged => None,
            Standing::Whole(present) => self.verify(libvirt, to, &record, present).await?,
            Standing::Missing => Some(self.upload(link, to, record).await?),
        };
        Ok(Staged { volume: pool.volume(*name), path: format!("{folder}/{name}"), digest })
    }

    /// Fails unless `present` is the wanted digest. `None` if someone has replaced the file.
    async fn verify(
        &self,
        libvirt: &Client,
        Destination { pool, name, .. }: &Destination<'_>,
        record: &Record,
        present: Sha256,
    ) -> Result<Option<Sha256>, Error> {
        let size = libvirt.describe_volume(&pool.volume(*name)).await?.physical;
        if !record.describes(size) {
            return Ok(None);
        }
        let marker = markers::whole(name, present, size, &self.wanted.source.location);
        let unpinned = self.wanted.source.sha256.is_none();
        if unpinned && record.has(&marker) {
            return Ok(Some(present));
        }
        let wanted = self.digest().await?;
        if wanted != present {
            return Err(Error::Conflict { present, wanted });
        }
        if unpinned {
            transfer::create_empty(libvirt, pool, &marker).await?;
        }
        Ok(Some(present))
    }

    async fn upload(
        &self,
        link: &Link,
        Destination { pool, folder, name, .. }: &Destination<'_>,
        record: Record,
    ) -> Result<Sha256, Error> {
        if !record.pending.is_empty() {
            self.give_way(&link.libvirt, &pool.volume(*name)).await?;
        }
        let (download, sent, stop) = (&*self.download().await?, &self.sent, &self.stop);
        let transfer = Transfer { link, pool, folder, name, download, sent, stop };
        let from = &self.wanted.source.location;
        let outcome = transfer.run(record, from, &self.context.staging.uploads).await;
        *self.rival.lock() = matches!(outcome, Err(Error::TakenOver)).then(Rival::met_now);
        let digest = outcome?;
        tracing::info!(path = format!("{folder}/{name}"), %digest, "uploaded");
        Ok(digest)
    }

    /// Fails while the upload that took over from ours is alive.
    async fn give_way(&self, libvirt: &Client, volume: &Volume) -> Result<(), Error> {
        if self.rival.lock().is_none() {
            return Ok(());
        }
        let described = libvirt.describe_volume(volume).await.unless(&[Code::NO_VOLUME])?;
        let size = described.map_or(0, |volume| volume.physical);
        match self.rival.lock().as_mut().is_some_and(|rival| rival.is_alive(size)) {
            true => Err(Error::TakenOver),
            false => Ok(()),
        }
    }

    async fn destination(&self, libvirt: &Client, facts: &Facts) -> Result<Destination<'_>, Error> {
        Ok(match &self.wanted.place {
            Place::BaseImage { pool, name } => {
                Destination::in_pool(libvirt, facts, pool, name).await?
            }
            Place::BootFile { root, name, .. } => {
                let folder = folder::path(root, self.digest().await?);
                Destination::in_folder(&self.context.staging, libvirt, facts, folder, name).await?
            }
        })
    }

    /// The pinned digest, or else that of what the source delivers.
    async fn digest(&self) -> Result<Sha256, Error> {
        match self.wanted.source.sha256 {
            Some(digest) => Ok(digest),
            None => unless_stopped(&self.stop, self.download().await?.digest()).await,
        }
    }

    async fn download(&self) -> Result<Arc<Download>, Error> {
        if let Some(download) = self.download.lock().clone().filter(|it| !it.has_failed()) {
            return Ok(download);
        }
        let (kind, edition) = match &self.wanted.place {
            Place::BaseImage { name, .. } => (Kind::Disk, name),
            Place::BootFile { edition, .. } => (Kind::BootFile, edition),
        };
        let source = self.wanted.source.clone();
        let request = Request {
            namespace: self.wanted.host.namespace.to_string(),
            credentials: self.credentials().await?,
            edition: if source.sha256.is_some() { String::new() } else { edition.clone() },
            source,
            kind,
        };
        let download = self.context.staging.images.fetch(request).await?;
        *self.download.lock() = Some(download.clone());
        Ok(download)
    }

    async fn credentials(&self) -> Result<Credentials, ImageError> {
        let source = &self.wanted.source;
        let Some(name) = &source.secret_name else { return Ok(Credentials::Anonymous) };
        let secret = self.context.read_secret(&self.wanted.host.sibling(name)).await;
        let secret = secret
            .map_err(|error| {
                ImageError::Unavailable(format!("failed to read Secret {name}: {error}"))
            })?
            .ok_or_else(|| {
                ImageError::Credentials(format!(
                    "its Secret {name} does not exist in this namespace"
                ))
            })?;
        let data = secret.data.into_iter().flatten().map(|(key, value)| (key, value.0));
        Credentials::read(&data.collect(), &source.location)
    }
}
