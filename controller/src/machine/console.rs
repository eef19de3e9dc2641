//! A guest's serial console, which virtlogd writes and rotates in libvirt's own log directory.
//!
//! It is in no storage pool: the guest chooses its bytes, which a pool would probe, and SELinux
//! does not let virtlogd write among disk images.

use caplv_libvirt::xml::FileHolder;
use caplv_libvirt::{Client, Code, ResultExt};
use futures::future::try_join_all;
use uuid::Uuid;

use super::footprint::Footprint;
use crate::host::{Error, Link};
use crate::identity::derived_uuid;

/// As many files as virtlogd keeps by default.
const FILES_READ: usize = 4;
/// Far above any host's `max_backups`.
const MOST_FILES: usize = 1000;

const READER: &str = "reader";
const REMOVER: &str = "remover";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConsoleLog {
    stem: String,
}

impl ConsoleLog {
    pub fn of(footprint: &Footprint) -> Self {
        Self { stem: footprint.stem.clone() }
    }

    /// The file being written if `age` is 0, and otherwise a rotated one.
    pub fn file(&self, directory: &str, age: usize) -> String {
        let rotation = age.checked_sub(1).map(|index| format!(".{index}")).unwrap_or_default();
        format!("{directory}/{}-console.log{rotation}", self.stem)
    }

    fn holder_uuid(&self, role: &str) -> Uuid {
        derived_uuid(&[&self.stem, role])
    }

    fn holder(&self, role: &str, readable: Vec<String>, doomed: Option<String>) -> FileHolder {
        FileHolder {
            name: format!("{}-log-{role}", self.stem),
            uuid: self.holder_uuid(role),
            readable,
            doomed,
        }
    }

    /// The last `bytes` of each file, the oldest first. `None` if the VM has never started.
    pub async fn read(&self, link: &Link, bytes: u32) -> Result<Option<Vec<u8>>, Error> {
        let (libvirt, directory) = (&link.libvirt, &link.log_directory().await?);
        let files = (0..FILES_READ).rev().map(|age| self.file(directory, age));
        let holder = self.holder(READER, files.collect(), None);
        libvirt.define_file_holder(&holder).await?;
        let tails = try_join_all(
            holder.readable.iter().map(|file| libvirt.file_tail(holder.uuid, file, bytes)),
        )
        .await;
        release(libvirt, holder.uuid).await?;
        let parts: Vec<_> = tails?.into_iter().flatten().collect();
        Ok((!parts.is_empty()).then(|| parts.concat()))
    }

    /// Also removes the holders that an interrupted reader or remover left.
    pub async fn remove(&self, link: &Link) -> Result<(), Error> {
        let (libvirt, directory) = (&link.libvirt, &link.log_directory().await?);
        tokio::try_join!(
            self.remove_files(libvirt, directory),
            release(libvirt, self.holder_uuid(READER))
        )?;
        Ok(())
    }

    /// The oldest goes first, so that an interruption leaves no gap to hide a file behind.
    async fn remove_files(&self, libvirt: &Client, directory: &str) -> caplv_libvirt::Result<()> {
        let uuid = self.holder_uuid(REMOVER);
        let doom = async |age: usize| {
            let older = vec![self.file(directory, age + 1)];
            libvirt
                .define_file_holder(&self.holder(REMOVER, older, Some(self.file(directory, age))))
                .await
        };
        let mut oldest = 0;
        doom(oldest).await?;
        while oldest < MOST_FILES
            && libvirt.file_length(uuid, &self.file(directory, oldest + 1)).await?.is_some()
        {
            oldest += 1;
            doom(oldest).await?;
        }
        release(libvirt, uuid).await?;
        for age in (0..oldest).rev() {
            doom(age).await?;
            release(libvirt, uuid).await?;
        }
        Ok(())
    }
}

async fn release(libvirt: &Client, holder: Uuid) -> caplv_libvirt::Result<()> {
    libvirt.undefine_domain(holder).await.unless(&[Code::NO_DOMAIN]).map(drop)
}
