//! Reads a stored spec or status that does not fit today's schema.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::JSONSchemaProps as Schema;
use serde_json::Value;

use crate::finding::Findings;
use crate::shape::conform;

/// Reads what can be read of `value`, the part of an object named `part`.
pub(crate) fn salvage<T: Default>(
    object_schema: &Schema,
    part: &str,
    mut value: Value,
    read: fn(&Value) -> Result<T, serde_json::Error>,
) -> (T, Findings) {
    Findings::collect(|at| {
        let at = at.field(part);
        if let Some(schema) = object_schema.properties.as_ref().and_then(|parts| parts.get(part))
            && !conform(schema, &mut value, at)
        {
            return T::default();
        }
        at.check(read(&value).map_err(|error| error.to_string())).unwrap_or_default()
    })
}

/// Implements serde's traits for a spec or status that derives them with `remote = "Self"`.
///
/// Deserializing never fails, so a stored object that another version of the CRD let in cannot
/// break a watch, and can still be deleted. A spec keeps what was wrong in the given field.
macro_rules! tolerant_serde {
    ($type:ty, $kind:ty, $part:literal $(, $misfits:ident)?) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                Self::serialize(self, to)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1;
                static SCHEMA: std::sync::LazyLock<v1::JSONSchemaProps> =
                    std::sync::LazyLock::new($crate::manifests::schema::<$kind>);
                let value = <serde_json::Value as serde::Deserialize>::deserialize(from)?;
                let read = |value: &serde_json::Value| Self::deserialize(value);
                Ok(read(&value).unwrap_or_else(|_| {
                    let (part, _misfits) = $crate::tolerant::salvage(&SCHEMA, $part, value, read);
                    $(let part = Self { $misfits: _misfits, ..part };)?
                    part
                }))
            }
        }
    };
}
pub(crate) use tolerant_serde;
