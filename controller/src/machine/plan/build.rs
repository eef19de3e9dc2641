//! From any state short of the first start to a running domain.

use caplv_crds::machine::RootStorage;
use caplv_libvirt::{DomainState, ShutoffReason};

use super::wants_autostart;
use crate::machine::blueprint::{Blueprint, Order};
use crate::machine::observe::{Domain, Site};
use crate::machine::step::{Plan, Step};

/// Whether the guest has run, and so may have spent its join token.
pub fn has_started(domain: &Domain) -> bool {
    use ShutoffReason::{FailedToStart, Unknown};
    !matches!(domain.state, DomainState::Shutoff(Unknown | FailedToStart) | DomainState::Starting)
}

/// A volume's existence does not show that it is whole, so what an interrupted build left is made
/// again. Only a start, even a failed one, vouches for the volumes: it comes after them all.
pub fn build(order: &Order<'_>, blueprint: Blueprint, site: &Site) -> Plan {
    let Order { footprint, machine, cleared, .. } = order;
    let (uuid, home) = (footprint.uuid, &cleared.home.pool);
    let exists = |step: &Step| step.volume().is_some_and(|volume| site.volumes.contains(&volume));
    let start = match blueprint.domain.mark.first_boot {
        true => Step::StartFirstBoot(Box::new(blueprint.domain.clone())),
        false => Step::Start(uuid),
    };
    let define = Step::Define(Box::new(blueprint.domain));
    let autostart = wants_autostart(machine.restart_policy, footprint)
        .then_some(Step::SetAutostart(uuid, true));
    let start = [start].into_iter().chain(autostart);

    let state = site.domain.ours().map(|domain| domain.state);
    if state == Some(DomainState::Shutoff(ShutoffReason::FailedToStart))
        && blueprint.volumes.iter().all(exists)
    {
        return Plan::default().then([define]).then(start);
    }

    let mut plan = Plan::default().then(state.map(|_| Step::Undefine(uuid)));
    let mut stale: Vec<_> = site
        .volumes
        .iter()
        .filter(|volume| footprint.is_disposable(&volume.name))
        .cloned()
        .collect();
    if let RootStorage::Ephemeral(size) = machine.root_disk.storage {
        let pool = site.pools.tmpfs(footprint);
        let mount = Step::MountTmpfs { name: footprint.stem.clone(), size: size.to_string() };
        let define_pool = pool
            .is_none()
            .then(|| Step::DefinePool { pool: home.clone(), tmpfs: footprint.stem.clone() });
        plan = plan.then([mount].into_iter().chain(define_pool));
        if !pool.is_some_and(|pool| pool.active) {
            plan = plan.then([Step::StartPool(home.clone())]);
        }
        if pool.is_some_and(|pool| !pool.active) {
            // An inactive pool lists nothing, but its tmpfs may hold an earlier attempt.
            stale.extend(footprint.home_volumes().map(|name| home.volume(name)));
        }
    }
    // A retained disk that is there already may hold an earlier machine's data.
    let is_kept = |step: &Step| {
        exists(step) && step.volume().is_some_and(|volume| !footprint.is_disposable(&volume.name))
    };
    let volumes = blueprint.volumes.into_iter().filter(|step| !is_kept(step));
    plan.then(stale.into_iter().map(Step::DeleteVolume)).then(volumes.chain([define])).then(start)
}
