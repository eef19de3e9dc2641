//! The check just before a start. The books know neither the host's own processes nor, in session
//! mode, the system's domains.

use crate::host::Error;
use crate::machine::halt::{Halt, Reason};
use crate::machine::{Host, Pass};

impl Pass<'_> {
    /// In bytes. `None` for a host that overcommits, and so takes a machine whatever it has free.
    pub(in crate::machine) async fn free_memory(&self, host: &Host) -> Result<Option<u64>, Error> {
        let stored = self.context.caches.hosts.get(&host.key);
        if stored.is_some_and(|host| host.spec.overcommits_memory()) {
            return Ok(None);
        }
        Ok(Some(host.link.libvirt.free_memory().await?))
    }

    /// Call it last: before a first start, success counts the machine's memory against other starts.
    pub(in crate::machine) async fn claim_memory(
        &self,
        host: &Host,
        free_bytes: Option<u64>,
    ) -> Result<(), Halt> {
        let (context, spec) = (self.context, &self.machine.spec);
        let Some((allocation, free_bytes)) = spec.allocation.zip(free_bytes) else { return Ok(()) };
        let tmpfs_mb = if spec.is_provisioned() { 0 } else { allocation.ephemeral_mb };
        let wanted_mb = allocation.memory_mb.saturating_add(tmpfs_mb).unsigned_abs();

        // No closer look is needed if what is free would hold all of our machines afresh.
        let roomy =
            free_bytes >> 20 >= context.ledger.lock().load(&host.key).memory_mb.unsigned_abs();
        let memory = if roomy { None } else { Some(host.link.memory_use().await?) };

        let mut ledger = context.ledger.lock();
        if let Some(memory) = memory {
            // A guest takes its memory only as it touches it.
            let others = ledger.tenants(&host.key).filter(|other| Some(other.uuid) != spec.uuid());
            let promised = others.filter_map(|other| {
                let touched =
                    memory.resident_mb.get(&other.uuid).copied().or(other.starting.then_some(0))?;
                Some(u64::from(other.vm_memory_mb).saturating_sub(touched))
            });
            if memory.available_mb.saturating_sub(promised.sum()) < wanted_mb {
                return Err(Reason::HostLowOnMemory.because(format!(
                    "host {} has less than the {wanted_mb} MiB available that this machine needs",
                    host.key.name
                )));
            }
        }
        if !spec.is_provisioned() {
            ledger.allow_start(&self.key);
        }
        Ok(())
    }
}
