//! libvirt's XML. A *definition* is what we write; a *description* is the part we read back.

mod capabilities;
mod description;
mod devices;
mod domain;
mod element;
mod file_holder;
mod mark;
mod network;
mod storage;

pub use capabilities::{Architecture, Capabilities};
pub use description::DomainDescription;
pub use devices::{Bus, Disk, DiskRole, Interface, InterfaceSource};
pub use domain::{DomainDefinition, DomainType, Firmware, Kernel, Loader};
pub use file_holder::FileHolder;
pub use mark::{Mark, Stop};
pub use network::{NatNetwork, NetworkDescription};
pub(crate) use storage::directory_pool;
pub use storage::holds_files;
pub use storage::{Format, Image, PoolDescription, VolumeDefinition, VolumeDescription};

use crate::{Error, Result};

pub(crate) fn parse<T: serde::de::DeserializeOwned>(xml: &str) -> Result<T> {
    quick_xml::de::from_str(xml).map_err(|error| Error::Malformed(error.to_string()))
}
