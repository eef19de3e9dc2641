//! What a pass has learnt, as the host's status.

use std::time::Duration;

use caplv_crds::ValidHost;
use caplv_crds::host::{Capacity, Virtualization};
use caplv_libvirt::xml::{Architecture, DomainType};
use tokio::time::Instant;

use super::inventory::Holdings;
use super::probe::Probe;
use super::{Connection, Fault, Pass};
use crate::condition::{self, Conditions, REACHABLE, READY};
use crate::watch::Next;

/// A burst of placements costs one write of the totals, not one each.
const ALLOCATION_DELAY: Duration = Duration::from_secs(1);

/// The API has no unsigned numbers.
pub fn signed(count: impl TryInto<i64>) -> i64 {
    count.try_into().unwrap_or(i64::MAX)
}

impl Pass<'_> {
    /// Whether an earlier controller checked this spec, found it ready and let the connection go.
    pub(super) fn is_settled(&self) -> bool {
        let checked = condition::find(&self.status.conditions, READY)
            .and_then(|ready| ready.observed_generation);
        let live = self.status.inventory.as_ref().is_some_and(|inventory| inventory.live);
        self.status.ready && checked == self.host.metadata.generation && !live
    }

    pub(super) fn was_unreachable(&self) -> bool {
        condition::find(&self.status.conditions, REACHABLE).is_some_and(|it| it.status == "False")
    }

    pub(super) fn report_resting(&mut self) {
        if let Some(inventory) = &mut self.status.inventory {
            inventory.live = false;
        }
    }

    pub(super) fn report_probe(&mut self, probe: Probe, spec: &ValidHost) {
        let (vcpus, memory_mb) = probe.after_reserve(spec);
        self.status.capacity = Some(Capacity {
            total_vcpus: signed(probe.node.cpus),
            total_memory_mb: signed(probe.memory_mb()),
            available_vcpus: signed(vcpus),
            available_memory_mb: signed(memory_mb),
            ..self.status.capacity.unwrap_or_default()
        });
        self.status.inventory.get_or_insert_default().bridges = probe.bridges;
        self.report_holdings(probe.holdings);
        self.status.last_checked = Some(condition::now());
        if let Ok(facts) = &probe.facts {
            self.status.architecture = Some(match facts.architecture {
                Architecture::X86_64 => "amd64".into(),
                Architecture::Aarch64 => "arm64".into(),
            });
        }
        self.status.virtualization =
            probe.facts.as_ref().ok().map(|facts| match facts.domain_type {
                DomainType::Kvm => Virtualization::Kvm,
                DomainType::Emulated => Virtualization::Emulated,
            });
    }

    pub(super) fn report_holdings(&mut self, holdings: Holdings) {
        let inventory = self.status.inventory.get_or_insert_default();
        (inventory.live, inventory.pools, inventory.networks) =
            (true, holdings.pools, holdings.networks);
        let capacity = self.status.capacity.get_or_insert_default();
        capacity.foreign_vcpus = signed(holdings.foreign_vcpus);
        capacity.foreign_memory_mb = signed(holdings.foreign_memory_mb);
    }

    pub(super) fn report_connection(&mut self, connection: Connection) {
        let unreachable = match &connection {
            Connection::Up { .. } => None,
            Connection::Down(fault) => {
                self.report_resting();
                Some(fault)
            }
        };
        let means = match self.status.virtualization {
            Some(Virtualization::Kvm) => "VMs run with KVM",
            _ => "VMs are emulated",
        };
        self.status.ready = connection.fault().is_none();
        self.set(REACHABLE, unreachable, "Connected", "");
        self.set(READY, connection.fault(), "Ready", means);
        self.outcome = Some(connection);
    }

    fn set(&mut self, kind: &str, fault: Option<&Fault>, good_reason: &str, good_message: &str) {
        let mut conditions = Conditions {
            list: &mut self.status.conditions,
            generation: self.host.metadata.generation,
        };
        match fault {
            None => conditions.set(kind, true, good_reason, good_message),
            Some(fault) => {
                conditions.set(kind, false, format!("{:?}", fault.reason), &fault.message)
            }
        }
    }

    pub(super) async fn write_status(&self) -> kube::Result<()> {
        let before = self
            .host
            .status
            .as_ref()
            .map(|status| status.conditions.as_slice())
            .unwrap_or_default();
        let host = self
            .context
            .write_status(&self.context.caches.hosts, self.host.clone(), &self.status)
            .await?;
        if let Some(ready) = condition::transition(before, &self.status.conditions, READY) {
            self.context.record_event(&*host, self.status.ready, &ready.reason, &ready.message);
        }
        Ok(())
    }
}

#[derive(Default)]
pub(super) struct AllocationThrottle {
    due: Next,
}

impl AllocationThrottle {
    /// Updates the allocated totals, or says when to.
    pub fn report(&mut self, pass: &mut Pass<'_>) -> Next {
        let writing_anyway = pass.host.status.as_ref() != Some(&pass.status);
        let allocated = pass.context.ledger.lock().load(&pass.key);
        let capacity = pass.status.capacity.as_mut()?;
        let current = Capacity {
            allocated_vcpus: allocated.vcpus,
            allocated_memory_mb: allocated.memory_mb,
            ..*capacity
        };
        let due = *self.due.get_or_insert_with(|| Instant::now() + ALLOCATION_DELAY);
        if writing_anyway || current == *capacity || due <= Instant::now() {
            (*capacity, self.due) = (current, None);
        }
        self.due
    }
}
