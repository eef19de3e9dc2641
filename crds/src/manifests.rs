//! The CustomResourceDefinitions, generated from the types.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{
    CustomResourceDefinition, JSONSchemaProps, JSONSchemaPropsOrArray, JSONSchemaPropsOrBool,
};
use kube::{Resource, ResourceExt};

use crate::{Kind, LibvirtHost, for_each_kind, keys};

/// Every CRD, as one YAML stream. `crds/crds.yaml` holds the same text.
pub fn crds_yaml() -> Result<String, serde_saphyr::SerializeError> {
    serde_saphyr::to_string_multiple(&for_each_kind!(crd()))
}

fn crd<K: Kind>() -> CustomResourceDefinition {
    let mut crd = K::crd();
    crd.labels_mut().insert(keys::CONTRACT_LABEL.into(), K::version(&()).into());
    crd.labels_mut().insert(keys::CLUSTERCTL_LABEL.into(), String::new());
    if K::kind(&()) == LibvirtHost::kind(&()) {
        crd.labels_mut().insert(keys::MOVE_LABEL.into(), String::new());
    }
    let versions = crd.spec.versions.iter_mut();
    versions.filter_map(|v| v.schema.as_mut()?.open_api_v3_schema.as_mut()).for_each(tidy);
    crd
}

/// The schema of a whole object, as the API server has it.
pub fn schema<K: Kind>() -> JSONSchemaProps {
    let mut versions = crd::<K>().spec.versions.into_iter();
    versions.find_map(|version| version.schema?.open_api_v3_schema).unwrap_or_default()
}

/// Without `nullable`, the API server drops a null, so `field:` in YAML means unset.
/// Descriptions lose the line breaks of their doc comments, since `kubectl explain` wraps them.
fn tidy(schema: &mut JSONSchemaProps) {
    schema.nullable = None;
    if let Some(allowed) = &mut schema.enum_ {
        allowed.retain(|value| !value.0.is_null());
    }
    if let Some(description) = &mut schema.description {
        *description = description.replace('\n', " ");
    }
    schema.properties.iter_mut().flat_map(|members| members.values_mut()).for_each(tidy);
    if let Some(JSONSchemaPropsOrArray::Schema(item)) = &mut schema.items {
        tidy(item);
    }
    if let Some(JSONSchemaPropsOrBool::Schema(value)) = &mut schema.additional_properties {
        tidy(value);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_committed_crds_match_the_types() {
        assert!(
            super::crds_yaml().unwrap() == include_str!("../crds.yaml"),
            "run `cargo run --bin caplv -- manifests crds > crds/crds.yaml`"
        );
    }
}
