//! The way to a host: its pin, its jump host, and what may change while it is in use.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{LibvirtHost, LibvirtHostSpec};
use crate::finding::{At, Cause, Severity};
use crate::lookup::namespace_of;
use crate::reference::SecretRef;
use crate::value::{Fingerprint, HostUri, SshAddress};
use crate::wording::Quoted;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct JumpHostSpec {
    /// The jump host, as [user@]host[:port]. The user defaults to root.
    pub address: String,
    /// The jump host's key fingerprint, "SHA256:..." as ssh-keygen -l prints it.
    pub host_key_fingerprint: String,
    /// The Secret with the key for the jump host. Default: the host's own secretRef.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret_ref: Option<SecretRef>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct JumpHost {
    pub address: SshAddress,
    pub fingerprint: Fingerprint,
    /// The host's own Secret, unless the jump host names one.
    pub secret_name: String,
}

impl JumpHostSpec {
    pub(super) fn parse(&self, host: &LibvirtHost, at: At<'_>) -> Option<JumpHost> {
        let address = at.field("address").parse(&self.address);
        let fingerprint = at.field("hostKeyFingerprint").parse(&self.host_key_fingerprint);
        let secret_name = match &self.secret_ref {
            Some(own) => own.parse(namespace_of(host), at.field("secretRef"))?,
            None => host.spec.secret_ref.name.clone(),
        };
        Some(JumpHost { address: address?, fingerprint: fingerprint?, secret_name })
    }
}

pub(super) fn parse_pin(spec: &LibvirtHostSpec, at: At<'_>) -> Option<Fingerprint> {
    if spec.host_key_fingerprint.as_ref().is_none_or(String::is_empty) {
        at.warn(
            "is not set, so the controller will not log in; the host's Ready condition will list \
             the fingerprints on offer",
        );
    }
    at.optional(&spec.host_key_fingerprint, str::parse)
}

/// A host may move, but not become another host: its VMs could no longer be found and deleted.
pub(super) fn refuse_repointing(
    old: &LibvirtHostSpec,
    new: &LibvirtHostSpec,
    placed_machine: &str,
    at: At<'_>,
) {
    let (Ok(from), Ok(to)) = (old.uri.parse::<HostUri>(), new.uri.parse::<HostUri>()) else {
        return;
    };
    let refuse =
        |change: String| {
            at.report(Severity::Error, Cause::OtherObject, format!(
            "cannot change {change} while LibvirtMachine {} is placed here, as its VM would be \
             lost; delete this host's machines first, or add another LibvirtHost",
            Quoted(placed_machine)
        ));
        };
    if from.mode != to.mode {
        refuse(format!("from /{} to /{}", from.mode, to.mode));
    }
    let (from, to) = (from.address, to.address);
    if from.user != to.user {
        refuse(format!("the user from {} to {}", Quoted(&from.user), Quoted(&to.user)));
    }
    let pin = new.host_key_fingerprint.as_ref().filter(|pin| !pin.is_empty());
    let same_key = pin.is_some() && old.host_key_fingerprint.as_ref() == pin;
    if (from.host, from.port) != (to.host, to.port) && !same_key {
        refuse("the host or port without keeping hostKeyFingerprint".into());
    }
}
