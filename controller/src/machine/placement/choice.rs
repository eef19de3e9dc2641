//! Which host a machine gets. A pure function of the hosts and their loads.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::fmt;

use caplv_crds::host::{Inventory, Room};
use caplv_crds::machine::{AllocationSpec, LEAST_MEMORY_MB, NetworkType, RootDisk, RootStorage};
use caplv_crds::{HostUri, LibvirtHost, Mode, ValidMachine};
use kube::ResourceExt;
use kube::core::SelectorExt;

use crate::host::signed;
use crate::ledger::Load;

const MIB: u64 = 1 << 20;

pub struct Request<'a> {
    pub machine: &'a ValidMachine,
    pub failure_domain: Option<&'a str>,
    /// The cluster's managed network, if this machine uses it.
    pub managed_network: Option<&'a str>,
    /// The host of the machines that use it already.
    pub network_host: Option<&'a str>,
    /// For a control-plane machine, how many of its peers each host has.
    pub peers: HashMap<&'a str, usize>,
}

pub struct Candidate<'a> {
    pub name: &'a str,
    pub host: &'a LibvirtHost,
    pub ready: bool,
    pub load: Load,
}

/// Why a host does not fit, in the order of the checks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Misfit {
    Selector,
    NotReady,
    Cordoned,
    FailureDomain,
    SessionMode,
    Pool,
    Network,
    ManagedNetwork,
    MaxMachines,
    Memory,
    Cpus,
}

/// How many hosts failed on each check.
#[derive(Debug, Default, PartialEq)]
pub struct NoFit(pub BTreeMap<Misfit, usize>);

impl Misfit {
    pub fn is_lack_of_room(&self) -> bool {
        matches!(self, Self::MaxMachines | Self::Memory | Self::Cpus)
    }
}

/// Of the hosts that fit: the fewest control-plane peers, then the most memory, the most CPUs, and
/// the first name.
pub fn choose<'a>(
    request: &Request<'_>,
    candidates: impl IntoIterator<Item = Candidate<'a>>,
) -> Result<(&'a str, AllocationSpec), NoFit> {
    let mut no_fit = NoFit::default();
    let fitting = candidates.into_iter().filter_map(|candidate| {
        let tried = request.try_on(&candidate);
        let (room, allocation) =
            tried.map_err(|misfit| *no_fit.0.entry(misfit).or_default() += 1).ok()?;
        let peers = request.peers.get(candidate.name).copied().unwrap_or_default();
        Some(((peers, Reverse((room.memory_mb.left, room.vcpus.left)), candidate.name), allocation))
    });
    let best = fitting.min_by_key(|(rank, _)| *rank);
    best.map(|((.., name), allocation)| (name, allocation)).ok_or(no_fit)
}

fn require(holds: bool, misfit: Misfit) -> Result<(), Misfit> {
    if holds { Ok(()) } else { Err(misfit) }
}

