//! Keeps a machine's labels and annotations on its Node. The Node itself records which keys are
//! ours, so that those are removed when they leave the spec, and no others.

use std::collections::BTreeMap;

use caplv_crds::machine::{MANAGED_ANNOTATIONS, MANAGED_LABELS, NodeMetadata};
use kube::ResourceExt;
use serde_json::{Map, Value, json};

use super::node::Node;

type Pairs = BTreeMap<String, String>;

/// The merge patch for the Node's metadata. It is empty if there is nothing to do.
pub(super) fn patch(node: &Node, wanted: &NodeMetadata) -> Map<String, Value> {
    let recorded =
        |record| node.annotations().get(record).into_iter().flat_map(|keys| keys.split(','));
    let records = [(MANAGED_LABELS, &wanted.labels), (MANAGED_ANNOTATIONS, &wanted.annotations)];
    let mut annotations = wanted.annotations.clone();
    for (record, pairs) in records.into_iter().filter(|(_, pairs)| !pairs.is_empty()) {
        annotations
            .insert(record.into(), Vec::from_iter(pairs.keys().map(String::as_str)).join(","));
    }
    let our_annotations =
        recorded(MANAGED_ANNOTATIONS).chain([MANAGED_LABELS, MANAGED_ANNOTATIONS]);
    let parts = [
        ("labels", changes(node.labels(), &wanted.labels, recorded(MANAGED_LABELS))),
        ("annotations", changes(node.annotations(), &annotations, our_annotations)),
    ];
    let parts = parts.into_iter().filter(|(_, changes)| !changes.is_empty());
    parts.map(|(part, changes)| (part.into(), changes.into())).collect()
}

fn changes<'a>(
    present: &Pairs,
    wanted: &Pairs,
    ours: impl Iterator<Item = &'a str>,
) -> Map<String, Value> {
    let removed = ours
        .filter(|key| present.contains_key(*key) && !wanted.contains_key(*key))
        .map(|key| (key.into(), Value::Null));
    let set = wanted
        .iter()
        .filter(|(key, value)| present.get(*key) != Some(value))
        .map(|(key, value)| (key.clone(), json!(value)));
    removed.chain(set).collect()
}
