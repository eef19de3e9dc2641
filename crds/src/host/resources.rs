//! What a host keeps for itself, and how it runs VMs.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::defaults::Defaults;
use crate::finding::At;
use crate::machine::{MOST_MEMORY_MB, MOST_VCPUS, parse_memory};

const DEFAULT_VCPUS: i64 = 2;
const DEFAULT_MEMORY_MB: i64 = 4096;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ReservedResourcesSpec {
    /// CPUs kept for the host. Default 2; 0 keeps none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vcpus: Option<i64>,
    /// Memory kept for the host, in MiB. Default 4096; 0 keeps none.
    #[serde(rename = "memoryMB", skip_serializing_if = "Option::is_none")]
    pub memory_mb: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ReservedResources {
    pub vcpus: u32,
    pub memory_mb: u64,
}

impl ReservedResourcesSpec {
    pub(super) fn defaults(reserved: &mut Defaults<'_>) {
        reserved.set("vcpus", DEFAULT_VCPUS);
        reserved.set("memoryMB", DEFAULT_MEMORY_MB);
    }

    pub(super) fn parse(&self, at: At<'_>) -> Option<ReservedResources> {
        let vcpus = at.field("vcpus").in_range(self.vcpus.unwrap_or(DEFAULT_VCPUS), 0..=MOST_VCPUS);
        let memory_mb = match self.memory_mb.unwrap_or(DEFAULT_MEMORY_MB) {
            given @ ..=0 => at.field("memoryMB").in_range(given, 0..=MOST_MEMORY_MB),
            given => parse_memory(given, at.field("memoryMB")),
        };
        Some(ReservedResources { vcpus: vcpus?, memory_mb: memory_mb? })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Virtualization {
    #[default]
    Kvm,
    Auto,
    Emulated,
}
