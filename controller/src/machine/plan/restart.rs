//! From a domain that has been started before to a running one.

use caplv_libvirt::Pool;

use crate::machine::footprint::Footprint;
use crate::machine::observe::Domain;
use crate::machine::step::{Plan, Step};

pub fn restart(domain: &Domain, footprint: &Footprint, tmpfs_pool: Option<&Pool>) -> Plan {
    let mut plan = Plan::default();
    if let Some(pool) = tmpfs_pool {
        plan = then_remove_overlay(plan, domain, footprint, pool);
    }
    plan.then([Step::Start(footprint.uuid)])
}

/// libvirt puts an overlay on the save guard at each start. A daemon that dies during one leaves
/// that file unlisted, and then refuses every start because of it.
pub(super) fn then_remove_overlay(
    plan: Plan,
    domain: &Domain,
    footprint: &Footprint,
    tmpfs_pool: &Pool,
) -> Plan {
    let overlay = format!("{}.TRANSIENT-{}", footprint.save_guard_volume(), domain.name);
    plan.then([Step::RefreshPool(tmpfs_pool.clone())])
        .then([Step::DeleteVolume(tmpfs_pool.volume(overlay))])
}
