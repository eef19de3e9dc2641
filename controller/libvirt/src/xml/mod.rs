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

use std::num::NonZeroUsize;

use crate::{Error, Result};

/// To gather a list, the reader holds back the tags and texts that follow its first item.
const MOST_HELD_BACK: Option<NonZeroUsize> = NonZeroUsize::new(1 << 16);

pub(crate) fn parse<T: serde::de::DeserializeOwned>(xml: &str) -> Result<T> {
    let mut reader = quick_xml::de::Deserializer::from_str(xml);
    T::deserialize(reader.event_buffer_size(MOST_HELD_BACK))
        .map_err(|error| Error::Malformed(error.to_string()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_of_elements_is_refused() {
        let domain = |devices: usize| {
            let devices = "<disk/>".repeat(devices);
            parse::<DomainDescription>(&format!(
                "<domain><name>vm</name><sysinfo/><os/><devices>{devices}</devices></domain>"
            ))
        };
        assert!(domain(10_000).is_ok());
        assert!(domain(40_000).is_err());
    }

    #[test]
    fn a_pool_s_type_is_one_short_word() {
        let pool = |kind: &str| parse::<PoolDescription>(&format!("<pool type='{kind}'/>"));
        assert_eq!(pool("iscsi-direct").unwrap().kind, "iscsi-direct");
        assert!(pool(&"x".repeat(100)).is_err());
    }
}
