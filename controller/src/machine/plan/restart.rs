//! From a domain that has been started before to a running one.

use caplv_crds::names;
use caplv_libvirt::Pool;

use crate::machine::footprint::{Footprint, Home};
use crate::machine::observe::Domain;
use crate::machine::step::{Plan, Step};

pub fn restart(domain: &Domain, footprint: &Footprint) -> Plan {
    Plan::default().then(remove_overlay(domain, footprint)).then([Step::Start(footprint.uuid)])
}

/// libvirt puts an overlay on the save guard at each start. A daemon that dies during one leaves
/// that file, and then refuses every start because of it.
pub(super) fn remove_overlay(domain: &Domain, footprint: &Footprint) -> Option<Step> {
    let Home::Tmpfs(uuid) = footprint.home else { return None };
    let pool = Pool { name: names::ephemeral_pool_name(&domain.name), uuid };
    let overlay = format!("{}.TRANSIENT-{}", footprint.save_guard_volume(), domain.name);
    Some(Step::DeleteStray(pool, overlay))
}
