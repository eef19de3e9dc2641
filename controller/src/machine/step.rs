//! Everything that a machine can change on a host. Plans choose steps; this only carries them out.
//! Each step can be repeated, or is undone by the next plan, so the process may die between any two.

use std::fmt;

use bytes::Bytes;
use caplv_libvirt::xml::{DomainDefinition, Format, Mark, NatNetwork, VolumeDefinition};
use caplv_libvirt::{Code, Network, Pool, ResultExt, Volume};
use futures::future::join_all;
use uuid::Uuid;

use super::console::ConsoleLog;
use crate::host::{self, Link, tmpfs};

#[derive(Clone, PartialEq)]
pub enum Step {
    MountTmpfs {
        name: String,
        size: String,
    },
    UnmountTmpfs {
        name: String,
    },
    DefinePool {
        pool: Pool,
        tmpfs: String,
    },
    StartPool(Pool),
    RefreshPool(Pool),
    RemovePool(Pool),
    CreateVolume(Pool, VolumeDefinition),
    CloneVolume(Pool, VolumeDefinition, Volume),
    /// Creates a small volume with this content, which may be secret.
    WriteVolume {
        pool: Pool,
        name: String,
        content: Bytes,
    },
    DeleteVolume(Volume),
    /// Writes over a volume that is at least as long, and so needs no more space.
    OverwriteVolume(Volume, Bytes),
    RemoveConsoleLog(ConsoleLog),
    DefineNetwork(NatNetwork),
    StartNetwork(Network),
    RemoveNetwork(Network),
    Define(Box<DomainDefinition>),
    Start(Uuid),
    StartFirstBoot(Box<DomainDefinition>),
    AskToShutDown(Uuid),
    Destroy(Uuid),
    Undefine(Uuid),
    SetMark(Uuid, Mark),
    SetAutostart(Uuid, bool),
}

/// Stages run in order, and the steps of a stage at once.
#[derive(Debug, Default, PartialEq)]
pub struct Plan(pub Vec<Vec<Step>>);

#[derive(Debug, thiserror::Error)]
#[error("failed to {step}: {cause}")]
pub struct StepFailed {
    pub step: Step,
    pub cause: host::Error,
}

impl Plan {
    pub fn then(mut self, stage: impl IntoIterator<Item = Step>) -> Self {
        self.0.extend(Some(Vec::from_iter(stage)).filter(|stage| !stage.is_empty()));
        self
    }

    pub async fn apply(self, link: &Link) -> Result<(), Box<StepFailed>> {
        for stage in self.0 {
            // A failure waits for its siblings, so that no step outlives the pass that planned it.
            let steps = stage.into_iter().map(|step| step.run(link));
            join_all(steps).await.into_iter().collect::<Result<(), _>>()?;
        }
        Ok(())
    }
}

impl Step {
    /// The volume that this step makes.
    pub fn volume(&self) -> Option<Volume> {
        match self {
            Self::CreateVolume(pool, volume) | Self::CloneVolume(pool, volume, _) => {
                Some(pool.volume(&volume.name))
            }
            Self::WriteVolume { pool, name, .. } => Some(pool.volume(name)),
            _ => None,
        }
    }

    pub async fn run(self, link: &Link) -> Result<(), Box<StepFailed>> {
        let started = std::time::Instant::now();
        let result = self.apply(link).await;
        tracing::debug!(step = %self, ok = result.is_ok(), elapsed_us = started.elapsed().as_micros(), "step");
        result.map_err(|cause| Box::new(StepFailed { step: self, cause }))
    }

