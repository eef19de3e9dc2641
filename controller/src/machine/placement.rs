//! Gives a machine its UUID, its share of the host and its finalizer, in one write and before any
//! work on the host.

use caplv_crds::keys::{HOST_FINALIZER, MACHINE_FINALIZER};
use caplv_crds::machine::{AllocationSpec, RootStorage};
use caplv_crds::{Cause, Findings, LibvirtMachine, ValidMachine};
use serde_json::json;
use uuid::Uuid;

use super::halt::{Halt, Reason};
use super::{Host, Pass};
use crate::api::{has_finalizer, is_deleting, with_finalizer};
use crate::host::Facts;
use crate::ledger::{Charge, Ledger};
use crate::watch::{Key, Topic};

const MIB: u64 = 1 << 20;
const LEAST_MEMORY_MB: u64 = 64;

impl Pass<'_> {
    /// Runs admission's rules again, for a webhook that was bypassed or raced.
    pub(super) fn review(&self, ledger: &Ledger, machine: &LibvirtMachine) -> Result<(), Halt> {
        let findings = ledger.review(machine, &self.context.caches);
        // The ledger is locked, so a holder cannot go unnoticed between its finding and this.
        for finding in findings.iter() {
            if let Cause::Taken(holder) | Cause::Releasing(holder) = &finding.cause {
                self.interests.add(Topic::Machine(holder.clone()));
            }
        }
        if let Some(reason) = refusal(&findings) {
            return Err(reason.because(findings.into_errors().to_string()));
        }
        match findings.iter().find(|finding| matches!(finding.cause, Cause::Releasing(_))) {
            Some(finding) => Err(Reason::WaitingForPredecessor.because(finding.to_string())),
            None => Ok(()),
        }
    }

    pub(super) async fn place(
        &mut self,
        machine: &ValidMachine,
        host: &Host,
        facts: &Facts,
    ) -> Result<(), Halt> {
        let (context, spec) = (self.context, &self.machine.spec);
        if spec.uuid().is_some()
            && spec.allocation.is_some()
            && has_finalizer(&*self.machine, MACHINE_FINALIZER)
        {
            return Ok(());
        }
        let placed = self.reserve(machine, &host.key, facts)?;
        let patch = json!({
            "metadata": with_finalizer(&*self.machine, MACHINE_FINALIZER, true),
            "spec": {"domain": {"uuid": placed.spec.domain.uuid}, "allocation": placed.spec.allocation},
        });
        let written = context.merge(&context.caches.machines, &self.machine, patch).await;
        // After any other error the write may have landed, so the reservation stands until the next pass.
        if matches!(&written, Err(kube::Error::Api(status)) if status.code < 500) {
            self.forget_reservation(&mut context.ledger.lock());
        }
        self.machine = written?;
        Ok(())
    }

    /// Decides and records under one lock, so that no two machines get the same room or address.
    fn reserve(
        &self,
        machine: &ValidMachine,
        host: &Key,
        facts: &Facts,
    ) -> Result<LibvirtMachine, Halt> {
        let mut ledger = self.context.ledger.lock();
        self.forget_reservation(&mut ledger);
        let kept = self
            .context
            .caches
            .hosts
            .get(host)
            .is_some_and(|host| has_finalizer(&*host, HOST_FINALIZER) && !is_deleting(&*host));
        if !kept {
            return Err(Reason::WaitingForHost
                .because(format!("LibvirtHost {} is being deleted", host.name)));
        }
        let mut placed = LibvirtMachine::clone(&self.machine);
        if placed.spec.allocation.is_none() {
            self.interests.add(Topic::Room(host.clone()));
            placed.spec.allocation = Some(allocate(machine, facts, ledger.allocated(host))?);
        }
        self.review(&ledger, &self.machine)?;
        placed.spec.domain.uuid =
            Some(machine.domain.uuid.unwrap_or_else(Uuid::new_v4).to_string());
        ledger.record(&self.key, Some(&placed));
        Ok(placed)
    }

    fn forget_reservation(&self, ledger: &mut Ledger) {
        ledger.record(&self.key, self.context.caches.machines.get(&self.key).as_deref());
    }
}

fn refusal(findings: &Findings) -> Option<Reason> {
    Some(match findings.errors().next()?.cause {
        Cause::NetworkTypeUnsupported => Reason::NetworkTypeUnsupported,
        Cause::StoragePoolNotFound => Reason::StoragePoolNotFound,
        Cause::BaseImagePoolNotFound => Reason::BaseImagePoolNotFound,
        Cause::NetworkNotFound => Reason::NetworkNotFound,
        _ => Reason::InvalidSpec,
    })
}

/// What the machine asks for; where it asks for nothing, all that the host has free.
fn allocate(machine: &ValidMachine, facts: &Facts, taken: Charge) -> Result<AllocationSpec, Halt> {
    let (reserved, total_memory_mb) = (facts.spec.reserved, facts.node.memory_kib / 1024);
    let ephemeral_mb = match machine.root_disk.storage {
        RootStorage::Ephemeral(cap) => {
            cap.bytes(total_memory_mb.saturating_mul(MIB)).min(machine.root_disk.size).div_ceil(MIB)
        }
        RootStorage::Pool(_) => 0,
    };
    let free_vcpus =
        u64::from(facts.node.cpus.saturating_sub(reserved.vcpus)).saturating_sub(taken.vcpus);
    let free_memory_mb =
        total_memory_mb.saturating_sub(reserved.memory_mb).saturating_sub(taken.memory_mb);
    let vcpus = machine.domain.vcpus.map_or(free_vcpus, u64::from);
    let memory_mb = machine.domain.memory_mb.unwrap_or(free_memory_mb.saturating_sub(ephemeral_mb));
    if vcpus == 0 || memory_mb < LEAST_MEMORY_MB {
        return Err(Reason::WaitingForCapacity.because(format!(
            "the host has {free_vcpus} CPUs and {free_memory_mb} MiB free after its reserve, too little for this machine"
        )));
    }
    let [vcpus, memory_mb, ephemeral_mb] =
        [vcpus, memory_mb, ephemeral_mb].map(|count| count.try_into().unwrap_or(i64::MAX));
    Ok(AllocationSpec { vcpus, memory_mb, ephemeral_mb })
}
