//! A machine's NICs taken together.

use std::collections::{BTreeSet, HashSet};

use super::{LibvirtMachineSpec, NetworkSpec, NetworkType, Vrf};
use crate::MacAddress;
use crate::finding::At;
use crate::value::ip;

pub fn nic_name(index: usize) -> String {
    format!("net{index}")
}

impl LibvirtMachineSpec {
    /// `net0` first.
    pub fn nics(&self) -> impl Iterator<Item = &NetworkSpec> {
        [&self.network].into_iter().chain(&self.additional_networks)
    }

    /// Visits each NIC with its index. `at` is the spec.
    pub(crate) fn each_nic(&self, at: At<'_>, visit: &mut dyn FnMut(usize, &NetworkSpec, At<'_>)) {
        visit(0, &self.network, at.field("network"));
        for (index, nic) in self.additional_networks.iter().enumerate() {
            visit(index + 1, nic, at.field("additionalNetworks").index(index));
        }
    }

    /// The libvirt networks that its NICs name. Reads an invalid spec too.
    pub fn libvirt_networks(&self) -> Vec<String> {
        let attached = self.nics().filter(|nic| nic.type_ == NetworkType::Network);
        BTreeSet::from_iter(attached.map(|nic| nic.name.clone())).into_iter().collect()
    }
}

/// An address may repeat in another VRF. A MAC may not repeat: the guest finds its NICs by it.
pub(super) fn check_repeats(spec: &LibvirtMachineSpec, vrfs: &[Vrf], at: At<'_>) {
    let (mut addresses, mut macs) = (HashSet::new(), HashSet::new());
    spec.each_nic(at, &mut |index, nic, at| {
        let vrf = vrfs.iter().position(|vrf| vrf.members.contains(&index));
        at.field("addresses").each(&nic.addresses, |text, at| {
            let ip = ip::interface(text).ok()?.addr();
            (!addresses.insert((vrf, ip)))
                .then(|| at.error(format!("{ip} is listed twice; remove one")))
        });
        let mac = nic.mac_address.as_ref().and_then(|text| text.parse::<MacAddress>().ok());
        if let Some(mac) = mac.filter(|mac| !macs.insert(*mac)) {
            at.field("macAddress").error(format!("{mac} is on two NICs; remove or change one"));
        }
    });
}
