//! What a host has that its events keep current: pools, networks and other people's domains.

use caplv_crds::host::{InventoryNetwork, InventoryPool};
use caplv_libvirt::{Code, ResultExt};
use futures::future::try_join_all;
use uuid::Uuid;

use super::{Link, tmpfs};

/// `caplv-host reclaim` defines a pool of this name: libvirt announces it, and keeps it over a reboot.
pub const RECLAIM_MARK: &str = "caplv-reclaimed";

pub(super) type IsTenant<'a> = &'a (dyn Fn(Uuid) -> bool + Sync);

pub(super) struct Holdings {
    /// By name, without the reclaim mark and machines' own tmpfs pools, which no machine may name.
    pub pools: Vec<InventoryPool>,
    pub networks: Vec<InventoryNetwork>,
    pub foreign_vcpus: u64,
    pub foreign_memory_mb: u64,
    pub reclaimed: bool,
}

pub(super) async fn holdings(
    link: &Link,
    is_tenant: IsTenant<'_>,
) -> caplv_libvirt::Result<Holdings> {
    let libvirt = &link.libvirt;
    let pools = async {
        let described = libvirt.pools().await?.into_iter().map(async |(pool, active)| {
            let description = libvirt.describe_pool(&pool).await.unless(&[Code::NO_POOL])?;
            let shared = description.filter(|description| !tmpfs::holds(description));
            caplv_libvirt::Result::Ok(shared.map(|shared| InventoryPool {
                name: pool.name,
                type_: shared.kind,
                active,
            }))
        });
        try_join_all(described).await
    };
    let foreign =
        async {
            let mut domains = libvirt.running_domains().await?;
            domains.retain(|domain| !is_tenant(domain.uuid));
            try_join_all(domains.iter().map(async |domain| {
                libvirt.domain_size(domain.uuid).await.unless(&[Code::NO_DOMAIN])
            }))
            .await
        };
    let (pools, networks, foreign) = tokio::try_join!(pools, libvirt.usable_networks(), foreign)?;

    let (marks, mut pools): (Vec<_>, Vec<_>) =
        pools.into_iter().flatten().partition(|pool| pool.name == RECLAIM_MARK);
    let mut networks: Vec<_> = networks
        .into_iter()
        .map(|(network, active)| InventoryNetwork { name: network.name, active })
        .collect();
    pools.sort_by(|a, b| a.name.cmp(&b.name));
    networks.sort_by(|a, b| a.name.cmp(&b.name));
    let sizes = || foreign.iter().flatten();
    let reclaimed = !marks.is_empty();
    link.set_reclaimed(reclaimed);
    Ok(Holdings {
        pools,
        networks,
        foreign_vcpus: sizes().map(|size| u64::from(size.cpus)).sum(),
        foreign_memory_mb: sizes().map(|size| size.memory_kib >> 10).fold(0, u64::saturating_add),
        reclaimed,
    })
}
