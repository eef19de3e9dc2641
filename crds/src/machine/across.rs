//! A machine against its host: the host's mode, state and inventory.

use std::collections::BTreeSet;

use kube::api::ObjectMeta;

use super::{LibvirtMachineSpec, NetworkType};
use crate::finding::{At, Cause, Severity};
use crate::host::Room;
use crate::lookup::{Lookup, ObjectKey};
use crate::value::{HostUri, Mode, name};
use crate::wording::{Quoted, closest, list, suggest};
use crate::{LibvirtHost, keys};

/// `at` is the machine's spec.
pub(crate) fn check_host(
    metadata: &ObjectMeta,
    spec: &LibvirtMachineSpec,
    others: &dyn Lookup,
    at: At<'_>,
) {
    let namespace = metadata.namespace.as_deref().unwrap_or_default();
    let cluster = metadata.labels.as_ref().and_then(|labels| labels.get(keys::CLUSTER_NAME_LABEL));
    let find_cluster = || others.cluster(&ObjectKey::new(namespace, cluster?));
    spec.each_nic(at, &mut |_, nic, at| {
        let is_static =
            nic.type_ == NetworkType::Network && nic.vlan.is_none() && !nic.addresses.is_empty();
        if let Some(network) =
            is_static.then(find_cluster).flatten().and_then(|it| it.managed_network(&nic.name))
        {
            at.field("addresses").each(&nic.addresses, |text, at| network.check_address(text, at));
        }
    });
    let Some(name) = spec.host_name().filter(|name| name::object(name).is_ok()) else { return };
    let host = others.host(&ObjectKey::new(namespace, name));
    if let Some(state) = unavailable(host.as_deref()).or_else(|| full(host.as_deref()?, spec)) {
        let message = format!("LibvirtHost {} {state}; the machine will wait", Quoted(name));
        at.field("hostRef.name").report(Severity::Warning, Cause::HostUnavailable, message);
    }
    let Some(host) = host else { return };
    // A machine that was moved or restored has its VM already, whatever the inventory says.
    let certain = host.inventory_is_evidence(others.now()) && !spec.is_provisioned();
    if let Some(inventory) = host.inventory() {
        let known = inventory.pools.iter().map(|pool| (pool.name.as_str(), pool.active));
        check_pools(spec, &Listing { host: name, noun: "storage pool", known, certain }, at);
    }
    spec.each_nic(at, &mut |_, nic, at| {
        if nic.type_ != NetworkType::Network {
            return;
        }
        if host.spec.uri.parse().is_ok_and(|uri: HostUri| uri.mode == Mode::Session) {
            let message = format!(
                "\"network\" cannot work on LibvirtHost {}, because a session-mode daemon has no \
                 libvirt networks; use type \"bridge\" with the name of a bridge, such as \"virbr0\"",
                Quoted(name)
            );
            at.field("type").report(Severity::Error, Cause::NetworkTypeUnsupported, message);
        } else if let Some(inventory) = host.inventory().filter(|_| nic.parse_name().is_ok()) {
            let known = inventory.networks.iter().map(|net| (net.name.as_str(), net.active));
            let listed = known.clone().any(|(name, _)| name == nic.name);
            let cluster = if listed { None } else { find_cluster() };
            if cluster.as_ref().is_some_and(|cluster| cluster.managed_network(&nic.name).is_some()) {
                return;
            }
            // A cluster that is not there yet may bring the network with it.
            let certain = certain && (listed || cluster.is_some());
            let networks = Listing { host: name, noun: "libvirt network", known, certain };
            networks.check(&nic.name, Cause::NetworkNotFound, at.field("name"));
        }
    });
}

impl LibvirtMachineSpec {
    /// The libvirt networks that its NICs name. Reads an invalid spec too.
    pub fn libvirt_networks(&self) -> Vec<String> {
        let attached = self.nics().filter(|nic| nic.type_ == NetworkType::Network);
        BTreeSet::from_iter(attached.map(|nic| nic.name.clone())).into_iter().collect()
    }
}

