//! A LibvirtMachine with the Machine and bootstrap Secret that go with it.

use std::net::Ipv4Addr;
use std::ops::Deref;
use std::sync::atomic::{AtomicU8, AtomicU32, Ordering};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::control_plane::ADDRESS;
use crate::host::Image;
use crate::namespace::{LAB, Namespace, in_cluster, manifest, secret};
use crate::object::{CAPLV, CLUSTER_API, Object, merged};

/// Bootstrap data that asks for nothing.
pub const EMPTY_CLOUD_CONFIG: &str = "#cloud-config\n{}\n";

/// A correct LibvirtMachine on the host `lab`, with `patch` over its spec.
///
/// Its disk is blank, and its firmware BIOS, which idles when it finds nothing to boot.
pub fn machine_manifest(name: &str, patch: Value) -> Value {
    // A blank guest never uses its address, so it need not take one of the bridge's few.
    static NEXT: AtomicU32 = AtomicU32::new(Ipv4Addr::new(198, 18, 0, 1).to_bits());
    let address = Ipv4Addr::from_bits(NEXT.fetch_add(1, Ordering::Relaxed));
    let spec = json!({
        "hostRef": {"name": LAB},
        "domain": {"vcpus": 1, "memoryMB": 128, "firmware": "bios"},
        "rootDisk": {"size": "1Gi", "storagePool": "default", "baseImage": "blank.qcow2"},
        "network": {"type": "bridge", "name": "br0", "addresses": [format!("{address}/15")]},
        "shutdownGraceSeconds": 0,
    });
    in_cluster(manifest(CAPLV, "LibvirtMachine", name, merged(spec, &patch)), LAB)
}

/// The Machine of the LibvirtMachine `name`, with no bootstrap data yet, and `patch` over its spec.
pub fn owner_manifest(name: &str, patch: &Value) -> Value {
    let spec = json!({
        "clusterName": LAB,
        "bootstrap": {"configRef": {"apiGroup": "bootstrap.cluster.x-k8s.io", "kind": "LabConfig", "name": name}},
        "infrastructureRef": {"apiGroup": "infrastructure.cluster.x-k8s.io", "kind": "LibvirtMachine", "name": name},
    });
    let mut spec = merged(spec, patch);
    if let Some(bootstrap) = patch.get("bootstrap") {
        spec["bootstrap"] = bootstrap.clone();
    }
    in_cluster(manifest(CLUSTER_API, "Machine", name, spec), LAB)
}

/// The Secret `<name>-bootstrap`, with these keys.
pub fn bootstrap_secret(name: &str, keys: Value) -> Value {
    in_cluster(secret(&format!("{name}-bootstrap"), "cluster.x-k8s.io/secret", keys), LAB)
}

/// An address on the lab's bridge that no other guest has.
pub fn guest_address() -> Result<Ipv4Addr> {
    static NEXT: AtomicU8 = AtomicU8::new(100);
    let number = NEXT.fetch_add(1, Ordering::Relaxed);
    ensure!((100..255).contains(&number), "the bridge has no more addresses");
    Ok(Ipv4Addr::new(192, 0, 2, number))
}

/// The spec patch for a guest that boots the Node image.
pub fn node_spec(address: Ipv4Addr) -> Value {
    json!({
        "domain": {"memoryMB": 2048, "firmware": "uefi"},
        "rootDisk": {"size": "8Gi", "baseImage": Image::Node.volume()},
        "network": {"addresses": [format!("{address}/24")], "gateway": ADDRESS},
    })
}

/// Dereferences to the LibvirtMachine.
pub struct Machine<'a> {
    namespace: &'a Namespace,
    object: Object,
    /// Cluster API's Machine, of the same name.
    pub owner: Object,
}

impl Namespace {
    /// Applies a machine with all that it needs to be built, and does not wait.
    pub async fn machine(&self, name: &str, patch: Value) -> Result<Machine<'_>> {
        let machine = self.ownerless_machine(name, patch).await?;
        machine.adopt_with(EMPTY_CLOUD_CONFIG).await?;
        Ok(machine)
    }

    /// Applies only the LibvirtMachine.
    pub async fn ownerless_machine(&self, name: &str, patch: Value) -> Result<Machine<'_>> {
        self.apply(machine_manifest(name, patch)).await?;
        self.machine_named(name)
    }

    /// A handle on a machine that was applied some other way.
    pub fn machine_named(&self, name: &str) -> Result<Machine<'_>> {
        Ok(Machine {
            namespace: self,
            object: self.object("LibvirtMachine", name)?,
            owner: self.object("Machine", name)?,
        })
    }
}

impl Machine<'_> {
    /// The name of its domain, its guest and its Node, unless that is long enough to be shortened.
    pub fn domain_name(&self) -> String {
        format!("{}-{LAB}-{}", self.namespace.name, self.name)
    }

    /// Gives it a Machine whose bootstrap Secret holds `data`.
    pub async fn adopt_with(&self, data: &str) -> Result<()> {
        let secret = self.write_bootstrap_secret(json!({"value": data})).await?;
        self.adopt(json!({"bootstrap": {"dataSecretName": secret.name}})).await
    }

    /// Gives it a Machine with no bootstrap data yet, and `patch` over its spec.
    pub async fn adopt(&self, patch: Value) -> Result<()> {
        self.namespace.apply(owner_manifest(&self.name, &patch)).await?;
        if self.namespace.manager.is_none() {
            self.patch(json!({"metadata": {"ownerReferences": [self.owner.as_owner().await?]}}))
                .await?;
        }
        Ok(())
    }

    /// Applies the Secret `<name>-bootstrap` with these keys, and does not tell the Machine of it.
    pub async fn write_bootstrap_secret(&self, keys: Value) -> Result<Object> {
        self.namespace.apply(bootstrap_secret(&self.name, keys)).await
    }

    /// Names `secret` in the Machine, as Cluster API does once a bootstrap provider is done.
    pub async fn announce_bootstrap(&self, secret: &Object) -> Result<()> {
        self.owner
            .patch(json!({"spec": {"bootstrap": {"dataSecretName": secret.name}}}))
            .await
            .map(drop)
    }

    /// Deletes the Machine and the LibvirtMachine, and waits until both are gone.
    pub async fn remove(&self) -> Result<()> {
        if self.namespace.manager.is_none() {
            self.delete().await?;
            self.gone().await?;
        }
        self.owner.delete().await?;
        self.owner.gone().await
    }
}

impl Deref for Machine<'_> {
    type Target = Object;

    fn deref(&self) -> &Object {
        &self.object
    }
}
