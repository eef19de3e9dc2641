//! `deploy/base` as one file, without Kustomize or a checkout. A test holds the two equal.

use serde_json::{Value, json};

const KUSTOMIZATION: &str = include_str!("../../deploy/base/kustomization.yaml");

pub fn yaml(image: &str) -> anyhow::Result<String> {
    let sources = [
        include_str!("../../deploy/base/namespace.yaml"),
        &caplv_crds::manifests::crds_yaml()?,
        caplv_certs::MANIFESTS,
        include_str!("../../deploy/base/webhook-rbac.yaml"),
        include_str!("../../deploy/base/webhook.yaml"),
        include_str!("../../deploy/base/admission.yaml"),
        include_str!("../../deploy/base/controller-rbac.yaml"),
        include_str!("../../deploy/base/controller.yaml"),
        include_str!("../../deploy/base/network-policy.yaml"),
    ];
    let kustomization: Value = serde_saphyr::from_str(KUSTOMIZATION)?;
    let labels = json!({"metadata": {"labels": kustomization.pointer("/labels/0/pairs")}});
    let mut objects = Vec::<Value>::new();
    for source in sources {
        objects.extend(serde_saphyr::from_multiple::<Value>(source)?);
    }
    for object in &mut objects {
        json_patch::merge(object, &labels);
        let Some(pod) = object.pointer_mut("/spec/template") else { continue };
        json_patch::merge(pod, &labels);
        if let Some(container) = pod.pointer_mut("/spec/containers/0") {
            json_patch::merge(container, &json!({"image": image}));
        }
    }
    Ok(serde_saphyr::to_string_multiple(&objects)?)
}
