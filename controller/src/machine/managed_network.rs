//! A cluster's own NAT network exists on a host from its first machine there until its last.

use caplv_crds::cluster::ManagedNetwork;
use caplv_crds::lookup::cluster_name_of;
use caplv_libvirt::xml::{Mark, NatNetwork, NetworkDescription};
use caplv_libvirt::{Code, Network, ResultExt};
use futures::future::try_join_all;
use ipnet::Ipv4Net;

use super::halt::{Halt, Reason};
use super::step::{Plan, Step};
use super::{Host, Pass};
use crate::host::{Error, Link};
use crate::identity::derived_uuid;

struct Seen {
    network: Network,
    active: bool,
    description: NetworkDescription,
}

impl Pass<'_> {
    /// The cluster's managed network, if this machine uses it.
    pub(super) fn managed_network(&self) -> Option<ManagedNetwork> {
        let cluster =
            self.context.caches.libvirt_clusters.get(&self.cluster.as_ref()?.infrastructure()?)?;
        self.machine.spec.libvirt_networks().iter().find_map(|name| cluster.managed_network(name))
    }

    /// The UUID needs no cluster, which may be gone by the time that the machine is deleted.
    fn own_network(&self, name: &str) -> Network {
        Network {
            name: name.into(),
            uuid: derived_uuid(&[&self.key.namespace, "", "network", name]),
        }
    }

    /// Makes the managed network if it is missing, and keeps the machine off other clusters'.
    pub(super) async fn ensure_networks(&self, host: &Host) -> Result<(), Halt> {
        let used = self.machine.spec.libvirt_networks();
        if used.is_empty() {
            return Ok(());
        }
        let _turn = host.link.network_changes.lock().await;
        let listed = host.link.libvirt.networks().await.map_err(Error::from)?;
        let seen = describe(&host.link, listed).await?;
        let cluster = cluster_name_of(&*self.machine).unwrap_or_default();
        let mark = Mark {
            namespace: self.key.namespace.to_string(),
            name: cluster.into(),
            ..Mark::default()
        };
        let is_others = |seen: &&Seen| seen.description.mark().is_some_and(|owner| *owner != mark);
        if let Some(Seen { network, .. }) =
            seen.iter().filter(is_others).find(|seen| used.contains(&seen.network.name))
        {
            let message = format!(
                "libvirt network {} is another cluster's managed network; use another name",
                network.name
            );
            return Err(Reason::NetworkAlreadyExists.because(message));
        }
        let Some(wanted) = self.managed_network() else { return Ok(()) };
        let network = self.own_network(&wanted.name);
        let start = [Step::StartNetwork(network.clone())];
        let plan = match seen.iter().find(|seen| seen.network.name == wanted.name) {
            Some(theirs) if theirs.network != network || theirs.description.mark().is_none() => {
                let message = format!(
                    "the host has a libvirt network {} that is not this cluster's; remove it, or use another name",
                    wanted.name
                );
                return Err(Reason::NetworkAlreadyExists.because(message));
            }
            Some(ours) if ours.active => return Ok(()),
            Some(_) => Plan::default().then(start),
            None => {
                refuse_overlap(wanted.subnet, &seen, &host.link.routes().await?)?;
                let (gateway, dhcp) = (wanted.gateway(), wanted.dhcp_range());
                let definition =
                    NatNetwork { network, mark, gateway, prefix: wanted.subnet.prefix_len(), dhcp };
                Plan::default().then([Step::DefineNetwork(definition)]).then(start)
            }
        };
        Ok(plan.apply(&host.link).await?)
    }

    /// Call once the VM is gone. Of several machines that go at once, the last removes the network.
    pub(super) async fn leave_networks(&self, host: &Host) -> Result<(), Halt> {
        let used = self.machine.spec.libvirt_networks();
        if used.is_empty() {
            return Ok(());
        }
        let _turn = host.link.network_changes.lock().await;
        // A machine that never ran may be on a host that has no network driver at all.
        let listed = match self.machine.spec.is_provisioned() {
            true => host.link.libvirt.networks().await,
            false => host.link.libvirt.usable_networks().await,
        };
        let seen = describe(&host.link, listed.map_err(Error::from)?).await?;
        let steps: Vec<_> = {
            let ledger = self.context.ledger.lock();
            let is_needed = |name: &String, cluster: &str| {
                let mut neighbours = ledger.tenants(&host.key);
                neighbours
                    .any(|other| other.cluster.as_deref() == Some(cluster) && other.uses(name))
            };
            // A machine that was refused another cluster's network must not remove it.
            let is_spare = |Seen { network, description, .. }: &Seen| {
                let Some(Mark { name: cluster, .. }) = description.mark() else { return false };
                used.contains(&network.name)
                    && *network == self.own_network(&network.name)
                    && cluster_name_of(&*self.machine).is_none_or(|own| own == cluster)
                    && description.connections == 0
                    && !is_needed(&network.name, cluster)
            };
            seen.into_iter()
                .filter(is_spare)
                .map(|seen| Step::RemoveNetwork(seen.network))
                .collect()
        };
        Ok(Plan::default().then(steps).apply(&host.link).await?)
    }
}

async fn describe(link: &Link, listed: Vec<(Network, bool)>) -> Result<Vec<Seen>, Error> {
    let described = listed.into_iter().map(async |(network, active)| {
        let description =
            link.libvirt.describe_network(&network).await.unless(&[Code::NO_NETWORK])?;
        Ok::<_, Error>(description.map(|description| Seen { network, active, description }))
    });
    Ok(try_join_all(described).await?.into_iter().flatten().collect())
}

/// An overlap would divert the host's own traffic. Inactive networks count: they may be started.
fn refuse_overlap(
    wanted: Ipv4Net,
    networks: &[Seen],
    routes: &[(String, Ipv4Net)],
) -> Result<(), Halt> {
    let of_networks = networks.iter().flat_map(|seen| {
        seen.description
            .subnets()
            .map(|subnet| (format!("libvirt network {}", seen.network.name), subnet))
    });
    let of_routes =
        routes.iter().map(|(device, subnet)| (format!("the route through {device}"), *subnet));
    // Default routes, also a VPN's two halves, cover everything.
    let mut taken = of_networks.chain(of_routes.filter(|(_, subnet)| subnet.prefix_len() > 1));
    match taken.find(|(_, subnet)| subnet.contains(&wanted) || wanted.contains(subnet)) {
        Some((holder, subnet)) => Err(Reason::SubnetOverlap.because(format!(
            "managedNetwork.subnet {wanted} overlaps {subnet} of {holder} on the host; remove that, or recreate the cluster with another subnet"
        ))),
        None => Ok(()),
    }
}
