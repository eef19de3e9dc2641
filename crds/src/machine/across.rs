//! A machine against its cluster's managed network, and its host's mode, state and inventory.

use std::sync::Arc;

use super::{LibvirtMachine, LibvirtMachineSpec, NetworkSpec, NetworkType};
use crate::finding::{At, Cause, Severity};
use crate::host::Room;
use crate::lookup::{Lookup, ObjectKey, cluster_name_of, name_of, namespace_of};
use crate::value::{HostUri, Mode, name};
use crate::wording::{Quoted, closest, list, suggest};
use crate::{LibvirtCluster, LibvirtHost};

/// Only called when a rule needs the answer, since a miss costs the webhook a live read.
type FindCluster<'a> = &'a dyn Fn() -> Option<Arc<LibvirtCluster>>;

/// `at` is the machine's spec.
pub(super) fn check(machine: &LibvirtMachine, others: &dyn Lookup, at: At<'_>) {
    let (spec, namespace) = (&machine.spec, namespace_of(machine));
    let cluster = || others.cluster(&ObjectKey::new(namespace, cluster_name_of(machine)?));
    spec.each_nic(at, &mut |_, nic, at| check_managed_addresses(nic, &cluster, at));

    let Some(name) = spec.host_name().filter(|name| name::object(name).is_ok()) else { return };
    let host = others.host(&ObjectKey::new(namespace, name));
    if let Some(state) = unavailable(host.as_deref()).or_else(|| full(host.as_deref()?, spec)) {
        let message = format!("LibvirtHost {} {state}; the machine will wait", Quoted(name));
        at.field("hostRef.name").report(Severity::Warning, Cause::OtherObject, message);
    }
    let Some(host) = host else { return };
    // A machine that was moved or restored has its VM already, whatever the inventory says.
    let certain = host.inventory_is_evidence(others.now()) && !spec.is_provisioned();
    if let Some(inventory) = host.inventory() {
        let known = inventory.pools.iter().map(|pool| (pool.name.as_str(), pool.active)).collect();
        check_pools(spec, &Listing { host: name, noun: "storage pool", known, certain }, at);
    }
    spec.each_nic(at, &mut |_, nic, at| {
        if nic.type_ == NetworkType::Network {
            check_network(nic, &host, &cluster, certain, at);
        }
    });
}

fn check_managed_addresses(nic: &NetworkSpec, cluster: FindCluster<'_>, at: At<'_>) {
    if nic.type_ == NetworkType::Network
        && nic.vlan.is_none()
        && !nic.addresses.is_empty()
        && let Some(network) = cluster().and_then(|cluster| cluster.managed_network(&nic.name))
    {
        at.field("addresses").each(&nic.addresses, |text, at| network.check_address(text, at));
    }
}

fn check_network(
    nic: &NetworkSpec,
    host: &LibvirtHost,
    cluster: FindCluster<'_>,
    certain: bool,
    at: At<'_>,
) {
    if host.spec.uri.parse().is_ok_and(|uri: HostUri| uri.mode == Mode::Session) {
        let message = format!(
            "\"network\" cannot work on LibvirtHost {}, because a session-mode daemon has no \
             libvirt networks; use type \"bridge\" with the name of a bridge, such as \"virbr0\"",
            Quoted(name_of(host))
        );
        return at.field("type").report(Severity::Error, Cause::NetworkTypeUnsupported, message);
    }
    let Some(inventory) = host.inventory().filter(|_| nic.parse_name().is_ok()) else { return };
    let listed = inventory.networks.iter().any(|network| network.name == nic.name);
    let cluster = if listed { None } else { cluster() };
    if cluster.as_ref().is_some_and(|cluster| cluster.managed_network(&nic.name).is_some()) {
        return;
    }
    // A cluster that is not there yet may bring the network with it.
    let certain = certain && (listed || cluster.is_some());
    let known = inventory.networks.iter().map(|net| (net.name.as_str(), net.active)).collect();
    let networks = Listing { host: name_of(host), noun: "libvirt network", known, certain };
    networks.check(&nic.name, Cause::NetworkNotFound, at.field("name"));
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

fn check_pools(spec: &LibvirtMachineSpec, pools: &Listing<'_>, at: At<'_>) {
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
struct Listing<'a> {
    host: &'a str,
    noun: &'static str,
    known: Vec<(&'a str, bool)>,
    /// Whether a name's absence is a refusal.
    certain: bool,
}

impl Listing<'_> {
    fn check(&self, wanted: &str, missing: Cause, at: At<'_>) {
        let (host, noun, quoted) = (Quoted(self.host), self.noun, Quoted(wanted));
        match self.known.iter().find(|(name, _)| *name == wanted) {
            Some((_, true)) => {}
            Some((_, false)) => at.report(
                Severity::Warning,
                Cause::OtherObject,
                format!("the {noun} {quoted} is not active on LibvirtHost {host}; start it there"),
            ),
            None => {
                let names = || self.known.iter().map(|(name, _)| *name);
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
