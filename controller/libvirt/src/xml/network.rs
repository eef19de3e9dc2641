use std::net::{IpAddr, Ipv4Addr};

use ipnet::Ipv4Net;
use serde::Deserialize;

use super::Mark;
use super::description::Metadata;
use super::element::element;
use crate::Network;

/// libvirt's firewall lets nothing into a NAT network but answers, even from its other networks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NatNetwork {
    pub network: Network,
    /// Names the cluster.
    pub mark: Mark,
    pub gateway: Ipv4Addr,
    pub prefix: u8,
    pub dhcp: (Ipv4Addr, Ipv4Addr),
}

impl NatNetwork {
    pub(crate) fn to_xml(&self) -> String {
        let range = element("range").attribute("start", self.dhcp.0).attribute("end", self.dhcp.1);
        let ip = element("ip").attribute("address", self.gateway).attribute("prefix", self.prefix);
        element("network")
            .child(element("name").text(&self.network.name))
            .child(element("uuid").text(self.network.uuid))
            .child(element("metadata").child(self.mark.qualified()))
            .child(element("forward").attribute("mode", "nat"))
            .child(ip.child(element("dhcp").child(range)))
            .to_string()
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct NetworkDescription {
    /// How many NICs of running domains are attached.
    #[serde(rename = "@connections")]
    pub connections: u64,
    metadata: Metadata,
    ip: Vec<Ip>,
}

#[derive(Clone, Debug, Deserialize)]
struct Ip {
    #[serde(rename = "@address")]
    address: IpAddr,
    #[serde(rename = "@prefix")]
    prefix: Option<u8>,
    #[serde(rename = "@netmask")]
    netmask: Option<Ipv4Addr>,
}

impl NetworkDescription {
    pub fn mark(&self) -> Option<&Mark> {
        self.metadata.mark()
    }

    /// Its IPv4 subnets. One with neither prefix nor mask is taken at its widest, as a class A.
    pub fn subnets(&self) -> impl Iterator<Item = Ipv4Net> {
        self.ip.iter().filter_map(|ip| {
            let IpAddr::V4(address) = ip.address else { return None };
            let subnet = match ip.netmask {
                Some(netmask) => Ipv4Net::with_netmask(address, netmask),
                None => Ipv4Net::new(address, ip.prefix.unwrap_or(8)),
            };
            subnet.ok().map(|subnet| subnet.trunc())
        })
    }
}
