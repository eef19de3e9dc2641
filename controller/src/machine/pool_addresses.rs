//! A machine's addresses from IPAM pools. They are claimed once it is placed, and released once
//! its VM is gone.

use caplv_crds::ip_pool::IpPoolRef;
use caplv_crds::lookup::cluster_name_of;
use caplv_crds::machine::{Family, Nic, nic_name};
use caplv_crds::{LibvirtMachine, ValidMachine};
use futures::future::try_join_all;

use super::halt::{Halt, Reason};
use super::{Host, Pass};
use crate::ipam::{self, Address};
use crate::watch::Key;

/// One entry of a NIC's `addressesFromPools`.
struct Request<'a> {
    nic: usize,
    pool: &'a IpPoolRef,
    claim: Key,
}

/// Read from the raw spec, since an invalid machine's claims must be released too.
fn requests(machine: &LibvirtMachine) -> Vec<Request<'_>> {
    let spec = &machine.spec;
    let entries = spec.nics().enumerate().flat_map(|(nic, network)| {
        network.addresses_from_pools.iter().enumerate().map(move |(index, pool)| (nic, index, pool))
    });
    let requests = entries.filter_map(|(nic, index, pool)| {
        let (purpose, uuid) = (format!("{}-{index}", nic_name(nic)), spec.uuid()?.to_string());
        Some(Request { nic, pool, claim: ipam::claim_key(&Key::of(machine), &purpose, &uuid) })
    });
    requests.collect()
}

impl Pass<'_> {
    /// `machine` with its pools' addresses and gateways, once every pool has answered.
    pub(super) async fn claim_addresses(
        &self,
        machine: ValidMachine,
        host: &Host,
    ) -> Result<ValidMachine, Halt> {
        let requests = requests(&self.machine);
        if requests.is_empty() {
            return Ok(machine);
        }
        // For as long as the host is registered, it may have the VM.
        let keeper = self.context.caches.hosts.get(&host.key).ok_or(Halt::NoNews)?;
        let cluster = cluster_name_of(&*self.machine).unwrap_or_default();
        let answers = try_join_all(requests.iter().map(|Request { pool, claim, .. }| {
            let claim = ipam::new_claim(claim, pool, cluster, &*self.machine, &*keeper);
            ipam::obtain(self.context, self.interests, claim)
        }));
        let answers = answers.await?.into_iter().collect::<Result<Vec<_>, _>>();
        let answers = answers.map_err(|why| Reason::WaitingForAddress.because(why))?;
        let answers = || requests.iter().map(|request| request.nic).zip(&answers);

        let unusable = |why: String| {
            Reason::InvalidPoolAddress.because(format!("with its pools' addresses, {why}"))
        };
        // As if the user had written them, so that every rule for an address holds for these.
        let mut written = LibvirtMachine::clone(&self.machine);
        let spec = &mut written.spec;
        let nics = [&mut spec.network].into_iter().chain(&mut spec.additional_networks);
        for (index, nic) in nics.enumerate() {
            nic.addresses_from_pools.clear();
            let own = answers().filter(|(nic, _)| *nic == index);
            nic.addresses.extend(own.map(|(_, address)| address.with_prefix()));
        }
        match self.review(&self.context.ledger.lock(), &written) {
            Err(Halt::Because(Reason::InvalidSpec, why)) => return Err(unusable(why)),
            reviewed => reviewed?,
        }
        let mut machine = ValidMachine::parse(&written).map_err(|it| unusable(it.to_string()))?;
        for (index, address) in answers() {
            if let Some(nic) = machine.nics.get_mut(index) {
                take_gateway(nic, address).map_err(unusable)?;
            }
        }
        Ok(machine)
    }

    /// Adds the addresses that the machine's claims hold. False if any of them is not to be found.
    pub(super) fn add_held_addresses(&self, machine: &mut ValidMachine) -> bool {
        let mut complete = true;
        for Request { nic, claim, .. } in requests(&self.machine) {
            let held = ipam::held(self.context, self.interests, &claim);
            match (machine.nics.get_mut(nic), held.and_then(|it| it.with_prefix().parse().ok())) {
                (Some(nic), Some(address)) => nic.addresses.push(address),
                _ => complete = false,
            }
        }
        complete
    }

    pub(super) async fn release_addresses(&self) -> kube::Result<()> {
        let requests = requests(&self.machine);
        let releases = requests.iter().map(|request| ipam::release(self.context, &request.claim));
        try_join_all(releases).await.map(drop)
    }
}

/// A default route that the user wrote, or an earlier pool's, comes first.
fn take_gateway(nic: &mut Nic, address: &Address) -> Result<(), String> {
    let Some(gateway) = address.gateway()? else { return Ok(()) };
    let family = Family::of(gateway);
    let has_one = nic.gateways.iter().any(|own| Family::of(*own) == family)
        || nic.routes.iter().any(|route| route.to == family.everywhere() && route.table.is_none());
    if !has_one {
        nic.gateways.push(gateway);
    }
    Ok(())
}
