//! How much of a host machines may have.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{LibvirtHost, LibvirtHostSpec};
use crate::defaults::Defaults;
use crate::finding::At;
use crate::value::label;
use crate::wording::suggest;

const NO_OVERCOMMIT: i64 = 100;
const MOST_PERCENT: i64 = 10_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct OvercommitSpec {
    /// The share of the CPUs left by the reserve that VMs may be given. Default 100; 0 switches
    /// the check off.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cpu_percent: Option<i64>,
    /// The same for memory.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory_percent: Option<i64>,
}

impl OvercommitSpec {
    pub(super) fn defaults(overcommit: &mut Defaults<'_>) {
        overcommit.set("cpuPercent", NO_OVERCOMMIT);
        overcommit.set("memoryPercent", NO_OVERCOMMIT);
    }
}

/// `at` is the spec.
pub(super) fn check(spec: &LibvirtHostSpec, at: At<'_>) {
    let (cpu, memory) = spec.percentages();
    for (field, percent) in [("overcommit.cpuPercent", cpu), ("overcommit.memoryPercent", memory)] {
        if let Some(factor @ 1..10) = at.field(field).in_range(percent, 0..=MOST_PERCENT) {
            let guess = suggest(Some((factor * 100).to_string()));
            at.field(field).warn(format!("{factor} is a percentage, not a factor{guess}"));
        }
    }
    if let Some(most @ ..=0) = spec.max_machines {
        at.field("maxMachines").error(format!(
            "{most} admits no machine; leave it out for no limit, or set unschedulable to true"
        ));
    }
    // Cluster API and kubelets carry it in labels.
    at.field("failureDomain").optional(&spec.failure_domain, label::value);
}

/// What is left of a host's CPUs or of its memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Share {
    /// Negative if the host's own work or its settings have changed under its machines.
    pub left: i64,
    /// What the host has beside its own work, before overcommit.
    pub physical: i64,
    checked: bool,
}

impl Share {
    fn new(total: i64, after_reserve: i64, foreign: i64, percent: i64, allocated: i64) -> Self {
        let physical = after_reserve.min(total.saturating_sub(foreign)).max(0);
        let checked = percent != 0;
        let offered = if checked { physical.saturating_mul(percent) / 100 } else { physical };
        Self { left: offered.saturating_sub(allocated), physical, checked }
    }

    pub fn holds(self, wanted: i64) -> bool {
        !self.checked || wanted <= self.left
    }

    /// What a machine gets that asks for all: overcommit makes no single VM larger than its host.
    pub fn all(self) -> i64 {
        self.left.min(self.physical)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Room {
    pub vcpus: Share,
    pub memory_mb: Share,
}

impl LibvirtHostSpec {
    fn percentages(&self) -> (i64, i64) {
        let OvercommitSpec { cpu_percent, memory_percent } = self.overcommit.unwrap_or_default();
        (cpu_percent.unwrap_or(NO_OVERCOMMIT), memory_percent.unwrap_or(NO_OVERCOMMIT))
    }

    pub fn overcommits_memory(&self) -> bool {
        !(1..=NO_OVERCOMMIT).contains(&self.percentages().1)
    }

    pub fn failure_domain(&self) -> Option<&str> {
        self.failure_domain.as_deref().filter(|domain| !domain.is_empty())
    }
}

impl LibvirtHost {
    /// The room beside machines that are charged this much. `None` until the host has been checked.
    pub fn room(&self, vcpus: i64, memory_mb: i64) -> Option<Room> {
        let (has, (cpu, memory)) = (self.status.as_ref()?.capacity?, self.spec.percentages());
        Some(Room {
            vcpus: Share::new(has.total_vcpus, has.available_vcpus, has.foreign_vcpus, cpu, vcpus),
            memory_mb: Share::new(
                has.total_memory_mb,
                has.available_memory_mb,
                has.foreign_memory_mb,
                memory,
                memory_mb,
            ),
        })
    }
}
