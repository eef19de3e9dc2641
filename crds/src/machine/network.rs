//! A machine's NIC: what it is attached to, and how the guest addresses it.

use std::collections::HashSet;
use std::net::IpAddr;

use ipnet::IpNet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::defaults::Defaults;
use crate::finding::At;
use crate::value::{MacAddress, ip, name};
use crate::wording::{Quoted, not_one_of};

const DEFAULT_MODEL: &str = "virtio";
/// QEMU's PCI network cards, by libvirt's names.
const MODELS: &[&str] = &[
    DEFAULT_MODEL,
    "virtio-transitional",
    "virtio-non-transitional",
    "e1000",
    "e1000e",
    "igb",
    "rtl8139",
    "vmxnet3",
    "pcnet",
    "ne2k_pci",
];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct NetworkSpec {
    /// "bridge" for a Linux bridge of the host, or "network" for a libvirt network. A session-mode
    /// host has bridges only.
    #[serde(rename = "type")]
    pub type_: NetworkType,
    /// The name of the bridge or of the libvirt network.
    pub name: String,
    /// The card that QEMU emulates. Default virtio.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// The NIC's MAC address. Unset: derived from domain.uuid.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mac_address: Option<String>,
    /// Static addresses with their prefix lengths, such as 192.0.2.10/24.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64))]
    pub addresses: Vec<String>,
    /// The default gateway. Unset: no default route.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gateway: Option<String>,
    /// The guest's resolver.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub dns: DnsSpec,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct DnsSpec {
    /// IP addresses of name servers.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 16))]
    pub nameservers: Vec<String>,
    /// Domains in which short names are looked up.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32))]
    pub search_domains: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum NetworkType {
    #[default]
    Bridge,
    Network,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Nic {
    pub type_: NetworkType,
    /// The bridge or the libvirt network.
    pub name: String,
    pub model: String,
    /// `None` stands for [`crate::names::mac_address`].
    pub mac: Option<MacAddress>,
    pub addresses: Vec<IpNet>,
    pub gateway: Option<IpAddr>,
    pub nameservers: Vec<IpAddr>,
    pub search_domains: Vec<String>,
}

impl NetworkSpec {
    pub(super) fn defaults(nic: &mut Defaults<'_>) {
        nic.set("model", DEFAULT_MODEL);
    }

    pub(super) fn parse_name(&self) -> Result<String, String> {
        match self.type_ {
            NetworkType::Bridge => name::interface(&self.name, "a Linux bridge"),
            NetworkType::Network => name::plain(&self.name, "a libvirt network", 247),
        }
    }

    pub(super) fn parse(&self, at: At<'_>) -> Option<Nic> {
        let name = at.field("name").check(self.parse_name());
        let model = at.field("model").optional(&self.model, |model| {
            MODELS.iter().find(|known| **known == model).ok_or_else(|| not_one_of(model, MODELS))
        });
        let mac = at.field("macAddress").optional(&self.mac_address, str::parse);
        let addresses = self.parse_addresses(at.field("addresses"));
        let gateway = at.field("gateway").optional(&self.gateway, ip::reachable);
        // A gateway cannot be judged against addresses that are missing or wrong.
        let all_read = !addresses.is_empty() && addresses.len() == self.addresses.len();
        if let Some(gateway) = gateway.filter(|_| all_read) {
            check_gateway(gateway, &addresses, at.field("gateway"));
        }
        let nameservers = at
            .field("dns.nameservers")
            .each(&self.dns.nameservers, |text, at| at.check(ip::unicast(text)));
        let search_domains = at
            .field("dns.searchDomains")
            .each(&self.dns.search_domains, |text, at| at.check(parse_search_domain(text)));
        Some(Nic {
            type_: self.type_,
            name: name?,
            model: model.unwrap_or(&DEFAULT_MODEL).to_string(),
            mac,
            addresses,
            gateway,
            nameservers,
            search_domains,
        })
    }

    fn parse_addresses(&self, at: At<'_>) -> Vec<IpNet> {
        if self.addresses.is_empty() {
            at.error(
                "is empty, so the guest could reach nothing; add one such as \"192.0.2.10/24\"",
            );
        }
        let mut seen = HashSet::new();
        at.each(&self.addresses, |text, at| {
            let net = at.check(ip::interface(text))?;
            if !seen.insert(net.addr()) {
                at.error(format!("{} is listed twice; remove one", net.addr()));
            }
            Some(net)
        })
    }
}

fn check_gateway(gateway: IpAddr, addresses: &[IpNet], at: At<'_>) {
    let family = ip::family(gateway);
    let link_local = matches!(gateway, IpAddr::V6(v6) if v6.is_unicast_link_local());
    let mut subnets = addresses.iter().filter(|net| net.contains(&gateway)).peekable();
    if !addresses.iter().any(|net| ip::family(net.addr()) == family) {
        at.error(format!(
            "{gateway} is {family}, but the NIC has no {family} address; add one, or change the \
             gateway"
        ));
    } else if addresses.iter().any(|net| net.addr() == gateway) {
        at.error(format!("{gateway} is the machine's own address; write the router's"));
    } else if subnets.peek().is_none() && !link_local {
        at.warn(format!(
            "{gateway} is outside the NIC's subnets; the guest will look for it on the link anyway"
        ));
    } else if gateway.is_ipv4()
        && let Some(what) = subnets.find_map(|net| ip::reserved_in(net, gateway))
    {
        at.error(format!("{gateway} is {what}; write the router's address"));
    }
}

fn parse_search_domain(text: &str) -> Result<String, String> {
    if name::is_dns_name(text) {
        return Ok(text.into());
    }
    Err(format!(
        "{} is not a DNS domain; give each item one, such as \"example.com\"",
        Quoted(text)
    ))
}
