//! One download for all who ask, read while it arrives, and stopped when the last of them leaves.

mod receive;

use std::fs::File;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::PathBuf;
use std::sync::{Arc, Weak};

use bytes::Bytes;
use caplv_crds::cluster::Source;
use caplv_crds::value::Sha256;
use tokio::sync::{Mutex, Semaphore, watch};
use tokio_util::sync::{CancellationToken, DropGuard};
use weak_table::WeakValueHashMap;

use self::receive::{receive, stopped};
use crate::cache::Cache;
use crate::unpack::{CHUNK, stretches};
use crate::{Credentials, Error, Kind, Result, blocking, sha256};

const PARALLEL_DOWNLOADS: usize = 4;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Request {
    pub namespace: String,
    pub source: Source,
    pub credentials: Credentials,
    pub kind: Kind,
    /// A source with no digest is fetched once for each value of this.
    pub edition: String,
}

#[derive(Clone, Debug, Default)]
pub struct Progress {
    /// Bytes from the server, and how many it announced.
    pub received: u64,
    pub announced: Option<u64>,
    /// Bytes that can be read.
    pub size: u64,
    pub outcome: Option<Result<Sha256>>,
}

pub enum Piece {
    Data(Bytes),
    Hole(u64),
}

pub struct Images {
    cache: Cache,
    running: Mutex<WeakValueHashMap<Request, Weak<Download>>>,
    turns: Arc<Semaphore>,
}

pub struct Download {
    file: Arc<File>,
    progress: watch::Receiver<Progress>,
    _stop: Option<DropGuard>,
}

impl Request {
    /// The name of the proof that this namespace has fetched this digest, or else this source.
    fn receipt(&self, digest: Option<Sha256>) -> Sha256 {
        let what = match digest {
            Some(digest) => digest.to_string(),
            None => format!("{} {}", self.source.location.identity(), self.edition),
        };
        sha256(format!("{} {:?} {what}", self.namespace, self.kind))
    }
}

impl Images {
    /// The directory is made when it is first needed.
    pub fn new(cache_directory: PathBuf, cache_bytes: u64) -> Self {
        Self {
            cache: Cache::new(cache_directory, cache_bytes),
            running: Mutex::default(),
            turns: Arc::new(Semaphore::new(PARALLEL_DOWNLOADS)),
        }
    }

    pub async fn fetch(&self, request: Request) -> Result<Arc<Download>> {
        let mut running = self.running.lock().await;
        running.retain(|_, download| !download.has_failed());
        if let Some(download) = running.get(&request) {
            return Ok(download);
        }
        let (cache, receipt) = (self.cache.clone(), request.receipt(request.source.sha256));
        if let Some((file, digest)) = blocking(move || Ok(cache.open(receipt))).await? {
            let size = file.metadata()?.len();
            let whole = Progress { size, outcome: Some(Ok(digest)), ..Progress::default() };
            let progress = watch::channel(whole).1;
            return Ok(Arc::new(Download { file: file.into(), progress, _stop: None }));
        }
        let cache = self.cache.clone();
        let draft = blocking(move || cache.draft()).await?;
        let (stop, (report, progress)) =
            (CancellationToken::new(), watch::channel(Progress::default()));
        let file = draft.file().try_clone()?.into();
        let download =
            Arc::new(Download { file, progress, _stop: Some(stop.clone().drop_guard()) });
        let (weak, turns) = (Arc::downgrade(&download), self.turns.clone());
        running.insert(request.clone(), download.clone());
        tokio::spawn(stop.run_until_cancelled_owned(async move {
            let turn = turns.acquire().await;
            let received = receive(&request, draft, &report).await;
            // Readers need not wait for the disk, and latecomers share this until it is in the cache.
            let _shared = weak.upgrade();
            let outcome = received.as_ref().map(|(_, digest)| *digest).map_err(Error::clone);
            report.send_modify(|progress| progress.outcome = Some(outcome));
            drop(turn);
            let Ok((draft, digest)) = received else { return };
            let receipts = [request.receipt(Some(digest)), request.receipt(request.source.sha256)];
            if let Err(error) = blocking(move || Ok(draft.keep(digest, &receipts)?)).await {
                tracing::warn!(%error, "an image was not cached");
            }
        }));
        Ok(download)
    }
}

impl Download {
    pub fn progress(&self) -> Progress {
        self.progress.borrow().clone()
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.progress.borrow().outcome, Some(Err(_)))
    }

    /// What the file takes on a disk so far, which is less than its size if it has holes.
    pub fn stored_bytes(&self) -> Result<u64> {
        Ok(self.file.metadata()?.blocks() * 512)
    }

    async fn beyond(&self, offset: u64) -> Result<Progress> {
        let mut progress = self.progress.clone();
        let now = progress.wait_for(|now| now.size > offset || now.outcome.is_some()).await;
        let now = now.map_err(|_| stopped())?.clone();
        now.outcome.clone().transpose().map(|_| now)
    }

    /// Waits until the file is whole and verified.
    pub async fn digest(&self) -> Result<Sha256> {
        self.beyond(u64::MAX).await?.outcome.ok_or_else(stopped)?
    }

    /// Waits for the next chunk. It is empty only at the end of a file that was verified.
    pub async fn read(&self, offset: u64) -> Result<Vec<Piece>> {
        let length =
            self.beyond(offset).await?.size.saturating_sub(offset).min(CHUNK as u64) as usize;
        let file = self.file.clone();
        blocking(move || {
            let mut chunk = vec![0; length];
            file.read_exact_at(&mut chunk, offset)?;
            Ok(pieces(&chunk.into()))
        })
        .await
    }
}

fn pieces(chunk: &Bytes) -> Vec<Piece> {
    let hole = |from: usize, to: usize| (to > from).then(|| Piece::Hole((to - from) as u64));
    let (mut pieces, mut done) = (Vec::new(), 0);
    for stretch in stretches(chunk) {
        pieces.extend(hole(done, stretch.start));
        done = stretch.end;
        pieces.push(Piece::Data(chunk.slice(stretch)));
    }
    pieces.extend(hole(done, chunk.len()));
    pieces
}

#[cfg(test)]
mod tests;
