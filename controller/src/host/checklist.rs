//! The health check of a host that is not registered yet, item by item, for a person to read.

use caplv_crds::host::InventoryPool;
use caplv_crds::{Fingerprint, Mode, SshAddress, ValidHost};
use caplv_libvirt::xml::{DomainType, holds_files};

use super::probe::{Checks, Probe, probe};
use super::{Fault, Link, Reason};
use crate::ssh::{Credentials, Endpoint, KeyDirectory, Route};

#[derive(Debug)]
pub struct Item {
    pub subject: &'static str,
    /// What was found, or what is wrong and its fix.
    pub outcome: Result<String, String>,
    /// Whether every machine needs it.
    pub essential: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum LoginError {
    /// Another of the host's fingerprints may yet do.
    #[error("{0}")]
    HostKey(String),
    #[error("{0}")]
    Other(String),
}

impl From<Fault> for LoginError {
    fn from(Fault { reason, message }: Fault) -> Self {
        match reason {
            Reason::HostKeyMismatch | Reason::HostKeyUnpinned => Self::HostKey(message),
            _ => Self::Other(message),
        }
    }
}

/// Logs in as the controller would, with one key for the host and its jump host.
pub async fn checklist(
    host: &ValidHost,
    private_key: &[u8],
    certificate: Option<&[u8]>,
) -> Result<Vec<Item>, LoginError> {
    let keys = KeyDirectory::create().map_err(|error| {
        LoginError::Other(format!("cannot make a directory for the key in /dev/shm: {error}"))
    })?;
    let credentials =
        Credentials { private_key: private_key.into(), certificate: certificate.map(Into::into) };
    let endpoint = |address: SshAddress, pin: Option<Fingerprint>| {
        Endpoint::new(address, pin, credentials.clone())
    };
    let route = Route {
        jump: host.jump_host.as_ref().map(|it| endpoint(it.address.clone(), Some(it.fingerprint))),
        target: endpoint(host.uri.address.clone(), host.fingerprint),
    };
    let (link, _events) = Link::open(&keys, &route, host.uri.mode).await?;
    let found = tokio::try_join!(probe(&link, host, &|_| false), link.can_mount_tmpfs());
    link.libvirt.close();
    let (probe, can_mount) = found.map_err(Fault::from)?;
    Ok(items(host, probe, can_mount))
}

fn items(host: &ValidHost, probe: Probe, can_mount: bool) -> Vec<Item> {
    let essential = |subject, outcome| Item { subject, outcome, essential: true };
    let checked = |subject, outcome: Result<String, Fault>| {
        essential(subject, outcome.map_err(|fault| fault.message))
    };
    let Checks { unreclaimed, version, architecture, domain_type, session } = probe.checks.clone();
    let means = |domain_type| match domain_type {
        DomainType::Kvm => "KVM".into(),
        DomainType::Emulated => "emulation".into(),
    };
    let mut items = vec![
        checked("libvirt", version.map(|(major, minor)| format!("{major}.{minor}"))),
        checked("architecture", architecture.map(|it| it.name().into())),
        checked("hypervisor", domain_type.map(means)),
        checked("owner", unreclaimed.map(|()| "has not reclaimed the host".into())),
    ];
    if host.uri.mode == Mode::Session {
        items.push(checked("session", session.map(|()| "can use bridges, and lingers".into())));
    }
    let tmpfs = can_mount.then(|| "caplv-host can mount them".into()).ok_or_else(|| {
        "only ephemeralPool needs this: install caplv-host and its sudoers line, as the playbook does"
            .into()
    });
    items.extend([
        essential("storage pools", pools(&probe.holdings.pools)),
        essential("networks", networks(host, &probe)),
        essential("room", room(host, &probe)),
        Item { subject: "tmpfs pools", outcome: tmpfs, essential: false },
    ]);
    items
}

fn listed(names: Vec<String>) -> Option<String> {
    (!names.is_empty()).then(|| names.join(", "))
}

fn pools(pools: &[InventoryPool]) -> Result<String, String> {
    let usable = || pools.iter().filter(|pool| holds_files(&pool.type_));
    let active = usable().filter(|pool| pool.active).map(|pool| pool.name.clone());
    listed(active.collect()).ok_or_else(|| match usable().next() {
        Some(stopped) => format!("none is active; run `virsh pool-start {}`", stopped.name),
        None => "none is of type dir, fs or netfs; run `virsh pool-define-as default dir --target \
                 FOLDER`, then `virsh pool-start default --build` and `virsh pool-autostart default`"
            .into(),
    })
}

fn networks(host: &ValidHost, probe: &Probe) -> Result<String, String> {
    let networks = probe.holdings.networks.iter();
    let networks = networks.filter(|network| network.active && host.uri.mode == Mode::System);
    let names = (probe.bridges.iter().map(|bridge| format!("bridge {bridge}")))
        .chain(networks.map(|network| format!("network {}", network.name)));
    listed(names.collect()).ok_or_else(|| {
        "there is no bridge or active libvirt network; add a bridge, or in system mode run `virsh \
         net-start default`"
            .into()
    })
}

fn room(host: &ValidHost, probe: &Probe) -> Result<String, String> {
    let (vcpus, memory_mb) = probe.after_reserve(host);
    let room = format!("{vcpus} CPUs and {memory_mb} MiB after the reserve");
    if vcpus == 0 || memory_mb == 0 {
        return Err(format!("{room}; lower --reserved-vcpus or --reserved-memory-mb"));
    }
    Ok(room)
}
