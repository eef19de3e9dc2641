//! Puts base images and boot files on hosts, in tasks of their own.
//!
//! The machines that wait for one file on one host share a [`Job`], which stops when the last of
//! them lets go. What a host has is recorded there ([`markers`]), so no job needs to be remembered.

mod destination;
mod file_system;
mod folder;
mod job;
mod markers;
mod rival;
mod transfer;
mod turns;

use std::sync::{Arc, Weak};

use caplv_crds::cluster::Source;
use caplv_crds::value::Sha256;
use caplv_images::Images;
use caplv_libvirt::{Client, Volume};
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::sync::{CancellationToken, DropGuard};
use tracing::Instrument;
use weak_table::WeakValueHashMap;

use self::destination::Destination;
pub use self::markers::is_pending;
use self::turns::Turns;
use crate::context::{Context, Options};
use crate::host;
use crate::watch::Key;

/// One file, and where it belongs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Wanted {
    pub host: Key,
    pub source: Source,
    pub place: Place,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    BaseImage {
        pool: String,
        name: String,
    },
    /// `<root>/<digest>/<name>`. A source with no digest is fetched once for each `edition`.
    BootFile {
        root: String,
        name: &'static str,
        edition: String,
    },
}

#[derive(Clone, Debug)]
pub struct Staged {
    pub volume: Volume,
    pub path: String,
    /// `None` for a volume that someone else put there.
    pub digest: Option<Sha256>,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Image(#[from] caplv_images::Error),
    #[error("the host failed to store it: {0}")]
    Host(#[from] host::Error),
    #[error("{0}")]
    Interrupted(String),
    #[error("another controller is uploading it too")]
    TakenOver,
    #[error(
        "storage pool {pool} has {available} bytes free, and it needs {needed}; make room there"
    )]
    PoolFull { pool: String, available: u64, needed: u64 },
    #[error(
        "its SHA-256 is {wanted}, but the host's volume of that name holds {present}, and disks \
         may rest on that; give the new image a new volumeName"
    )]
    Conflict { present: Sha256, wanted: Sha256 },
}

impl From<caplv_libvirt::Error> for Error {
    fn from(error: caplv_libvirt::Error) -> Self {
        Self::Host(error.into())
    }
}

#[derive(Clone, Debug)]
pub enum State {
    Working(String),
    Retrying(Error),
    Ended(Result<Staged, Error>),
}

pub struct Job {
    pub state: watch::Receiver<State>,
    _stop: DropGuard,
}

pub struct Staging {
    images: Images,
    jobs: Mutex<WeakValueHashMap<Wanted, Weak<Job>>>,
    file_locks: Mutex<WeakValueHashMap<String, Weak<tokio::sync::Mutex<()>>>>,
    uploads: Turns,
}

impl Staging {
    pub fn new(options: &Options) -> Self {
        Self {
            images: Images::new(options.image_cache_directory.clone(), options.image_cache_bytes),
            jobs: Mutex::default(),
            file_locks: Mutex::default(),
            uploads: Turns::default(),
        }
    }

    /// The job at work on this, or a new one.
    pub fn join(context: &Arc<Context>, wanted: &Wanted) -> Arc<Job> {
        let mut jobs = context.staging.jobs.lock();
        let at_work = |job: &Arc<Job>| !matches!(*job.state.borrow(), State::Ended(_));
        if let Some(job) = jobs.get(wanted).filter(at_work) {
            return job;
        }
        let (report, state) = watch::channel(State::Working("starting".into()));
        let stop = CancellationToken::new();
        let span = tracing::error_span!(parent: None, "staging", host = %wanted.host, from = %wanted.source.location);
        let work = job::run(context.clone(), wanted.clone(), report, stop.clone());
        tokio::spawn(context.stop.clone().run_until_cancelled_owned(work.instrument(span)));
        let job = Arc::new(Job { state, _stop: stop.drop_guard() });
        jobs.insert(wanted.clone(), job.clone());
        job
    }

    /// Held by the one task of this process that works on this path.
    fn file_lock(&self, path: &str) -> Arc<tokio::sync::Mutex<()>> {
        self.file_locks.lock().entry(path.into()).or_insert_with(Arc::default)
    }

    /// Removes an upload that was cut off and that no job is at, as none may ever come.
    pub async fn remove_unfinished(
        &self,
        libvirt: &Client,
        facts: &host::Facts,
        wanted: &Wanted,
    ) -> Result<(), Error> {
        let Some(destination) = Destination::existing(libvirt, facts, wanted).await? else {
            return Ok(());
        };
        let Ok(_lock) = self.file_lock(&destination.lock_name).try_lock_owned() else {
            return Ok(());
        };
        destination.remove_unfinished(libvirt).await?;
        Ok(folder::remove_if_empty(libvirt, &destination.pool, &destination.folder).await?)
    }
}
