//! What the host is and can do.

use crate::wire::procedure;
use crate::wire::xdr::Skip;
use crate::xml::{self, Capabilities, DomainType};
use crate::{Client, Result};

/// The size of a host, or of a domain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    pub cpus: u32,
    pub memory_kib: u64,
}

impl Client {
    /// libvirt's version as (major, minor).
    pub async fn version(&self) -> Result<(u64, u64)> {
        let version: u64 = self.call(procedure::LIBRARY_VERSION, ()).await?;
        Ok((version / 1_000_000, version / 1000 % 1000))
    }

    pub async fn node_info(&self) -> Result<Size> {
        // XDR gives each of the 32 characters of the CPU model a word of its own.
        let (_model, memory_kib, cpus): (Skip<128>, _, _) =
            self.call(procedure::NODE_INFO, ()).await?;
        Ok(Size { cpus, memory_kib })
    }

    /// In bytes, without caches that the kernel could drop.
    pub async fn free_memory(&self) -> Result<u64> {
        self.call(procedure::FREE_MEMORY, ()).await
    }

    pub async fn capabilities(&self) -> Result<Capabilities> {
        xml::parse(&self.call::<String>(procedure::CAPABILITIES, ()).await?)
    }

    /// Succeeds if the host can run domains of this type in its own architecture; the error says why not.
    pub async fn check_domain_type(&self, kind: DomainType) -> Result<()> {
        const DEFAULT: Option<&str> = None;
        self.call(procedure::DOMAIN_CAPABILITIES, (DEFAULT, DEFAULT, DEFAULT, Some(kind.name()), 0))
            .await
    }
}
