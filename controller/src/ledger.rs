//! What machines hold: their claims, and what each is charged to its host.

use std::collections::HashMap;
use std::sync::Arc;

use caplv_crds::{Claims, Findings, LibvirtCluster, LibvirtHost, LibvirtMachine, Lookup};

use crate::context::Caches;
use crate::watch::Key;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Charge {
    pub vcpus: u64,
    /// The VM's memory and its tmpfs.
    pub memory_mb: u64,
}

impl Charge {
    pub fn of(machine: &LibvirtMachine) -> Self {
        let allocation = machine.spec.allocation.unwrap_or_default();
        let count = |value: i64| u64::try_from(value).unwrap_or_default();
        Self {
            vcpus: count(allocation.vcpus),
            memory_mb: count(allocation.memory_mb) + count(allocation.ephemeral_mb),
        }
    }
}

#[derive(Default)]
pub struct Ledger {
    claims: Claims,
    charges: HashMap<Key, Charge>,
}

impl Ledger {
    /// Records a machine as it is stored, or as it will be once its placement is written.
    pub fn record(&mut self, key: &Key, machine: Option<&LibvirtMachine>) {
        if let Some(machine) = machine {
            self.claims.insert(machine);
            self.charges.insert(key.clone(), Charge::of(machine));
        } else {
            self.claims.remove(key);
            self.charges.remove(key);
        }
    }

    pub fn allocated(&self, host: &Key) -> Charge {
        let charges =
            self.claims.machines_on(host).filter_map(|machine| self.charges.get(&machine.key));
        charges.fold(Charge::default(), |sum, charge| Charge {
            vcpus: sum.vcpus.saturating_add(charge.vcpus),
            memory_mb: sum.memory_mb.saturating_add(charge.memory_mb),
        })
    }

    /// Whether any machine names this host.
    pub fn has_tenants(&self, host: &Key) -> bool {
        self.claims.machines_on(host).next().is_some()
    }

    /// Whether any machine may have something on this host.
    pub fn has_placed(&self, host: &Key) -> bool {
        self.claims.machines_on(host).any(|machine| machine.is_placed())
    }

    /// What admission would say of this machine now.
    pub fn review(&self, machine: &LibvirtMachine, caches: &Caches) -> Findings {
        caplv_crds::review(machine, None, &View { claims: &self.claims, caches })
    }
}

struct View<'a> {
    claims: &'a Claims,
    caches: &'a Caches,
}

impl Lookup for View<'_> {
    fn host(&self, key: &Key) -> Option<Arc<LibvirtHost>> {
        self.caches.hosts.get(key)
    }

    fn cluster(&self, key: &Key) -> Option<Arc<LibvirtCluster>> {
        self.caches.libvirt_clusters.get(&self.caches.clusters.get(key)?.infrastructure()?)
    }

    fn claims(&self) -> &Claims {
        self.claims
    }

    fn now(&self) -> jiff::Timestamp {
        jiff::Timestamp::now()
    }
}
