//! References to other objects, which never leave the namespace.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::finding::At;
use crate::value::name;
use crate::wording::Quoted;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
pub struct SecretRef {
    /// Name of the Secret.
    pub name: String,
    /// May only be this object's own namespace, which is the default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
}

impl SecretRef {
    /// The name of the Secret, which is in `own_namespace`.
    pub(crate) fn parse(&self, own_namespace: &str, at: At<'_>) -> Option<String> {
        at.field("namespace").optional(&self.namespace, |namespace| {
            if namespace == own_namespace {
                return Ok(());
            }
            let (other, own) = (Quoted(namespace), Quoted(own_namespace));
            Err(format!(
                "{other} is another namespace, and caplv reads no Secret across namespaces; \
                 put the Secret in {own} and remove this field"
            ))
        });
        at.field("name").check(name::object(&self.name))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
pub struct HostRef {
    /// Name of a LibvirtHost in this namespace.
    pub name: String,
}
