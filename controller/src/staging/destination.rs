//! The pool, folder and name that a staged file has on its host.

use caplv_libvirt::{Client, Code, Pool, Result, ResultExt};

use super::markers::{Record, is_pending};
use super::{Place, Staging, Wanted, folder};
use crate::host::Facts;

pub struct Destination<'a> {
    pub pool: Pool,
    pub folder: String,
    pub name: &'a str,
    /// The same for all tasks that may write this very file.
    pub lock_name: String,
}

/// The host is told by its key, since LibvirtHosts in two namespaces may be one machine.
fn on_host(facts: &Facts, path: &str) -> String {
    format!("{:?} {path}", facts.spec.fingerprint)
}

impl<'a> Destination<'a> {
    pub async fn in_pool(
        libvirt: &Client,
        facts: &Facts,
        pool: &str,
        name: &'a str,
    ) -> Result<Self> {
        let pool = libvirt.pool_named(pool).await?;
        let description = libvirt.describe_pool(&pool).await?;
        let mut destination =
            Self::new(facts, pool, description.directory().unwrap_or_default().into(), name);
        if description.kind == "netfs" {
            // Other hosts may mount the same export, and anywhere.
            destination.lock_name = name.into();
        }
        Ok(destination)
    }

    /// Makes the folder of a boot file, if it is missing.
    pub async fn in_folder(
        staging: &Staging,
        libvirt: &Client,
        facts: &Facts,
        folder: String,
        name: &'a str,
    ) -> Result<Self> {
        let _lock = staging.file_lock(&on_host(facts, &folder)).lock_owned().await;
        Ok(Self::new(facts, folder::open(libvirt, &folder).await?, folder, name))
    }

    /// Makes no new pool. The folder of a boot file with no digest is not known without a download.
    pub async fn existing(
        libvirt: &Client,
        facts: &Facts,
        wanted: &'a Wanted,
    ) -> Result<Option<Self>> {
        match (&wanted.place, wanted.source.sha256) {
            (Place::BaseImage { pool, name }, _) => {
                Self::in_pool(libvirt, facts, pool, name).await.map(Some)
            }
            (Place::BootFile { root, name, .. }, Some(digest)) => {
                let folder = folder::path(root, digest);
                let pool = folder::reopen(libvirt, &folder).await?;
                Ok(pool.map(|pool| Self::new(facts, pool, folder, name)))
            }
            (Place::BootFile { .. }, None) => Ok(None),
        }
    }

    fn new(facts: &Facts, pool: Pool, folder: String, name: &'a str) -> Self {
        Self { lock_name: on_host(facts, &format!("{folder}/{name}")), pool, folder, name }
    }

    pub async fn remove_unfinished(&self, libvirt: &Client) -> Result<()> {
        let Self { pool, name, .. } = self;
        if !is_pending(name, &libvirt.volumes(pool).await?) {
            return Ok(());
        }
        libvirt.refresh_pool(pool).await?;
        let record = Record::of(name, &libvirt.volumes(pool).await?);
        if record.pending.is_empty() {
            return Ok(());
        }
        let whole = record.whole.into_iter().map(|(marker, _)| marker);
        for volume in whole.chain([pool.volume(*name)]).chain(record.pending) {
            libvirt.delete_volume(&volume).await.unless(&[Code::NO_VOLUME])?;
        }
        Ok(())
    }
}
