//! Templates, from which Cluster API stamps machines and clusters.
//!
//! A template is judged by stamping an object from it, so every rule of that kind holds here too.
//! It gets no defaults: a ClusterClass compares templates to decide on a rollout, and its patches
//! must reach the values that inherit from others.

mod cluster;
mod machine;

use std::collections::BTreeMap;

use kube::api::ObjectMeta;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::{cluster::*, machine::*};
use crate::Kind;
use crate::finding::{At, Cause, Findings};
use crate::update::Fixed;
use crate::value::label;

const FIELD: &str = "spec.template";

const FIXED: Fixed = Fixed {
    free: &[],
    advice: "Cluster API rolls out only a template with a new name; create one and refer to it",
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
pub struct Template<S: Default> {
    /// Labels and annotations for each object that is made.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub metadata: TemplateMetadata,
    /// The spec of each object that is made.
    pub spec: S,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct TemplateMetadata {
    /// Labels for each object.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
    /// Annotations for each object.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub annotations: BTreeMap<String, String>,
}

impl<S: Clone + Default + Serialize> Template<S> {
    /// An object beside the template, in the template's cluster if it names one.
    fn stamp<K: Kind<Spec = S>>(&self, template: &ObjectMeta) -> K {
        let mut object = K::default();
        let mut labels = self.metadata.labels.clone();
        labels.extend(template.labels.clone().unwrap_or_default());
        *object.meta_mut() = ObjectMeta {
            name: template.name.clone(),
            namespace: template.namespace.clone(),
            labels: Some(labels),
            ..ObjectMeta::default()
        };
        *object.spec_mut() = self.spec.clone();
        object
    }

    fn check_unchanged<K: Kind<Spec = S>>(&self, old: &Self, at: At<'_>) {
        let at = at.field(FIELD);
        if self.metadata != old.metadata {
            at.field("metadata").error(format!("cannot change: {}", FIXED.advice));
        }
        FIXED.check::<K>(&old.spec, &self.spec, at);
    }
}

impl TemplateMetadata {
    /// The API server would refuse each stamped object for these, far from the template.
    fn check(&self, at: At<'_>) {
        let at = at.field(FIELD);
        let (labels, annotations) = (at.field("metadata.labels"), at.field("metadata.annotations"));
        for (key, value) in &self.labels {
            labels.key(key).check(label::key(key).and(label::value(value)));
        }
        for key in self.annotations.keys() {
            annotations.key(key).check(label::key(&key.to_ascii_lowercase()));
        }
    }
}

/// Runs `rules` on a stamped object, and reports their findings at the template's fields.
fn check_stamped(at: At<'_>, rules: impl FnOnce(At<'_>)) {
    let ((), findings) = Findings::collect(rules);
    // A template holds nothing, and its own machines would be its rivals.
    let is_claim = |cause: &Cause| matches!(cause, Cause::Taken(_) | Cause::Releasing(_));
    for finding in findings.0.into_iter().filter(|finding| !is_claim(&finding.cause)) {
        let (at, message) = (at.field(FIELD), finding.message);
        at.field(&finding.field).report(finding.severity, finding.cause, message);
    }
}
