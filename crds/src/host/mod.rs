//! LibvirtHost: a machine that runs libvirt, and how to reach it.

mod resources;
mod room;
mod ssh;
mod status;

use std::time::Duration;

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::{resources::*, room::*, ssh::*, status::*};
use crate::defaults::Defaults;
use crate::finding::{At, Findings};
use crate::lookup::{Lookup, namespace_of};
use crate::reference::SecretRef;
use crate::tolerant::tolerant_serde;
use crate::value::{Fingerprint, HostUri, path};
use crate::{Kind, Known, ObjectKey};

const DEFAULT_HEALTH_CHECK_SECONDS: i64 = 300;

/// How to reach the host, and what of it VMs may use.
#[derive(Clone, Debug, Default, PartialEq, CustomResource, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "infrastructure.cluster.x-k8s.io",
    version = "v1alpha1",
    kind = "LibvirtHost",
    doc = "A machine that runs libvirt and is reached over SSH.",
    namespaced,
    category = "cluster-api",
    status = "LibvirtHostStatus",
    derive = "Default",
    derive = "PartialEq",
    printcolumn(name = "URI", type_ = "string", json_path = ".spec.uri"),
    printcolumn(
        name = "Ready",
        type_ = "string",
        json_path = ".status.conditions[?(@.type==\"Ready\")].status"
    ),
    printcolumn(
        name = "Reason",
        type_ = "string",
        json_path = ".status.conditions[?(@.type==\"Ready\")].reason"
    ),
    printcolumn(name = "vCPUs", type_ = "integer", json_path = ".status.capacity.availableVCPUs"),
    printcolumn(
        name = "MemoryMB",
        type_ = "integer",
        json_path = ".status.capacity.availableMemoryMB"
    ),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp")
)]
#[serde(remote = "Self", default, rename_all = "camelCase")]
#[schemars(!default, !remote)]
pub struct LibvirtHostSpec {
    /// The host's libvirt URI, as qemu+ssh://[user@]host[:port][/system|/session]. The user
    /// defaults to root and the path to /system. While machines are placed here, only host and
    /// port may change.
    pub uri: String,
    /// The Secret with the account's key in ssh-privatekey, and optionally ssh-certificate.
    pub secret_ref: SecretRef,
    /// The host key's fingerprint, "SHA256:..." as ssh-keygen -l prints it. Until it is set, the
    /// controller does not log in, and the Ready condition lists the fingerprints on offer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host_key_fingerprint: Option<String>,
    /// An SSH server through which the host is reached.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub jump_host: Option<JumpHostSpec>,
    /// Absolute path of the UEFI firmware on the host. Unset: libvirt picks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub firmware_path: Option<String>,
    /// Absolute path of the template for UEFI variables on the host. Needs firmwarePath.
    /// Unset: libvirt picks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nvram_template_path: Option<String>,
    /// What is kept for the host's own work.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reserved_resources: Option<ReservedResourcesSpec>,
    /// How much of what the reserve leaves may be given to VMs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub overcommit: Option<OvercommitSpec>,
    /// The most machines that are placed here. Unset: no limit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_machines: Option<i64>,
    /// Place no new machine here. Those that are here go on running.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub unschedulable: bool,
    /// The host's rack or site, which is offered to Cluster API as a failure domain.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure_domain: Option<String>,
    /// kvm (default): the host is not ready without KVM. auto: KVM if the host has it, else
    /// emulation. emulated: never KVM.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub virtualization: Option<Virtualization>,
    /// Seconds between health checks. Default 300, at least 30.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub health_check_interval_seconds: Option<i64>,
    /// What could not be read of a stored spec.
    #[serde(skip)]
    pub misfits: Findings,
}
tolerant_serde!(LibvirtHostSpec, LibvirtHost, "spec", misfits);

