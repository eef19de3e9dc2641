//! Finds the addresses that DHCP gave a running guest. libvirt has no event for them, so a NIC
//! without one is asked about with back-off, and the others at each pass.

use std::net::IpAddr;

use caplv_crds::ValidMachine;
use caplv_crds::machine::{
    AddressSource, AddressType, DhcpAddress, MachineAddress, NetworkType, Nic,
};
use caplv_libvirt::{DomainState, InterfaceAddress};
use uuid::Uuid;

use super::Pass;
use super::observe::Domain;
use crate::host::{self, Link};
use crate::pacing::Backoff;

/// A guest can take any number of leases, and Cluster API takes 256 addresses in all.
const MOST_LEASES_OF_A_NIC: usize = 4;

struct DhcpNic {
    mac: String,
    nic: Nic,
}

#[derive(Default)]
struct Tables {
    leases: Vec<InterfaceAddress>,
    neighbours: Vec<InterfaceAddress>,
}

impl Pass<'_> {
    /// Adds them to the addresses that the spec and its pools give.
    pub(super) async fn report_dhcp_addresses(
        &mut self,
        link: &Link,
        uuid: Uuid,
        domain: &Domain,
        backoff: &mut Backoff,
    ) {
        let nics = ValidMachine::parse(&self.machine)
            .map(|machine| dhcp_nics(machine, uuid))
            .unwrap_or_default();
        if nics.is_empty() {
            return;
        }
        let status = &mut self.status;
        status
            .addresses
            .retain(|each| status.dhcp_addresses.iter().all(|dhcp| dhcp.address != each.address));
        match domain.state {
            DomainState::Running => {
                match tables(link, uuid, &nics).await {
                    Ok(mut tables) => {
                        tables.leave_out(&status.addresses);
                        let known = &status.dhcp_addresses;
                        status.dhcp_addresses =
                            nics.iter().flat_map(|nic| nic.addresses(&tables, known)).collect();
                    }
                    Err(error) => tracing::warn!(%error, "failed to read the guest's addresses"),
                }
                let found = &status.dhcp_addresses;
                if nics.iter().any(|nic| found.iter().all(|each| each.mac_address != nic.mac)) {
                    self.wake_by(backoff.fail());
                }
            }
            // Its addresses may go to others now.
            DomainState::Shutoff(_) => (status.dhcp_addresses, *backoff) = Default::default(),
            _ => {}
        }
        let status = &mut self.status;
        status.addresses.extend(status.dhcp_addresses.iter().map(|each| MachineAddress {
            type_: AddressType::InternalIP,
            address: each.address.clone(),
        }));
    }
}

fn dhcp_nics(machine: ValidMachine, uuid: Uuid) -> Vec<DhcpNic> {
    let nics = machine.nics.into_iter().enumerate().filter(|(_, nic)| nic.dhcp4 || nic.dhcp6);
    nics.map(|(index, nic)| DhcpNic { mac: nic.mac_in(uuid, index).to_string(), nic }).collect()
}

async fn tables(link: &Link, uuid: Uuid, nics: &[DhcpNic]) -> Result<Tables, host::Error> {
    let mut tables = Tables::default();
    // A host with only bridges may have no network driver to ask.
    if nics.iter().any(|each| each.nic.type_ == NetworkType::Network) {
        tables.leases = link.libvirt.leases(uuid).await?;
    }
    let has_lease = |each: &DhcpNic| tables.leases.iter().any(|lease| lease.mac == each.mac);
    if nics.iter().any(|each| each.nic.dhcp4 && !has_lease(each)) {
        tables.neighbours = link.neighbours().await?;
    }
    tables.leases.sort();
    tables.neighbours.sort();
    Ok(tables)
}

impl Tables {
    fn leave_out(&mut self, fixed: &[MachineAddress]) {
        for table in [&mut self.leases, &mut self.neighbours] {
            table
                .retain(|entry| fixed.iter().all(|each| each.address.parse() != Ok(entry.address)));
        }
    }
}

impl DhcpNic {
    fn addresses(&self, tables: &Tables, known: &[DhcpAddress]) -> Vec<DhcpAddress> {
        let leases = self.listed(&tables.leases, AddressSource::Lease).take(MOST_LEASES_OF_A_NIC);
        let leases: Vec<_> = leases.collect();
        if !leases.is_empty() {
            return leases;
        }
        // Neighbours are forgotten within minutes, and a Node may answer for virtual addresses
        // too. So one is chosen, and stays until the guest is seen only with others.
        let seen: Vec<_> = self.listed(&tables.neighbours, AddressSource::Neighbour).collect();
        let chosen = known
            .iter()
            .filter(|each| each.mac_address == self.mac && each.source == AddressSource::Neighbour)
            .find(|each| seen.is_empty() || seen.contains(each));
        chosen.or(seen.first()).into_iter().cloned().collect()
    }

    fn listed<'a>(
        &'a self,
        table: &'a [InterfaceAddress],
        source: AddressSource,
    ) -> impl Iterator<Item = DhcpAddress> + 'a {
        let is_from_dhcp =
            |address: IpAddr| if address.is_ipv4() { self.nic.dhcp4 } else { self.nic.dhcp6 };
        let entries =
            table.iter().filter(move |entry| entry.mac == self.mac && is_from_dhcp(entry.address));
        entries.map(move |entry| DhcpAddress {
            address: entry.address.to_string(),
            mac_address: self.mac.clone(),
            source,
        })
    }
}
