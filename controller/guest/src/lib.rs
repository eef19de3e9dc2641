//! What a caplv guest reads at boot. Pure functions of its bootstrap data, identity and network.

mod network;
mod nocloud;

use caplv_crds::MacAddress;
use caplv_crds::machine::{BootstrapFormat, Nic, Vrf};

pub struct Guest<'a> {
    pub hostname: &'a str,
    /// A change of this would make cloud-init provision the guest again.
    pub instance_id: &'a str,
    pub provider_id: &'a str,
    /// `net0` first.
    pub interfaces: &'a [Interface<'a>],
    pub vrfs: &'a [Vrf],
}

/// The guest finds each NIC by its MAC, since device names differ between distributions.
pub struct Interface<'a> {
    pub mac: MacAddress,
    pub nic: &'a Nic,
}

/// Has no `Debug`: bootstrap data holds join credentials.
pub enum BootData {
    /// A disk image for cloud-init or Talos.
    NoCloud(Vec<u8>),
}

/// No message quotes the bootstrap data.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it is an Ignition config, and only NoCloud guests are supported")]
    Ignition,
    #[error("the seed disk could not be built: {0}")]
    Seed(#[from] std::io::Error),
}

pub fn boot_data(
    guest: &Guest<'_>,
    format: Option<BootstrapFormat>,
    data: &[u8],
) -> Result<BootData, Error> {
    match format {
        Some(BootstrapFormat::Ignition) => Err(Error::Ignition),
        Some(BootstrapFormat::CloudInit) | None => {
            Ok(BootData::NoCloud(nocloud::seed(guest, data)?))
        }
    }
}