/// A host with no status has not been probed yet, which is no cause for a warning.
fn unavailable(host: Option<&LibvirtHost>) -> Option<String> {
    let Some(host) = host else { return Some("does not exist in this namespace yet".into()) };
    if host.metadata.deletion_timestamp.is_some() {
        return Some("is being deleted".into());
    }
    let status = host.status.as_ref().filter(|status| !status.ready)?;
    let ready = status.conditions.iter().find(|condition| condition.type_ == "Ready");
    Some(format!("is not ready{}", ready.map(|it| format!(" ({})", it.reason)).unwrap_or_default()))
}

/// Why a machine that is not placed yet would find no place on the host.
fn full(host: &LibvirtHost, spec: &LibvirtMachineSpec) -> Option<String> {
    if spec.allocation.is_some() {
        return None;
    }
    if host.spec.unschedulable {
        return Some("is cordoned".into());
    }
    let taken = host.status.as_ref()?.capacity?;
    let Room { vcpus, memory_mb } = host.room(taken.allocated_vcpus, taken.allocated_memory_mb)?;
    let fits =
        vcpus.holds(spec.domain.vcpus.max(1)) && memory_mb.holds(spec.domain.memory_mb.max(1));
    let [vcpus, memory_mb] = [vcpus, memory_mb].map(|share| share.left.max(0));
    (!fits).then(|| format!("has room for only {vcpus} CPUs and {memory_mb} MiB"))
}

fn check_pools<'a>(
    spec: &LibvirtMachineSpec,
    pools: &Listing<'a, impl Iterator<Item = (&'a str, bool)> + Clone>,
    at: At<'_>,
) {
    let check = |pool: &str, cause, at: At<'_>| {
        if name::pool(pool).is_ok() {
            pools.check(pool, cause, at);
        }
    };
    let root = &spec.root_disk;
    if !root.ephemeral_pool {
        check(&root.storage_pool, Cause::StoragePoolNotFound, at.field("rootDisk.storagePool"));
    }
    if root.ephemeral_pool || root.base_pool() != root.storage_pool {
        check(root.base_pool(), Cause::BaseImagePoolNotFound, at.field("rootDisk.baseImagePool"));
    }
    at.field("additionalDisks").each(&spec.additional_disks, |disk, at| {
        check(&disk.storage_pool, Cause::StoragePoolNotFound, at.field("storagePool"));
        Some(())
    });
}

/// A host's pools or networks, each with whether it is active.
struct Listing<'a, I> {
    host: &'a str,
    noun: &'static str,
    known: I,
    /// Whether a name's absence is a refusal.
    certain: bool,
}

impl<'a, I: Iterator<Item = (&'a str, bool)> + Clone> Listing<'a, I> {
    fn check(&self, wanted: &str, missing: Cause, at: At<'_>) {
        let (host, noun, quoted) = (Quoted(self.host), self.noun, Quoted(wanted));
        match self.known.clone().find(|(name, _)| *name == wanted) {
            Some((_, true)) => {}
            Some((_, false)) => at.report(
                Severity::Warning,
                Cause::Inactive,
                format!("the {noun} {quoted} is not active on LibvirtHost {host}; start it there"),
            ),
            None => {
                let names = || self.known.clone().map(|(name, _)| name);
                let (all, guess) = (list(names(), "and"), suggest(closest(wanted, names())));
                let (severity, message) = if self.certain {
                    (Severity::Error, format!("has no {noun} {quoted}; it has {all}"))
                } else {
                    (
                        Severity::Warning,
                        format!("had no {noun} {quoted} when last seen; it had {all}"),
                    )
                };
                at.report(severity, missing, format!("LibvirtHost {host} {message}{guess}"));
            }
        }
    }
}
