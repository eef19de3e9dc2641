//! The labels and annotations that a machine gives its Node.

use std::collections::BTreeMap;

use super::{LibvirtMachine, LibvirtMachineSpec};
use crate::finding::{At, Findings};
use crate::value::label;

/// On a Node: the keys of the labels that came from its machine, with commas between.
pub const MANAGED_LABELS: &str = "infrastructure.cluster.x-k8s.io/libvirt-managed-labels";
pub const MANAGED_ANNOTATIONS: &str = "infrastructure.cluster.x-k8s.io/libvirt-managed-annotations";

const CONTROL_PLANE_ROLES: [&str; 2] =
    ["node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master"];
/// Kubernetes' limit on all of an object's annotations.
const MOST_ANNOTATION_BYTES: usize = 256 << 10;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NodeMetadata {
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
}

impl NodeMetadata {
    pub fn parse(machine: &LibvirtMachine) -> Result<Self, Findings> {
        let spec = &machine.spec;
        Findings::parse(|at| {
            at.include(&spec.misfits);
            check(spec, at.field("spec"));
            Some(Self {
                labels: spec.node_labels.clone(),
                annotations: spec.node_annotations.clone(),
            })
        })
    }
}

impl LibvirtMachineSpec {
    pub fn has_node_metadata(&self) -> bool {
        !self.node_labels.is_empty() || !self.node_annotations.is_empty()
    }
}

pub(super) fn check(spec: &LibvirtMachineSpec, at: At<'_>) {
    let (labels, annotations) = (at.field("nodeLabels"), at.field("nodeAnnotations"));
    for (key, value) in &spec.node_labels {
        labels.key(key).check(free_key(key).and_then(|_| label::value(value)));
    }
    for key in spec.node_annotations.keys() {
        annotations.key(key).check(free_key(key));
    }
    let bytes: usize =
        spec.node_annotations.iter().map(|(key, value)| key.len() + value.len()).sum();
    if bytes > MOST_ANNOTATION_BYTES {
        annotations
            .error(format!("has {bytes} bytes, and a Node takes at most {MOST_ANNOTATION_BYTES}"));
    }
}

fn free_key(key: &str) -> Result<String, String> {
    if CONTROL_PLANE_ROLES.contains(&key) {
        return Err(
            "is the control plane's to set, since it draws trusted workloads to a Node; remove it"
                .into(),
        );
    }
    if [MANAGED_LABELS, MANAGED_ANNOTATIONS].contains(&key) {
        return Err("is where caplv records its keys on the Node; remove it".into());
    }
    label::key(key)
}
