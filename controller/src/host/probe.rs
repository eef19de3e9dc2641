//! The health check: what the host is, what it has, and whether it can run machines.

use caplv_crds::host::Virtualization;
use caplv_crds::{Mode, ValidHost};
use caplv_libvirt::xml::{Architecture, DomainType};
use caplv_libvirt::{Client, Size};
use futures::TryFutureExt;
use tokio::time::Instant;

use super::inventory::{Holdings, IsTenant, holdings};
use super::{Error, Fault, Link, Reason, session};

const OLDEST_LIBVIRT: (u64, u64) = (8, 0);

/// What building a machine needs to know of a ready host.
#[derive(Clone, Debug)]
pub struct Facts {
    pub spec: ValidHost,
    pub architecture: Architecture,
    pub domain_type: DomainType,
    pub bridges: Vec<String>,
    pub log_directory: String,
    pub checked: Instant,
}

pub(super) struct Probe {
    pub node: Size,
    pub holdings: Holdings,
    pub bridges: Vec<String>,
    pub checks: Checks,
    /// The first fault among the checks, if there is any.
    pub facts: Result<Facts, Fault>,
}

#[derive(Clone)]
pub(super) struct Checks {
    pub unreclaimed: Result<(), Fault>,
    pub version: Result<(u64, u64), Fault>,
    pub architecture: Result<Architecture, Fault>,
    pub domain_type: Result<DomainType, Fault>,
    pub session: Result<(), Fault>,
}

impl Probe {
    pub fn memory_mb(&self) -> u64 {
        self.node.memory_kib / 1024
    }

    /// CPUs, and memory in MiB.
    pub fn after_reserve(&self, spec: &ValidHost) -> (u32, u64) {
        let vcpus = self.node.cpus.saturating_sub(spec.reserved.vcpus);
        (vcpus, self.memory_mb().saturating_sub(spec.reserved.memory_mb))
    }
}

pub(super) async fn probe(
    link: &Link,
    spec: &ValidHost,
    is_tenant: IsTenant<'_>,
) -> Result<Probe, Error> {
    let libvirt = &link.libvirt;
    let session = async {
        match spec.uri.mode {
            Mode::Session => session::check(link, &spec.uri.address.user).await,
            Mode::System => Ok(Ok(())),
        }
    };
    let (version, node, capabilities, domain_type, holdings, bridges, log_directory, session) = tokio::try_join!(
        libvirt.version().err_into(),
        libvirt.node_info().err_into(),
        libvirt.capabilities().err_into(),
        domain_type(libvirt, spec.virtualization),
        holdings(link, is_tenant).err_into(),
        link.bridges(),
        link.log_directory(),
        session,
    )?;
    let unavailable = |message| Reason::HypervisorUnavailable.because(message);
    let checks = Checks {
        unreclaimed: match holdings.reclaimed {
            true => Err(Reason::Reclaimed.because(
                "the host's owner has taken it back, until they run `caplv-host release`",
            )),
            false => Ok(()),
        },
        version: match version {
            (major, minor) if version < OLDEST_LIBVIRT => Err(unavailable(format!(
                "libvirt {major}.{minor} is too old; caplv needs 8.0 or later"
            ))),
            _ => Ok(version),
        },
        architecture: capabilities.architecture().map_err(|name| {
            unavailable(format!("the host is {name}; caplv supports x86_64 and aarch64"))
        }),
        domain_type,
        session,
    };
    let facts = || {
        let Checks { unreclaimed, version, architecture, domain_type, session } = checks.clone();
        let (_, _, architecture, domain_type, _) =
            (unreclaimed?, version?, architecture?, domain_type?, session?);
        Ok(Facts {
            spec: spec.clone(),
            architecture,
            domain_type,
            bridges: bridges.clone(),
            log_directory,
            checked: Instant::now(),
        })
    };
    Ok(Probe { node, facts: facts(), checks, holdings, bridges })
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
