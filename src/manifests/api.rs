//! The API reference, from the schemas that the API server gets.

use caplv_crds::manifests::schema;
use caplv_crds::{Kind, for_each_kind, keys};
use serde_json::{Value, json};

pub fn reference() -> String {
    let heading = format!(
        "# API reference\n\n\
         <!-- Generated from the types by `caplv manifests api`. -->\n\n\
         Every kind is namespaced, in `{}`. Fields in bold are required where their parent is given. \
         [Admission](admission.md) has the rules, and [conditions](conditions.md) the reasons.\n",
        keys::API_VERSION
    );
    heading + &for_each_kind!(section()).concat()
}

fn section<K: Kind>() -> String {
    let (kind, schema) = (K::kind(&()), json!(schema::<K>()));
    let mut text = format!("\n## {kind}\n\n{}\n", description(&schema));
    if let Some(stamped) = kind.strip_suffix("Template") {
        let anchor = stamped.to_lowercase();
        text += &format!("\n`spec.template.spec` is the spec of a [{stamped}](#{anchor}).\n");
    }
    for part in ["spec", "status"] {
        if let Some(schema) = schema.pointer(&format!("/properties/{part}")) {
            text += &format!("\n| Field of `{part}` | Type | Meaning |\n|---|---|---|\n");
            add_rows(&mut text, "", schema);
        }
    }
    text
}

fn add_rows(table: &mut String, prefix: &str, parent: &Value) {
    for (name, field) in parent["properties"].as_object().into_iter().flatten() {
        let path = format!("{prefix}{name}");
        let required = parent["required"].as_array().is_some_and(|all| all.contains(&json!(name)));
        let bold = if required { "**" } else { "" };
        *table += &format!("| {bold}`{path}`{bold} | {} | {} |\n", kind(field), description(field));
        // Kubernetes documents conditions, and a template's spec has its own section.
        if name != "conditions" && path != "template.spec" {
            add_rows(table, &format!("{path}."), field);
            add_rows(table, &format!("{path}[]."), &field["items"]);
        }
    }
}

fn kind(field: &Value) -> String {
    if let Some(allowed) = field["enum"].as_array() {
        let allowed = allowed.iter().filter_map(Value::as_str).map(|value| format!("`{value}`"));
        return allowed.collect::<Vec<_>>().join(", ");
    }
    match field["type"].as_str() {
        Some("array") => format!("list of {}", kind(&field["items"])),
        Some("object") if field["additionalProperties"].is_object() => {
            format!("map of {}", kind(&field["additionalProperties"]))
        }
        Some(plain) => plain.into(),
        None => "string or integer".into(),
    }
}

fn description(schema: &Value) -> String {
    let text = schema["description"].as_str().unwrap_or_default();
    text.replace('|', "\\|").replace('<', "&lt;")
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_committed_reference_matches_the_types() {
        assert!(
            super::reference() == include_str!("../../docs/api.md"),
            "run `cargo run --bin caplv -- manifests api > docs/api.md`"
        );
    }
}
