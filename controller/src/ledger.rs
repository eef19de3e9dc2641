//! What machines hold: their claims, and their places on hosts.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use caplv_crds::keys::MACHINE_FINALIZER;
use caplv_crds::lookup::cluster_name_of;
use caplv_crds::{Claims, Findings, LibvirtCluster, LibvirtHost, LibvirtMachine, Lookup};
use kube::ResourceExt;
use kube::core::{Selector, SelectorExt};
use uuid::Uuid;

use crate::api::has_finalizer;
use crate::capi::CONTROL_PLANE_LABEL;
use crate::context::Caches;
use crate::watch::{Key, within};

/// The sum of a host's placed machines.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Load {
    pub machines: i64,
    pub vcpus: i64,
    /// The VMs' memory and their tmpfs.
    pub memory_mb: i64,
}

/// A placed machine.
#[derive(Debug)]
pub struct Tenancy {
    pub host: Key,
    pub uuid: Uuid,
    pub cluster: Option<String>,
    pub control_plane: bool,
    /// The libvirt networks that its VM uses. Emptied once the VM is gone.
    pub networks: Vec<String>,
    /// Whether it has passed the memory check, and so may start at any moment.
    pub starting: bool,
    pub vm_memory_mb: u32,
    vcpus: u32,
    memory_mb: u32,
}

impl Tenancy {
    fn of(key: &Key, machine: &LibvirtMachine) -> Option<Self> {
        let (spec, allocation) = (&machine.spec, machine.spec.allocation.unwrap_or_default());
        // A UUID and an allocation alone may have come with a copied manifest.
        if !has_finalizer(machine, MACHINE_FINALIZER) && !spec.is_provisioned() {
            return None;
        }
        let count = |value: i64| value.max(0).try_into().unwrap_or(u32::MAX);
        Some(Self {
            host: Key::new(&key.namespace, spec.host_name()?),
            uuid: spec.uuid()?,
            cluster: cluster_name_of(machine).map(Into::into),
            control_plane: machine.labels().contains_key(CONTROL_PLANE_LABEL),
            networks: spec.libvirt_networks(),
            starting: false,
            vm_memory_mb: count(allocation.memory_mb),
            vcpus: count(allocation.vcpus),
            memory_mb: count(allocation.memory_mb.saturating_add(allocation.ephemeral_mb)),
        })
    }
}

#[derive(Default)]
pub struct Ledger {
    claims: Claims,
    tenancies: BTreeMap<Key, Tenancy>,
    loads: HashMap<Key, Load>,
    hosts_by_uuid: HashMap<Uuid, Key>,
    /// Machines that no host fits, with the hosts that they would take.
    waiting: BTreeMap<Key, Selector>,
}

impl Ledger {
    /// Records a machine as it is stored, or as it will be once its placement is written.
    pub fn record(&mut self, key: &Key, machine: Option<&LibvirtMachine>) {
        self.waiting.remove(key);
        match machine {
            Some(machine) => self.claims.insert(machine),
            None => drop(self.claims.remove(key)),
        }
        if let Some(old) = self.tenancies.remove(key) {
            self.hosts_by_uuid.remove(&old.uuid);
            self.add_load(&old, -1);
        }
        if let Some(new) = machine.and_then(|machine| Tenancy::of(key, machine)) {
            self.hosts_by_uuid.insert(new.uuid, new.host.clone());
            self.add_load(&new, 1);
            self.tenancies.insert(key.clone(), new);
        }
    }

    fn add_load(&mut self, tenancy: &Tenancy, times: i64) {
        let load = self.loads.entry(tenancy.host.clone()).or_default();
        load.machines += times;
        load.vcpus += times * i64::from(tenancy.vcpus);
        load.memory_mb += times * i64::from(tenancy.memory_mb);
        if load.machines == 0 {
            self.loads.remove(&tenancy.host);
        }
    }

    pub fn load(&self, host: &Key) -> Load {
        self.loads.get(host).copied().unwrap_or_default()
    }

    pub fn host_of(&self, machine: &Key) -> Option<Key> {
        self.tenancies.get(machine).map(|tenancy| tenancy.host.clone())
    }

    pub fn tenancies<'a>(&'a self, namespace: &'a str) -> impl Iterator<Item = &'a Tenancy> {
        within(&self.tenancies, namespace).map(|(_, tenancy)| tenancy)
    }

    /// Whether this domain is charged to this host already.
    pub fn is_tenant(&self, host: &Key, domain: Uuid) -> bool {
        self.hosts_by_uuid.get(&domain) == Some(host)
    }

    /// Lasts until the machine is next recorded.
    pub fn allow_start(&mut self, machine: &Key) {
        if let Some(tenancy) = self.tenancies.get_mut(machine) {
            tenancy.starting = true;
        }
    }

    pub fn leave_networks(&mut self, machine: &Key) {
        if let Some(tenancy) = self.tenancies.get_mut(machine) {
            tenancy.networks.clear();
        }
    }

    /// Lasts until the machine is next recorded.
    pub fn wait(&mut self, machine: &Key, selector: Selector) {
        self.waiting.insert(machine.clone(), selector);
    }

    /// Whether any machine names this host, or waits for one like it.
    pub fn is_wanted(&self, key: &Key, host: &LibvirtHost) -> bool {
        self.claims.machines_on(key).next().is_some()
            || within(&self.waiting, &key.namespace)
                .any(|(_, wanted)| wanted.matches(host.labels()))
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
        let mut all = self.caches.libvirt_clusters.within(&key.namespace).into_iter();
        all.find_map(|(_, cluster)| (cluster.cluster_key() == *key).then_some(cluster))
    }

    fn claims(&self) -> &Claims {
        self.claims
    }

    fn now(&self) -> jiff::Timestamp {
        jiff::Timestamp::now()
    }
}