impl Request<'_> {
    fn try_on(
        &self,
        Candidate { name, host, ready, load }: &Candidate<'_>,
    ) -> Result<(Room, AllocationSpec), Misfit> {
        let (spec, selector) = (&host.spec, self.machine.host_selector.as_ref());
        require(selector.is_none_or(|selector| selector.matches(host.labels())), Misfit::Selector)?;
        let known = host.room(load.vcpus, load.memory_mb).zip(host.inventory());
        let (room, inventory) = known.filter(|_| *ready).ok_or(Misfit::NotReady)?;
        require(!spec.unschedulable, Misfit::Cordoned)?;
        require(
            self.failure_domain.is_none_or(|domain| spec.failure_domain() == Some(domain)),
            Misfit::FailureDomain,
        )?;
        // On a host that the user named, the preflight says more exactly what is missing.
        if self.machine.host.is_none() {
            self.check_equipment(host, inventory)?;
        }
        require(self.network_host.is_none_or(|holder| holder == *name), Misfit::ManagedNetwork)?;
        require(spec.max_machines.is_none_or(|most| load.machines < most), Misfit::MaxMachines)?;
        Ok((room, self.allocate(host, room)?))
    }

    fn check_equipment(&self, host: &LibvirtHost, inventory: &Inventory) -> Result<(), Misfit> {
        let ValidMachine { root_disk, additional_disks, nics, .. } = self.machine;
        let is_session =
            || host.spec.uri.parse().is_ok_and(|uri: HostUri| uri.mode == Mode::Session);
        require(
            nics.iter().all(|nic| nic.type_ == NetworkType::Bridge) || !is_session(),
            Misfit::SessionMode,
        )?;

        let root_pool = match &root_disk.storage {
            RootStorage::Pool(name) => Some(name),
            RootStorage::Ephemeral(_) => None,
        };
        let disk_pools = additional_disks.iter().map(|disk| &disk.storage_pool);
        let mut pools = disk_pools.chain(root_pool).chain([&root_disk.base_image_pool]);
        require(
            pools.all(|name| inventory.pools.iter().any(|pool| pool.active && pool.name == *name)),
            Misfit::Pool,
        )?;

        let connected = nics.iter().all(|nic| match nic.type_ {
            NetworkType::Bridge => inventory.bridges.contains(&nic.name),
            NetworkType::Network => {
                self.managed_network == Some(&nic.name)
                    || inventory
                        .networks
                        .iter()
                        .any(|network| network.active && network.name == nic.name)
            }
        });
        require(connected, Misfit::Network)
    }

    /// What the machine asks for; where it asks for nothing, all that its own tmpfs leaves.
    fn allocate(&self, host: &LibvirtHost, room: Room) -> Result<AllocationSpec, Misfit> {
        let ValidMachine { domain, root_disk, allocation, .. } = self.machine;
        let given_mb = allocation.map_or(0, |given| signed(given.ephemeral_mb));
        let ephemeral_mb = tmpfs_charge_mb(root_disk, host).max(given_mb);
        let vcpus = allocation
            .map(|given| given.vcpus)
            .or(domain.vcpus)
            .map_or(room.vcpus.all(), i64::from);
        let memory_mb = allocation.map(|given| given.memory_mb).or(domain.memory_mb);
        let memory_mb = memory_mb.map_or(room.memory_mb.all().saturating_sub(ephemeral_mb), signed);
        require(
            memory_mb >= LEAST_MEMORY_MB
                && room.memory_mb.holds(memory_mb.saturating_add(ephemeral_mb)),
            Misfit::Memory,
        )?;
        require(vcpus >= 1 && room.vcpus.holds(vcpus), Misfit::Cpus)?;
        Ok(AllocationSpec { vcpus, memory_mb, ephemeral_mb })
    }
}

/// The lesser of the tmpfs's cap on this host and what the disk can grow to.
pub fn tmpfs_charge_mb(disk: &RootDisk, host: &LibvirtHost) -> i64 {
    let RootStorage::Ephemeral(cap) = disk.storage else { return 0 };
    let capacity = host.status.as_ref().and_then(|status| status.capacity).unwrap_or_default();
    let total = capacity.total_memory_mb.unsigned_abs().saturating_mul(MIB);
    signed(cap.bytes(total).min(disk.size).div_ceil(MIB))
}

impl Misfit {
    /// The verb for one host and for several, and the rest of the clause.
    fn words(self) -> ([&'static str; 2], &'static str) {
        const IS: [&str; 2] = ["is", "are"];
        const LACKS: [&str; 2] = ["lacks", "lack"];
        match self {
            Self::Selector => (LACKS, "the selector's labels"),
            Self::NotReady => (IS, "not ready"),
            Self::Cordoned => (IS, "cordoned"),
            Self::FailureDomain => (IS, "outside the Machine's failure domain"),
            Self::SessionMode => (IS, "in session mode"),
            Self::Pool => (LACKS, "a storage pool"),
            Self::Network => (LACKS, "a bridge or network"),
            Self::ManagedNetwork => (IS, "apart from the managed network's other machines"),
            Self::MaxMachines => (IS, "at maxMachines"),
            Self::Memory => (LACKS, "memory"),
            Self::Cpus => (LACKS, "CPUs"),
        }
    }
}

impl fmt::Display for NoFit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "0 of {} hosts fit", self.0.values().sum::<usize>())?;
        let mut counts: Vec<_> = self.0.iter().collect();
        counts.sort_by_key(|(_, count)| Reverse(**count));
        counts.into_iter().enumerate().try_for_each(|(index, (misfit, count))| {
            let ([one, several], rest) = misfit.words();
            let (separator, verb) =
                (if index == 0 { ':' } else { ',' }, if *count == 1 { one } else { several });
            write!(out, "{separator} {count} {verb} {rest}")
        })
    }
}
