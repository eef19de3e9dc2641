//! What the controller last saw of a host.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{LibvirtHost, Virtualization};
use crate::tolerant::tolerant_serde;

/// What the controller last saw of the host.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", rename_all = "camelCase")]
#[schemars(!remote)]
pub struct LibvirtHostStatus {
    /// Whether the host can run machines.
    #[serde(default)]
    pub ready: bool,
    /// When the host last answered a check.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_checked: Option<Time>,
    /// How VMs run here: kvm or emulated.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub virtualization: Option<Virtualization>,
    /// The host's processor, as Kubernetes names it: amd64 or arm64.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub architecture: Option<String>,
    /// The host's CPUs and memory.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub capacity: Option<Capacity>,
    /// The host's storage pools and libvirt networks, which admission checks machines against.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inventory: Option<Inventory>,
    /// Ready and Reachable.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
}
tolerant_serde!(LibvirtHostStatus, LibvirtHost, "status");

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Capacity {
    /// All the host's CPUs.
    #[serde(rename = "totalVCPUs")]
    pub total_vcpus: i64,
    /// All the host's memory, in MiB.
    #[serde(rename = "totalMemoryMB")]
    pub total_memory_mb: i64,
    /// CPUs after the reserve.
    #[serde(rename = "availableVCPUs")]
    pub available_vcpus: i64,
    /// Memory after the reserve, in MiB.
    #[serde(rename = "availableMemoryMB")]
    pub available_memory_mb: i64,
    /// CPUs of the running domains that are not these machines'.
    #[serde(rename = "foreignVCPUs")]
    pub foreign_vcpus: i64,
    /// Memory of those domains, in MiB.
    #[serde(rename = "foreignMemoryMB")]
    pub foreign_memory_mb: i64,
    /// CPUs charged to the machines placed here.
    #[serde(rename = "allocatedVCPUs")]
    pub allocated_vcpus: i64,
    /// Memory charged to the machines placed here, in MiB.
    #[serde(rename = "allocatedMemoryMB")]
    pub allocated_memory_mb: i64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Inventory {
    /// Whether the controller is connected and keeps these lists current.
    pub live: bool,
    /// Storage pools.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pools: Vec<InventoryPool>,
    /// libvirt networks.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub networks: Vec<InventoryNetwork>,
    /// Linux bridges, as of the last health check.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub bridges: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct InventoryPool {
    /// The pool's name.
    pub name: String,
    /// libvirt's pool type, such as dir or logical.
    #[serde(rename = "type")]
    pub type_: String,
    /// Whether the pool is started.
    pub active: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct InventoryNetwork {
    /// The network's name.
    pub name: String,
    /// Whether the network is started.
    pub active: bool,
}

impl LibvirtHost {
    pub fn inventory(&self) -> Option<&Inventory> {
        self.status.as_ref()?.inventory.as_ref()
    }

    /// Whether absence from the inventory proves absence from the host. `live` alone does not,
    /// because a controller that dies leaves it set.
    pub fn inventory_is_evidence(&self, now: Timestamp) -> bool {
        let checked = self.status.as_ref().and_then(|status| status.last_checked.as_ref());
        let longest_age = self.spec.health_check_seconds().saturating_mul(2);
        self.inventory().is_some_and(|inventory| inventory.live)
            && checked.is_some_and(|time| now.duration_since(time.0).as_secs() < longest_age)
    }
}
