//! Refuses changes to fixed fields. A field is fixed unless it is listed as free or set once.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::defaults::{self, is_blank, is_unset};
use crate::finding::At;
use crate::kind::Kind;
use crate::wording::Quoted;

pub(crate) struct Fixed {
    /// Paths under `spec` that may change at any time.
    pub free: &'static [&'static str],
    /// What to do instead.
    pub advice: &'static str,
}

impl Fixed {
    /// Compares two specs with their defaults filled in, so that a default is never a change.
    pub fn check<K: Kind>(&self, old: &impl Serialize, new: &impl Serialize, at: At<'_>) {
        let [mut old, mut new] = [json!(old), json!(new)];
        defaults::apply::<K>(&mut old, None);
        defaults::apply::<K>(&mut new, None);
        self.compare::<K>(&old, &new, at.field("spec"));
    }

    fn compare<K: Kind>(&self, old: &Value, new: &Value, at: At<'_>) {
        if old == new || (is_unset(Some(old)) && is_unset(Some(new))) {
            return;
        }
        let path = at.to_string();
        let listed =
            |paths: &[&str]| path.strip_prefix("spec.").is_some_and(|p| paths.contains(&p));
        if listed(self.free) || (listed(K::SET_ONCE) && is_blank(old)) {
            return;
        }
        match (old, new) {
            (Value::Object(_) | Value::Null, Value::Object(_) | Value::Null) => {
                let members = [old, new].into_iter().filter_map(Value::as_object);
                for name in members.flat_map(Map::keys).collect::<BTreeSet<_>>() {
                    let [old, new] = [old, new].map(|of| of.get(name).unwrap_or(&Value::Null));
                    self.compare::<K>(old, new, at.field(name));
                }
            }
            (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
                for (index, (old, new)) in old.iter().zip(new).enumerate() {
                    self.compare::<K>(old, new, at.index(index));
                }
            }
            _ => {
                let (old, new) = (describe(old), describe(new));
                at.error(format!("cannot change from {old} to {new}: {}", self.advice));
            }
        }
    }
}

fn describe(value: &Value) -> String {
    match value {
        _ if is_unset(Some(value)) => "unset".into(),
        Value::String(text) => Quoted(text).to_string(),
        Value::Array(items) => format!("a list of {}", items.len()),
        Value::Object(_) => "an object".into(),
        _ => value.to_string(),
    }
}