    async fn apply(&self, link: &Link) -> Result<(), host::Error> {
        const NOT_RUNNING: [Code; 2] = [Code::NO_DOMAIN, Code::OPERATION_INVALID];
        let libvirt = &link.libvirt;
        match self {
            Self::MountTmpfs { name, size } => link.mount_tmpfs(name, size).await?,
            Self::UnmountTmpfs { name } => link.unmount_tmpfs(name).await?,
            Self::DefinePool { pool, tmpfs } => {
                libvirt.define_directory_pool(pool, &tmpfs::path(tmpfs)).await?
            }
            Self::StartPool(pool) => libvirt.start_pool(pool).await?,
            Self::RefreshPool(pool) => libvirt.refresh_pool(pool).await?,
            Self::RemovePool(pool) => {
                libvirt.stop_pool(pool).await.unless(&[Code::NO_POOL, Code::OPERATION_INVALID])?;
                libvirt.undefine_pool(pool).await.unless(&[Code::NO_POOL])?;
            }
            Self::CreateVolume(pool, volume) => {
                let created = libvirt.create_volume(pool, volume).await;
                if created.is_err() {
                    // A file that libvirt does not list may be in the way. The next plan must see it.
                    libvirt.refresh_pool(pool).await.ok();
                }
                created?
            }
            Self::CloneVolume(pool, volume, source) => {
                link.clone_volume(pool, volume, source).await?
            }
            Self::WriteVolume { pool, name, content } => {
                // Reserving the space makes a full pool fail here. In the upload it can crash the daemon.
                let size = content.len() as u64;
                let volume = VolumeDefinition {
                    allocation: size,
                    ..VolumeDefinition::sparse(name, Format::Raw, size)
                };
                libvirt.create_volume(pool, &volume).await?;
                upload(link, &pool.volume(name), content).await?;
            }
            Self::OverwriteVolume(volume, content) => upload(link, volume, content).await?,
            Self::RemoveConsoleLog(log) => log.remove(link).await?,
            Self::DeleteVolume(volume) => {
                _ = libvirt.delete_volume(volume).await.unless(&[Code::NO_VOLUME])?
            }
            Self::DefineNetwork(network) => libvirt.define_network(network).await?,
            Self::StartNetwork(network) => libvirt.start_network(network).await?,
            Self::RemoveNetwork(network) => {
                libvirt
                    .stop_network(network)
                    .await
                    .unless(&[Code::NO_NETWORK, Code::OPERATION_INVALID])?;
                libvirt.undefine_network(network).await.unless(&[Code::NO_NETWORK])?;
            }
            Self::Start(_) | Self::StartFirstBoot(_) if link.is_reclaimed() => {
                return Err(host::Error::Reclaimed);
            }
            Self::Define(domain) => libvirt.define_domain(domain).await?,
            Self::Start(domain) => libvirt.start_domain(*domain).await?,
            Self::StartFirstBoot(domain) => libvirt.start_first_boot(domain).await?,
            Self::AskToShutDown(domain) => {
                _ = libvirt.shut_down_domain(*domain).await.unless(&NOT_RUNNING)?
            }
            Self::Destroy(domain) => {
                _ = libvirt.destroy_domain(*domain).await.unless(&NOT_RUNNING)?
            }
            Self::Undefine(domain) => {
                _ = libvirt.undefine_domain(*domain).await.unless(&[Code::NO_DOMAIN])?
            }
            Self::SetMark(domain, mark) => libvirt.set_domain_mark(*domain, mark).await?,
            Self::SetAutostart(domain, autostart) => {
                libvirt.set_domain_autostart(*domain, *autostart).await?
            }
        }
        Ok(())
    }
}

async fn upload(link: &Link, volume: &Volume, content: &[u8]) -> caplv_libvirt::Result<()> {
    let mut upload = link.libvirt.upload(volume).await?;
    upload.write(content).await?;
    upload.finish().await
}

impl fmt::Display for Step {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::MountTmpfs { .. } => write!(out, "mount the tmpfs with `sudo caplv-host`"),
            Self::UnmountTmpfs { .. } => write!(out, "unmount the tmpfs with `sudo caplv-host`"),
            Self::DefinePool { pool, .. } => write!(out, "define pool {}", pool.name),
            Self::StartPool(pool) => write!(out, "start pool {}", pool.name),
            Self::RefreshPool(pool) => write!(out, "refresh pool {}", pool.name),
            Self::RemovePool(pool) => write!(out, "remove pool {}", pool.name),
            Self::CreateVolume(pool, volume) => {
                write!(out, "create volume {}/{}", pool.name, volume.name)
            }
            Self::CloneVolume(pool, volume, _) => {
                write!(out, "clone volume {}/{}", pool.name, volume.name)
            }
            Self::WriteVolume { pool, name, .. } => {
                write!(out, "write volume {}/{name}", pool.name)
            }
            Self::DeleteVolume(volume) => {
                write!(out, "delete volume {}/{}", volume.pool, volume.name)
            }
            Self::DefineNetwork(nat) => write!(out, "define network {}", nat.network.name),
            Self::StartNetwork(network) => write!(out, "start network {}", network.name),
            Self::RemoveNetwork(network) => write!(out, "remove network {}", network.name),
            Self::OverwriteVolume(volume, _) => {
                write!(out, "overwrite volume {}/{}", volume.pool, volume.name)
            }
            Self::RemoveConsoleLog(_) => write!(out, "remove the console log"),
            Self::Define(_) => write!(out, "define the domain"),
            Self::Start(_) | Self::StartFirstBoot(_) => write!(out, "start the domain"),
            Self::AskToShutDown(_) => write!(out, "ask the guest to shut down"),
            Self::Destroy(_) => write!(out, "stop the domain"),
            Self::Undefine(_) => write!(out, "undefine the domain"),
            Self::SetMark(..) => write!(out, "update the domain's mark"),
            Self::SetAutostart(_, autostart) => write!(out, "set autostart to {autostart}"),
        }
    }
}

/// Not derived, so that a volume's content cannot reach a log.
impl fmt::Debug for Step {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}
