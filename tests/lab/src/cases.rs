//! The admission cases in `tests/cases/`, as manifests. docs/admission.md describes their format.

use std::collections::BTreeMap;
use std::fs;
use std::sync::atomic::{AtomicU16, Ordering};

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::namespace::{in_cluster, manifest};
use crate::object::{CAPLV, merged, text};
use crate::paths::checkout;

/// Fields, each with a part of its message.
pub type Expected = BTreeMap<String, String>;

/// Each object is a merge patch over a correct spec. The last one that is given is under test.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Case {
    pub name: String,
    host: Option<Value>,
    pub host_status: Option<Value>,
    cluster: Option<Value>,
    /// A patch over a whole second machine, not only its spec.
    neighbour: Option<Value>,
    machine: Option<Value>,
    /// Makes the object under test a template of itself, with this patch over `spec.template`.
    pub template: Option<Value>,
    #[serde(default)]
    pub errors: Expected,
    #[serde(default)]
    pub warnings: Expected,
    /// A secret that no output may hold.
    pub hides: Option<String>,
    /// The API server refuses this itself, in its own words.
    #[serde(default)]
    pub by_schema: bool,
}

/// UUIDs are unique across namespaces, so each call gets its own.
pub fn all() -> Result<Vec<Case>> {
    static CALLS: AtomicU16 = AtomicU16::new(1);
    let prefix = format!("0b1d{:04}", CALLS.fetch_add(1, Ordering::Relaxed));
    let mut files = fs::read_dir(checkout("tests/cases"))?.collect::<Result<Vec<_>, _>>()?;
    files.sort_by_key(fs::DirEntry::file_name);
    let mut cases = Vec::new();
    for file in files {
        let text = fs::read_to_string(file.path())?.replace("0b1d0000", &prefix);
        let read = serde_saphyr::from_str::<Vec<Case>>(&text);
        cases.extend(read.with_context(|| file.path().display().to_string())?);
    }
    Ok(cases)
}

impl Case {
    /// The objects that must exist first, and the one under test.
    pub fn objects(&self) -> Result<(Vec<Value>, Value)> {
        let unchanged = json!({});
        let host_patch = self.host.as_ref().or(self.machine.as_ref().map(|_| &unchanged));
        let mut host = host_patch.map(host);
        if let (Some(host), Some(patch)) = (&mut host, &self.host_status) {
            host["status"] = host_status(patch);
        }
        let neighbour =
            self.neighbour.as_ref().map(|patch| merged(machine("neighbour", &unchanged), patch));
        let machine = self.machine.as_ref().map(|patch| machine("the-subject", patch));
        let objects = [host, self.cluster.as_ref().map(cluster), neighbour, machine];
        let mut objects: Vec<_> = objects.into_iter().flatten().collect();
        let mut subject = objects.pop().context("the case has no object")?;
        if let Some(patch) = &self.template {
            subject["kind"] = json!(format!("{}Template", text(&subject, "/kind")?));
            subject["spec"] = json!({"template": merged(json!({"spec": subject["spec"]}), patch)});
        }
        Ok((objects, subject))
    }
}

/// The LibvirtHost `hv`, in system mode. It stands for no real host.
pub fn host(patch: &Value) -> Value {
    let spec = json!({
        "uri": "qemu+ssh://caplv@hv.test/system",
        "secretRef": {"name": "hv-ssh"},
        "hostKeyFingerprint": "SHA256:LPJNul+wow4m6DsqxbninhsWHlwfp0JecwQzYpOLmCQ",
    });
    manifest(CAPLV, "LibvirtHost", "hv", merged(spec, patch))
}

/// A ready host's status, with an inventory that counts as evidence.
pub fn host_status(patch: &Value) -> Value {
    let pool = |name, active| json!({"name": name, "type": "dir", "active": active});
    let status = json!({
        "ready": true,
        "lastChecked": format!("{:.0}", jiff::Timestamp::now()),
        "inventory": {
            "live": true,
            "pools": [pool("vms", true), pool("images", true), pool("stopped", false)],
            "networks": [{"name": "nat", "active": true}],
        },
    });
    merged(status, patch)
}

/// The LibvirtCluster of the Cluster `blue`, which has another name than its Cluster.
pub fn cluster(patch: &Value) -> Value {
    let spec = json!({"controlPlaneEndpoint": {"host": "api.test", "port": 6443}});
    in_cluster(manifest(CAPLV, "LibvirtCluster", "blue-infra", merged(spec, patch)), "blue")
}

/// A LibvirtMachine of the Cluster `blue`, on the host `hv`.
pub fn machine(name: &str, patch: &Value) -> Value {
    let spec = json!({
        "hostRef": {"name": "hv"},
        "domain": {"vcpus": 4, "memoryMB": 8192},
        "rootDisk": {"size": "20Gi", "storagePool": "vms", "baseImage": "os.qcow2"},
        "network": {
            "type": "bridge", "name": "br1", "addresses": ["198.51.100.20/24"], "gateway": "198.51.100.1",
        },
    });
    in_cluster(manifest(CAPLV, "LibvirtMachine", name, merged(spec, patch)), "blue")
}
