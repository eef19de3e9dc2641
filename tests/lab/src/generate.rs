//! Manifests for property tests: the cases' own, with random edits. The fields come from the
//! schema and many values from the cases, so a new field is covered once it has a case.

use std::collections::BTreeMap;

use crate::cases;
use anyhow::Result;
use caplv_crds::bundle::Bundle;
use caplv_crds::{Kind, manifests};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::strategy::{Union, ValueTree};
use proptest::string::string_regex;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

/// A JSON pointer, and the value to put there.
type Edit = (String, Value);

/// `count` values of `strategy`, the same in every run.
pub fn samples<T>(count: usize, strategy: impl Strategy<Value = T>) -> impl Iterator<Item = T> {
    let mut runner = TestRunner::deterministic();
    (0..count).filter_map(move |_| Some(strategy.new_tree(&mut runner).ok()?.current()))
}

/// Manifests of any quality.
pub fn any_manifests<K: Kind>(count: usize) -> Result<Vec<Value>> {
    let samples = samples(count, with_edits::<K>(0..5)?);
    Ok(samples.map(|(manifest, edits)| edits.iter().fold(manifest, edited)).collect())
}

/// Manifests that are admitted: each keeps those of many edits that leave it so.
pub fn admitted_manifests<K: Kind>(count: usize) -> Result<Vec<Value>> {
    let is_admitted = |manifest: &Value| {
        serde_json::from_value::<K>(manifest.clone()).is_ok_and(|object| {
            !caplv_crds::review(&object, None, &caplv_crds::Known::default()).has_errors()
        })
    };
    let samples = samples(count * 20, with_edits::<K>(40..41)?);
    let climbed = samples.filter(|(manifest, _)| is_admitted(manifest)).map(|(manifest, edits)| {
        edits.iter().fold(manifest, |manifest, edit| {
            Some(edited(manifest.clone(), edit)).filter(is_admitted).unwrap_or(manifest)
        })
    });
    // The schema has limits of its own.
    let fits = |manifest: &Value| {
        let mut bundle = Bundle::new("default", 1);
        bundle.add("-", manifest.to_string().as_bytes()).is_ok() && bundle.validate().errors == 0
    };
    let admitted: Vec<_> = climbed.filter(fits).take(count).collect();
    anyhow::ensure!(admitted.len() == count, "only {} admitted manifests", admitted.len());
    Ok(admitted)
}

fn with_edits<K: Kind>(
    edits: std::ops::Range<usize>,
) -> Result<impl Strategy<Value = (Value, Vec<Edit>)>> {
    let mut subjects = Vec::new();
    for case in cases::all()? {
        subjects.extend(Some(case.objects()?.1).filter(|subject| subject["kind"] == *K::kind(&())));
    }
    let mut fields = BTreeMap::new();
    list_fields(&json!(manifests::schema::<K>())["properties"]["spec"], "/spec", &mut fields);
    for (pointer, values) in &mut fields {
        values.extend(subjects.iter().filter_map(|subject| subject.pointer(pointer).cloned()));
        values.sort_by_key(Value::to_string);
        values.dedup();
    }
    // Indexes, since a union of all the fields would prepare each of them for every edit.
    let fields = Vec::from_iter(fields);
    let choices = (any::<Index>(), any::<Index>(), prop::option::of(any_value()?));
    let edit = choices.prop_map(move |(field, known, other)| {
        let (pointer, values) = field.get(&fields);
        (pointer.clone(), other.unwrap_or_else(|| known.get(values).clone()))
    });
    Ok((select(subjects), prop::collection::vec(edit, edits)))
}

/// Each field's pointer, with the values that its schema suggests.
fn list_fields(schema: &Value, pointer: &str, fields: &mut BTreeMap<String, Vec<Value>>) {
    let mut values = schema["enum"].as_array().cloned().unwrap_or_default();
    values.push(if schema["type"] == "boolean" { json!(true) } else { Value::Null });
    fields.insert(pointer.into(), values);
    for (name, member) in schema["properties"].as_object().into_iter().flatten() {
        list_fields(member, &format!("{pointer}/{name}"), fields);
    }
    if schema["items"].is_object() {
        list_fields(&schema["items"], &format!("{pointer}/0"), fields);
    }
}

fn any_value() -> Result<BoxedStrategy<Value>> {
    let patterns = [
        "(?s).{0,12}",
        "[a-zA-Z0-9_.:-]{1,15}",
        "/[ -~é]{1,20}",
        "[0-9]{0,21}(\\.[0-9]{0,40})?(e-?[0-9]{1,11}|[kKmMGTPE%]i?)?",
        "(qemu\\+ssh://)?[]\\[a-c0-2:@/.%é]{0,16}",
    ];
    // Compiled once: a pattern that is used as a strategy is compiled for every value.
    let texts = Union::new(patterns.map(string_regex).into_iter().collect::<Result<Vec<_>, _>>()?);
    let edges = vec![i64::MIN, -1, 0, 1, 63, 64, 4096, 1 << 25, 1 << 32, i64::MAX];
    let values = prop_oneof![
        6 => texts.prop_map(Value::from),
        2 => select(edges).prop_map(Value::from),
        1 => select(vec![json!([]), json!({}), json!([null]), json!(0.5), json!(u64::MAX), json!(false)]),
    ];
    Ok(values.boxed())
}

/// An edit under a parent that is not there does nothing.
fn edited(mut manifest: Value, (pointer, value): &Edit) -> Value {
    let (parent, name) = pointer.rsplit_once('/').unwrap_or_default();
    match manifest.pointer_mut(parent) {
        Some(Value::Object(members)) => drop(members.insert(name.into(), value.clone())),
        Some(Value::Array(items)) => {
            items.iter_mut().take(1).for_each(|item| *item = value.clone())
        }
        _ => {}
    }
    manifest
}
