//! The health check: what the host is, what it has, and whether it can run machines.

use caplv_crds::host::Virtualization;
use caplv_crds::{Mode, ValidHost};
use caplv_libvirt::xml::{Architecture, DomainType};
use caplv_libvirt::{Client, NodeInfo};
use futures::TryFutureExt;
use tokio::time::Instant;

use super::inventory::{Holdings, holdings};
use super::{Error, Fault, Link, Pass, Reason, session};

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
    pub node: NodeInfo,
    pub holdings: Holdings,
    pub bridges: Vec<String>,
    pub facts: Result<Facts, Fault>,
}

pub(super) async fn probe(link: &Link, pass: &Pass<'_>, spec: &ValidHost) -> Result<Probe, Error> {
    let libvirt = &link.libvirt;
    let session = async {
        match spec.uri.mode {
            Mode::Session => session::check(link, &spec.uri.user).await,
            Mode::System => Ok(Ok(())),
        }
    };
    let (version, node, capabilities, domain_type, holdings, bridges, log_directory, session) = tokio::try_join!(
        libvirt.version().err_into(),
        libvirt.node_info().err_into(),
        libvirt.capabilities().err_into(),
        domain_type(libvirt, spec.virtualization),
        holdings(link, pass).err_into(),
        link.bridges(),
        link.log_directory(),
        session,
    )?;
    let unavailable = |message| Reason::HypervisorUnavailable.because(message);
    let facts = || {
        if holdings.reclaimed {
            return Err(Reason::Reclaimed.because(
                "the host's owner has taken it back, until they run `caplv-host release`",
            ));
        }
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
            bridges: bridges.clone(),
            log_directory,
            checked: Instant::now(),
        })
    };
    Ok(Probe { node, facts: facts(), holdings, bridges })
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
