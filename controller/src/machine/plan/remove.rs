//! From a stopped machine to a host without it. Each thing is found by its own mark, so the order
//! matters only for the tmpfs, which its pool must let go of first.

use caplv_libvirt::Volume;

use crate::host::tmpfs::Tmpfs;
use crate::machine::footprint::Footprint;
use crate::machine::observe::{Pools, Presence};
use crate::machine::step::{Plan, Step};

pub fn remove(
    footprint: &Footprint,
    domain: &Presence,
    pools: &Pools,
    volumes: Vec<Volume>,
    tmpfs: Tmpfs,
) -> Plan {
    let undefine = domain.ours().map(|_| Step::Undefine(footprint.uuid));
    let volumes = volumes
        .into_iter()
        .filter(|volume| footprint.is_disposable(&volume.name))
        .map(Step::DeleteVolume);
    let pool = pools.tmpfs(footprint).map(|state| Step::RemovePool(state.pool.clone()));
    let unmount =
        (tmpfs != Tmpfs::Absent).then(|| Step::UnmountTmpfs { name: footprint.stem.clone() });
    Plan::default().then(undefine.into_iter().chain(volumes).chain(pool)).then(unmount)
}
