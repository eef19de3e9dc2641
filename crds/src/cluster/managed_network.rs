//! A private network that the controller makes for a cluster.

use std::net::Ipv4Addr;

use ipnet::Ipv4Net;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::LibvirtCluster;
use crate::finding::{At, Cause, Severity};
use crate::value::name;
use crate::wording::{Quoted, suggest};

/// libvirt refuses a DHCP range of more than 65,535 addresses; a /29 leaves three for it.
const PREFIXES: std::ops::RangeInclusive<u8> = 16..=29;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
pub struct ManagedNetworkSpec {
    /// The libvirt network's name, which machines give with type network.
    pub name: String,
    /// A private IPv4 subnet, such as 10.42.0.0/24. Its first address is the gateway, and DHCP
    /// hands out its upper half.
    pub subnet: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ManagedNetwork {
    pub name: String,
    pub subnet: Ipv4Net,
}

impl ManagedNetwork {
    pub fn gateway(&self) -> Ipv4Addr {
        Ipv4Addr::from_bits(self.subnet.network().to_bits() + 1)
    }

    /// The first and last address. The lower half stays free for static addresses.
    pub fn dhcp_range(&self) -> (Ipv4Addr, Ipv4Addr) {
        let (first, last) = (self.subnet.network().to_bits(), self.subnet.broadcast().to_bits());
        (Ipv4Addr::from_bits(first.midpoint(last) + 1), Ipv4Addr::from_bits(last - 1))
    }

    /// Checks a machine's static address on this network. It passes over all but IPv4.
    pub(crate) fn check_address(&self, text: &str, at: At<'_>) -> Option<()> {
        let (address, subnet) = (text.parse::<Ipv4Net>().ok()?.addr(), self.subnet);
        let fix = format!("choose one above {} and below {}", self.gateway(), self.dhcp_range().0);
        let refuse = |message| at.report(Severity::Error, Cause::OtherObject, message);
        if !subnet.contains(&address) {
            refuse(format!("{address} is outside the managed network {subnet}; {fix}"));
        } else if address == self.gateway() {
            refuse(format!("{address} is the host's own address in the managed network; {fix}"));
        } else if address >= self.dhcp_range().0 {
            at.warn(format!("DHCP may give {address} to another machine; {fix}"));
        }
        Some(())
    }
}

impl ManagedNetworkSpec {
    pub(super) fn parse(&self, at: At<'_>) -> Option<ManagedNetwork> {
        let name = at.field("name").check(name::plain(&self.name, "a libvirt network", 200));
        let subnet = at.field("subnet").check(parse_subnet(&self.subnet));
        Some(ManagedNetwork { name: name?, subnet: subnet? })
    }
}

fn parse_subnet(text: &str) -> Result<Ipv4Net, String> {
    let quoted = Quoted(text);
    match text.parse::<Ipv4Net>() {
        Ok(net) if !PREFIXES.contains(&net.prefix_len()) => {
            Err(format!("{quoted} is too large or too small; write a prefix from /16 to /29"))
        }
        Ok(net) if net != net.trunc() => Err(format!(
            "{quoted} is an address, not a subnet{}",
            suggest(Some(net.trunc().to_string()))
        )),
        Ok(net) if net.addr().is_private() => Ok(net),
        Ok(_) => Err(format!(
            "{quoted} is not private, so it would hide those addresses from the host; choose one \
             within 10.0.0.0/8, 172.16.0.0/12 or 192.168.0.0/16"
        )),
        Err(_) => {
            Err(format!("{quoted} is not an IPv4 subnet; write one such as \"10.42.0.0/24\""))
        }
    }
}

impl LibvirtCluster {
    /// Its managed network, if that is valid and has this name.
    pub fn managed_network(&self, name: &str) -> Option<ManagedNetwork> {
        let spec = self.spec.managed_network.as_ref().filter(|network| network.name == name)?;
        Some(ManagedNetwork { name: name.into(), subnet: parse_subnet(&spec.subnet).ok()? })
    }
}