#[derive(Clone, Debug, PartialEq)]
pub struct ValidHost {
    pub uri: HostUri,
    /// In the host's namespace.
    pub secret_name: String,
    pub fingerprint: Option<Fingerprint>,
    pub jump_host: Option<JumpHost>,
    pub firmware_path: Option<String>,
    pub nvram_template_path: Option<String>,
    pub reserved: ReservedResources,
    pub virtualization: Virtualization,
    pub health_check_interval: Duration,
}

impl ValidHost {
    pub fn parse(host: &LibvirtHost) -> Result<Self, Findings> {
        Findings::parse(|at| Self::check(host, at))
    }

    fn check(host: &LibvirtHost, at: At<'_>) -> Option<Self> {
        let (spec, namespace) = (&host.spec, namespace_of(host));
        at.include(&spec.misfits);
        let at = at.field("spec");
        let uri = at.field("uri").parse(&spec.uri);
        let secret_name = spec.secret_ref.parse(namespace, at.field("secretRef"));
        let fingerprint = ssh::parse_pin(spec, at.field("hostKeyFingerprint"));
        let jump_host =
            spec.jump_host.as_ref().and_then(|jump| jump.parse(host, at.field("jumpHost")));
        let firmware_path = at.field("firmwarePath").optional(&spec.firmware_path, path::file);
        let nvram_template_path =
            at.field("nvramTemplatePath").optional(&spec.nvram_template_path, path::file);
        if nvram_template_path.is_some() && spec.firmware_path.as_ref().is_none_or(String::is_empty)
        {
            at.field("nvramTemplatePath").warn(
                "has no effect without firmwarePath; set both, or neither and let libvirt pick",
            );
        } else if firmware_path.is_some() && firmware_path == nvram_template_path {
            at.field("nvramTemplatePath").error(
                "is the same file as firmwarePath; write the template for variables, such as \
                 \"/usr/share/OVMF/OVMF_VARS_4M.fd\"",
            );
        }
        let reserved =
            spec.reserved_resources.unwrap_or_default().parse(at.field("reservedResources"));
        room::check(spec, at);
        let seconds = spec.health_check_seconds();
        let seconds = at.field("healthCheckIntervalSeconds").in_range(seconds, 30..=604_800);
        Some(Self {
            uri: uri?,
            secret_name: secret_name?,
            fingerprint,
            jump_host,
            firmware_path,
            nvram_template_path,
            reserved: reserved?,
            virtualization: spec.virtualization.unwrap_or_default(),
            health_check_interval: Duration::from_secs(seconds?),
        })
    }
}

impl LibvirtHostSpec {
    fn health_check_seconds(&self) -> i64 {
        self.health_check_interval_seconds.unwrap_or(DEFAULT_HEALTH_CHECK_SECONDS)
    }
}

impl Kind for LibvirtHost {
    fn secret_names(&self) -> Vec<&str> {
        let jump = self.spec.jump_host.as_ref().and_then(|jump| jump.secret_ref.as_ref());
        [&self.spec.secret_ref].into_iter().chain(jump).map(|secret| secret.name.as_str()).collect()
    }

    fn defaults(spec: &mut Defaults<'_>) {
        spec.ensure("reservedResources", ReservedResourcesSpec::defaults);
        spec.ensure("overcommit", OvercommitSpec::defaults);
        spec.set("virtualization", Virtualization::default());
        spec.set("healthCheckIntervalSeconds", DEFAULT_HEALTH_CHECK_SECONDS);
    }

    fn add_to(self, known: &mut Known) {
        known.hosts.insert(ObjectKey::of(&self), self.into());
    }

    fn check_alone(&self, at: At<'_>) {
        ValidHost::check(self, at);
    }

    fn check_update(&self, old: &Self, others: &dyn Lookup, at: At<'_>) {
        let mut machines = others.claims().machines_on(&ObjectKey::of(self));
        if let Some(machine) = machines.find(|it| it.is_placed() && others.machine_exists(&it.key))
        {
            ssh::refuse_repointing(&old.spec, &self.spec, &machine.key.name, at.field("spec.uri"));
        }
    }
}
