//! What ties a machine to its VM: host, UUID, allocation, name and providerID.
//!
//! The accessors here read an invalid spec too, since deletion and the claims index need them.

use std::net::IpAddr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{AddressType, LibvirtMachine, LibvirtMachineSpec, MOST_MEMORY_MB, MOST_VCPUS};
use crate::claims::{Claim, Scope};
use crate::finding::At;
use crate::lookup::{cluster_name_of, name_of, namespace_of};
use crate::value::{ip, name};
use crate::wording::{Quoted, suggest};
use crate::{is_default, names};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
pub struct AllocationSpec {
    /// The VM's CPUs.
    pub vcpus: i64,
    /// The VM's memory, in MiB.
    #[serde(rename = "memoryMB")]
    pub memory_mb: i64,
    /// Memory for the VM's tmpfs, in MiB: the lesser of its cap and what its disk can grow to.
    #[serde(rename = "ephemeralMB", default, skip_serializing_if = "is_default")]
    pub ephemeral_mb: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Allocation {
    pub vcpus: u32,
    pub memory_mb: u64,
    pub ephemeral_mb: u64,
}

impl AllocationSpec {
    pub(super) fn parse(&self, spec: &LibvirtMachineSpec, at: At<'_>) -> Option<Allocation> {
        for (field, charged, asked) in [
            ("vcpus", self.vcpus, spec.domain.vcpus),
            ("memoryMB", self.memory_mb, spec.domain.memory_mb),
        ] {
            if asked != 0 && charged != asked {
                at.field(field).error(format!(
                    "{charged} differs from domain.{field}, which is {asked}; leave allocation to \
                     the controller"
                ));
            }
        }
        let vcpus = at.field("vcpus").in_range(self.vcpus, 1..=MOST_VCPUS);
        let memory_mb = at.field("memoryMB").in_range(self.memory_mb, 1..=MOST_MEMORY_MB);
        let ephemeral_mb = at.field("ephemeralMB").in_range(self.ephemeral_mb, 0..=1 << 32);
        Some(Allocation { vcpus: vcpus?, memory_mb: memory_mb?, ephemeral_mb: ephemeral_mb? })
    }
}

pub(super) fn parse_host(spec: &LibvirtMachineSpec, at: At<'_>) -> Option<String> {
    match &spec.host_ref {
        Some(host) => at.field("name").check(name::object(&host.name)),
        None if spec.host_selector.is_none() => at.check(Err(
            "is required; name the LibvirtHost that runs this machine, or set hostSelector".into(),
        )),
        None if spec.is_provisioned() => {
            at.check(Err("is required with providerID; name the host that has the VM".into()))
        }
        None => None,
    }
}

/// Without a UUID any providerID passes: that marks a machine made by the Go provider.
pub(super) fn check_provider_id(spec: &LibvirtMachineSpec, at: At<'_>) {
    at.optional(&spec.provider_id, |given| match spec.uuid().map(names::provider_id) {
        Some(derived) if derived != given => {
            Err(format!("{} does not match domain.uuid{}", Quoted(given), suggest(Some(derived))))
        }
        Some(_) => Ok(()),
        None => {
            at.warn(
                "is set without domain.uuid, so caplv takes this for another provider's machine \
                 and creates no VM; remove it from a new machine",
            );
            Ok(())
        }
    });
}

impl LibvirtMachineSpec {
    pub fn host_name(&self) -> Option<&str> {
        self.host_ref.as_ref().map(|host| host.name.as_str())
    }

    pub fn uuid(&self) -> Option<Uuid> {
        self.domain.uuid.as_ref()?.parse().ok()
    }

    /// Whether its VM has ever started.
    pub fn is_provisioned(&self) -> bool {
        self.provider_id.as_ref().is_some_and(|id| !id.is_empty())
    }
}

impl LibvirtMachine {
    /// The name of its domain, hostname and Node, once it is labelled with its cluster.
    pub fn domain_name(&self) -> Option<String> {
        Some(names::domain_name(namespace_of(self), cluster_name_of(self)?, name_of(self)))
    }

    /// The addresses that pools gave it: those of its status that are neither written nor DHCP's.
    pub fn pool_addresses(&self) -> Vec<IpAddr> {
        let pooled = self.spec.nics().any(|nic| !nic.addresses_from_pools.is_empty());
        let Some((all, dhcp)) = self.addresses().filter(|_| pooled) else { return Vec::new() };
        let written = self.spec.nics().flat_map(|nic| &nic.addresses);
        let written = written.filter_map(|text| Some(ip::interface(text).ok()?.addr()));
        let others: Vec<_> =
            written.chain(dhcp.iter().filter_map(|it| it.address.parse().ok())).collect();
        let all = all.iter().filter(|it| it.type_ == AddressType::InternalIP);
        all.filter_map(|it| it.address.parse().ok()).filter(|it| !others.contains(it)).collect()
    }

    /// Visits each claim, in all its scopes, with the field that makes it. `at` is the root.
    pub(crate) fn each_claim(
        &self,
        at: At<'_>,
        visit: &mut dyn FnMut(&[Claim<'_>], Option<At<'_>>),
    ) {
        let (spec, namespace, uuid) = (&self.spec, namespace_of(self), self.spec.uuid());
        if let Some(name) = self.domain_name() {
            visit(&[Claim::Name(&name)], Some(at.field("metadata.name")));
        }
        if let Some(uuid) = uuid {
            visit(&[Claim::Uuid(uuid)], Some(at.field("spec.domain.uuid")));
        }
        let cluster = cluster_name_of(self).map(|name| Scope::Cluster { namespace, name });
        let from_pools = self.pool_addresses();
        spec.each_nic(at.field("spec"), &mut |nic_index, nic, at| {
            let (kind, name) = (nic.type_, nic.name.as_str());
            let scopes = |vlan| {
                let link = |host| Scope::Link { namespace, host, kind, name, vlan };
                cluster.into_iter().chain(spec.host_name().map(link))
            };
            let holding = |ip| Vec::from_iter(scopes(nic.vlan).map(|it| Claim::Address(it, ip)));
            for (index, text) in nic.addresses.iter().enumerate() {
                if let Ok(net) = ip::interface(text) {
                    visit(&holding(net.addr()), Some(at.field("addresses").index(index)));
                }
            }
            // The status does not say which NIC has which, so each that names a pool holds all.
            if !nic.addresses_from_pools.is_empty() {
                from_pools.iter().for_each(|ip| visit(&holding(*ip), None));
            }
            let given = nic.mac_address.as_ref().and_then(|text| text.parse().ok());
            if let Some(mac) = given.or_else(|| Some(names::mac_address(uuid?, nic_index))) {
                // A bridge learns MACs across all the VLANs that it carries.
                let claims: Vec<_> = scopes(None).map(|scope| Claim::Mac(scope, mac)).collect();
                // A derived MAC is held against others, but collides only if the UUID does.
                visit(&claims, given.map(|_| at.field("macAddress")));
            }
        });
    }
}
