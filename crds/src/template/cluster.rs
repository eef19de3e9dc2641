//! LibvirtClusterTemplate: the LibvirtCluster of each cluster of a ClusterClass.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Template, check_stamped};
use crate::finding::{At, Findings};
use crate::tolerant::tolerant_serde;
use crate::{Kind, LibvirtCluster, LibvirtClusterSpec, Lookup};

/// What each LibvirtCluster is made from. It cannot change.
#[derive(Clone, Debug, Default, PartialEq, CustomResource, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "infrastructure.cluster.x-k8s.io",
    version = "v1alpha1",
    kind = "LibvirtClusterTemplate",
    doc = "The template from which a ClusterClass makes LibvirtClusters.",
    namespaced,
    category = "cluster-api",
    derive = "Default",
    derive = "PartialEq"
)]
#[serde(remote = "Self", default)]
#[schemars(!default, !remote)]
pub struct LibvirtClusterTemplateSpec {
    /// The metadata and spec of each LibvirtCluster.
    pub template: Template<LibvirtClusterSpec>,
    /// What could not be read of a stored spec.
    #[serde(skip)]
    pub misfits: Findings,
}
tolerant_serde!(LibvirtClusterTemplateSpec, LibvirtClusterTemplate, "spec", misfits);

impl LibvirtClusterTemplate {
    fn stamp(&self) -> LibvirtCluster {
        self.spec.template.stamp(&self.metadata)
    }
}

impl Kind for LibvirtClusterTemplate {
    const IS_TEMPLATE: bool = true;

    fn secret_names(&self) -> Vec<&str> {
        self.spec.template.spec.secret_names().collect()
    }

    fn check_alone(&self, at: At<'_>) {
        at.include(&self.spec.misfits);
        self.spec.template.metadata.check(at);
        check_stamped(at, |at| self.stamp().check_alone(at));
    }

    fn check_across(&self, others: &dyn Lookup, at: At<'_>) {
        check_stamped(at, |at| self.stamp().check_across(others, at));
    }

    fn check_update(&self, old: &Self, _: &dyn Lookup, at: At<'_>) {
        self.spec.template.check_unchanged::<LibvirtCluster>(&old.spec.template, at);
    }
}
