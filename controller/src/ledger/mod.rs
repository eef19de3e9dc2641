//! What machines hold: their claims, and their places on hosts.

mod ranking;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::Hash;
use std::sync::Arc;

use caplv_crds::keys::MACHINE_FINALIZER;
use caplv_crds::known::Clusters;
use caplv_crds::lookup::cluster_name_of;
use caplv_crds::{Claims, Findings, LibvirtCluster, LibvirtHost, LibvirtMachine, Lookup};
use kube::ResourceExt;
use kube::core::{Selector, SelectorExt};
use uuid::Uuid;

use self::ranking::Ranking;
use crate::api::{has_finalizer, is_deleting};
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
    /// Empty once it is being deleted: while its VM runs, libvirt counts that as a user.
    networks: Vec<String>,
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
            host: key.sibling(spec.host_name()?),
            uuid: spec.uuid()?,
            cluster: cluster_name_of(machine).map(Into::into),
            control_plane: machine.labels().contains_key(CONTROL_PLANE_LABEL),
            networks: if is_deleting(machine) { Vec::new() } else { spec.libvirt_networks() },
            starting: false,
            vm_memory_mb: count(allocation.memory_mb),
            vcpus: count(allocation.vcpus),
            memory_mb: count(allocation.memory_mb.saturating_add(allocation.ephemeral_mb)),
        })
    }

    /// Whether it needs this libvirt network.
    pub fn uses(&self, network: &str) -> bool {
        self.networks.iter().any(|name| name == network)
    }

    fn groups(&self) -> impl Iterator<Item = Group> + use<> {
        let cluster = self.cluster.as_ref().map(|name| self.host.sibling(name));
        let steers_others = self.control_plane || !self.networks.is_empty();
        let anchors = cluster.filter(|_| steers_others).map(Group::Anchors);
        anchors.into_iter().chain([Group::Tenants(self.host.clone())])
    }
}

/// Placed machines that are looked up together.
#[derive(PartialEq, Eq, Hash)]
enum Group {
    Tenants(Key),
    Anchors(Key),
}

#[derive(Default)]
pub struct Ledger {
    claims: Claims,
    clusters: Clusters,
    tenancies: BTreeMap<Key, Tenancy>,
    groups: HashMap<Group, BTreeSet<Key>>,
    loads: HashMap<Key, Load>,
    ranking: Ranking,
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
        let (old, new) = (self.tenancies.remove(key), machine.and_then(|it| Tenancy::of(key, it)));
        if let Some(old) = &old {
            self.hosts_by_uuid.remove(&old.uuid);
            self.add_load(old, -1);
            for group in old.groups() {
                discard(&mut self.groups, &group, key);
            }
        }
        if let Some(new) = &new {
            self.hosts_by_uuid.insert(new.uuid, new.host.clone());
            self.add_load(new, 1);
            for group in new.groups() {
                self.groups.entry(group).or_default().insert(key.clone());
            }
        }
        for Tenancy { host, .. } in old.iter().chain(&new) {
            self.ranking.set_load(host, self.load(host));
        }
        self.tenancies.extend(new.map(|new| (key.clone(), new)));
    }

    pub fn record_host(&mut self, key: &Key, host: Option<&LibvirtHost>) {
        self.ranking.set_host(key, host, self.load(key));
    }

    pub fn record_cluster(&mut self, key: &Key, cluster: Option<&LibvirtCluster>) {
        match cluster {
            Some(cluster) => self.clusters.insert(cluster.clone()),
            None => self.clusters.remove(key),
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

    pub fn tenants(&self, host: &Key) -> impl Iterator<Item = &Tenancy> + use<'_> {
        self.members(&Group::Tenants(host.clone()))
    }

    /// The machines of a cluster whose places bear on the others': its control plane, and the
    /// users of libvirt networks.
    pub fn anchors(&self, cluster: Key) -> impl Iterator<Item = &Tenancy> {
        self.members(&Group::Anchors(cluster))
    }

    fn members(&self, group: &Group) -> impl Iterator<Item = &Tenancy> + use<'_> {
        self.groups.get(group).into_iter().flatten().filter_map(|key| self.tenancies.get(key))
    }

    /// The ready, uncordoned hosts that `selector` may match, in the order that placement prefers.
    pub fn roomiest_first(
        &self,
        namespace: &str,
        selector: &Selector,
    ) -> impl Iterator<Item = &Key> + use<'_> {
        self.ranking.roomiest_first(namespace, selector)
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
        caplv_crds::review(machine, None, &View { ledger: self, caches })
    }
}

/// Takes `member` out of a set, and the set out of `sets` if that leaves it empty.
fn discard<K: Hash + Eq, T: Ord>(sets: &mut HashMap<K, BTreeSet<T>>, key: &K, member: &T) {
    if sets.get_mut(key).is_some_and(|set| set.remove(member) && set.is_empty()) {
        sets.remove(key);
    }
}

struct View<'a> {
    ledger: &'a Ledger,
    caches: &'a Caches,
}

impl Lookup for View<'_> {
    fn host(&self, key: &Key) -> Option<Arc<LibvirtHost>> {
        self.caches.hosts.get(key)
    }

    fn cluster(&self, key: &Key) -> Option<Arc<LibvirtCluster>> {
        self.ledger.clusters.of(key)
    }

    fn claims(&self) -> &Claims {
        &self.ledger.claims
    }

    fn now(&self) -> jiff::Timestamp {
        jiff::Timestamp::now()
    }
}
