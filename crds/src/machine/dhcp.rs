//! The addresses that a machine's NICs were given by DHCP.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DhcpAddress {
    /// The IP address.
    pub address: String,
    /// The NIC that has it.
    pub mac_address: String,
    /// Lease if the host gave it out. Neighbour if the host has only seen the guest use it; such
    /// an address is put in no certificate.
    pub source: AddressSource,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum AddressSource {
    Lease,
    Neighbour,
}
