//! Checks JSON against a CRD's schema as the API server does: types, required fields, enums,
//! sizes and unknown fields.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{
    JSONSchemaProps as Schema, JSONSchemaPropsOrArray, JSONSchemaPropsOrBool,
};
use serde_json::{Map, Value};

use crate::finding::At;
use crate::value::{MIB, TmpfsSize};
use crate::wording::{Quoted, closest, list, not_one_of, suggest};

/// Reports what does not fit `schema` and removes it, so that the rest can be deserialized.
/// Returns false if `value` itself does not fit.
pub fn conform(schema: &Schema, value: &mut Value, at: At<'_>) -> bool {
    // JSON has one kind of number, so 2.0 is an integer.
    if let Some(whole) = value.as_f64().filter(|n| value.is_f64() && n.fract() == 0.0)
        && whole.abs() < 2f64.powi(53)
    {
        *value = Value::from(whole as i64);
    }
    if at.check(fits(schema, value)).is_none() {
        return false;
    }
    match (value, &schema.items) {
        (Value::Object(object), _) => conform_members(schema, object, at),
        (Value::Array(items), Some(JSONSchemaPropsOrArray::Schema(schema))) => {
            let items = items.iter_mut().enumerate();
            // Dropping single items would shift the indexes of later findings.
            return items.fold(true, |all, (i, item)| conform(schema, item, at.index(i)) && all);
        }
        _ => {}
    }
    true
}

fn conform_members(schema: &Schema, object: &mut Map<String, Value>, at: At<'_>) {
    let required = || schema.required.iter().flatten();
    for name in required().filter(|name| object.get(*name).is_none_or(Value::is_null)) {
        let member = schema.properties.as_ref().and_then(|members| members.get(name));
        let description = member.and_then(|member| member.description.as_deref());
        let first_sentence = description.and_then(|text| text.split(". ").next());
        let hint = first_sentence.map(|text| format!(". {}", text.trim_end_matches('.')));
        at.field(name).error(format!("is required{}", hint.unwrap_or_default()));
    }
    object.retain(|name, value| match (&schema.properties, &schema.additional_properties) {
        (Some(members), _) => match members.get(name) {
            Some(member) => !value.is_null() && conform(member, value, at.field(name)),
            None => {
                let known = || members.keys().map(String::as_str);
                let hint = match closest(name, known()) {
                    None => format!("; the fields here are {}", list(known(), "and")),
                    guess => suggest(guess),
                };
                at.field(name).error(format!("unknown field {}{hint}", Quoted(name)));
                false
            }
        },
        (None, Some(JSONSchemaPropsOrBool::Schema(entry))) => {
            !value.is_null() && conform(entry, value, at.key(name))
        }
        (None, _) => true,
    });
}

fn fits(schema: &Schema, value: &Value) -> Result<(), String> {
    let (wanted, fits) = match schema.type_.as_deref() {
        Some("object") => ("an object", value.is_object()),
        Some("array") => ("a list", value.is_array()),
        Some("string") => ("a string", value.is_string()),
        Some("integer") => ("a whole number", value.is_i64()),
        Some("boolean") => ("true or false", value.is_boolean()),
        _ if schema.x_kubernetes_int_or_string == Some(true) => {
            ("a string or a whole number", value.is_string() || value.is_i64())
        }
        _ => return Ok(()),
    };
    if !fits {
        return Err(format!("must be {wanted}, not {}", misfit(schema, value)));
    }
    let (size, limit, unit) = match value {
        Value::String(text) => (text.chars().count(), schema.max_length, "characters"),
        Value::Array(items) => (items.len(), schema.max_items, "items"),
        Value::Object(entries) => (entries.len(), schema.max_properties, "entries"),
        _ => return Ok(()),
    };
    if let Some(limit) = limit.filter(|limit| size as i64 > *limit) {
        return Err(format!("has {size} {unit}; the most allowed is {limit}"));
    }
    match (&schema.enum_, value) {
        (Some(allowed), Value::String(text)) if !allowed.iter().any(|one| one.0 == *value) => {
            let allowed: Vec<_> = allowed.iter().filter_map(|one| one.0.as_str()).collect();
            Err(not_one_of(text, &allowed))
        }
        _ => Ok(()),
    }
}

/// Names what was found and how to mend it. Free text is not repeated: it may hold a password.
fn misfit(schema: &Schema, value: &Value) -> String {
    let wanted = schema.type_.as_deref();
    match value {
        Value::Null => "null".into(),
        Value::Object(_) => "an object".into(),
        Value::Array(_) => "a list".into(),
        _ if wanted == Some("array") => "a single value; put it in square brackets".into(),
        Value::String(text) => match text.parse::<Value>() {
            Ok(bare) if !bare.is_string() && fits(schema, &bare).is_ok() => {
                format!("the string {}; remove the quotes", Quoted(text))
            }
            _ => match mebibytes(schema, text) {
                Some(count) => {
                    format!("the string {}; it counts MiB, so write {count}", Quoted(text))
                }
                None => "a string".into(),
            },
        },
        _ if wanted == Some("string") => format!("{value}; put it in quotes"),
        _ => value.to_string(),
    }
}

/// What a size such as `8Gi` or `8 GB` comes to, in a field that counts MiB.
fn mebibytes(schema: &Schema, text: &str) -> Option<u64> {
    schema.description.as_ref().filter(|description| description.contains("in MiB"))?;
    match TmpfsSize::guess(text)? {
        TmpfsSize::Bytes(bytes) => Some(bytes / MIB),
        TmpfsSize::Percent(_) => None,
    }
}
