//! The health check: what the host is, what it has, and whether it can run machines.

use caplv_crds::host::{Inventory, InventoryNetwork, InventoryPool, Virtualization};
use caplv_crds::{Mode, ValidHost};
use caplv_libvirt::xml::{Architecture, DomainType};
use caplv_libvirt::{Client, Code, NodeInfo, ResultExt};
use futures::TryFutureExt;
use futures::future::try_join_all;
use tokio::time::Instant;

use super::{Error, Fault, Link, Reason, session, tmpfs};

const OLDEST_LIBVIRT: (u64, u64) = (8, 0);

/// What building a machine needs to know of a ready host.
#[derive(Clone, Debug)]
pub struct Facts {
    pub spec: ValidHost,
    pub architecture: Architecture,
    pub domain_type: DomainType,
    pub node: NodeInfo,
    pub network_devices: Vec<String>,
    pub checked: Instant,
}

pub(super) struct Probe {
    pub node: NodeInfo,
    pub inventory: Inventory,
    pub facts: Result<Facts, Fault>,
}

pub(super) async fn probe(link: &Link, spec: &ValidHost) -> Result<Probe, Error> {
    let libvirt = &link.libvirt;
    let session = async {
        match spec.uri.mode {
            Mode::Session => session::check(link, &spec.uri.user).await,
            Mode::System => Ok(Ok(())),
        }
    };
    let (version, node, capabilities, domain_type, inventory, network_devices, session) = tokio::try_join!(
        libvirt.version().err_into(),
        libvirt.node_info().err_into(),
        libvirt.capabilities().err_into(),
        domain_type(libvirt, spec.virtualization),
        inventory(link),
        link.network_devices(),
        session,
    )?;
    let unavailable = |message| Reason::HypervisorUnavailable.because(message);
    let facts = || {
        if version < OLDEST_LIBVIRT {
            let (major, minor) = version;
            return Err(unavailable(format!(
                "libvirt {major}.{minor} is too old; caplv needs 8.0 or later"
            )));
        }
        let architecture = capabilities.architecture().map_err(|name| {
            unavailable(format!("the host is {name}; caplv supports x86_64 and aarch64"))
        })?;
        let domain_type = domain_type?;
        session?;
        Ok(Facts {
            spec: spec.clone(),
            architecture,
            domain_type,
            node,
            network_devices,
            checked: Instant::now(),
        })
    };
    Ok(Probe { node, inventory, facts: facts() })
}

async fn domain_type(
    libvirt: &Client,
    wanted: Virtualization,
) -> Result<Result<DomainType, Fault>, Error> {
    const PACKAGES: &str =
        "install qemu-system-x86 or qemu-system-arm (Debian, Ubuntu) or qemu-kvm (RHEL)";
    let (choices, advice): (&[_], _) = match wanted {
        Virtualization::Kvm => (
            &[DomainType::Kvm],
            ", load the kvm module and let QEMU open /dev/kvm; or set virtualization to \"auto\" to allow emulation",
        ),
        Virtualization::Auto => (&[DomainType::Kvm, DomainType::Emulated], ""),
        Virtualization::Emulated => (&[DomainType::Emulated], ""),
    };
    let mut refusal = String::new();
    for choice in choices {
        match libvirt.check_domain_type(*choice).await {
            Ok(()) => return Ok(Ok(*choice)),
            Err(caplv_libvirt::Error::Daemon { message, .. }) => refusal = message,
            Err(error) => return Err(error.into()),
        }
    }
    Ok(Err(Reason::HypervisorUnavailable.because(format!("{refusal}; {PACKAGES}{advice}"))))
}

/// Sorted by name, and without machines' own tmpfs pools, which no other machine may use.
pub(super) async fn inventory(link: &Link) -> Result<Inventory, Error> {
    let describe = async {
        let described = link.libvirt.pools().await?.into_iter().map(async |(pool, active)| {
            let description = link.libvirt.describe_pool(&pool).await.unless(&[Code::NO_POOL])?;
            let shared = description.filter(|pool| !tmpfs::holds(pool));
            caplv_libvirt::Result::Ok(shared.map(|shared| InventoryPool {
                name: pool.name,
                type_: shared.kind,
                active,
            }))
        });
        try_join_all(described).await
    };
    let (pools, networks) = tokio::try_join!(describe, link.libvirt.networks())?;
    let mut pools: Vec<_> = pools.into_iter().flatten().collect();
    let mut networks: Vec<_> = networks
        .into_iter()
        .map(|(network, active)| InventoryNetwork { name: network.name, active })
        .collect();
    pools.sort_by(|a, b| a.name.cmp(&b.name));
    networks.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(Inventory { live: true, pools, networks, bridges: Vec::new() })
}
