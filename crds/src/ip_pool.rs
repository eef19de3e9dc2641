//! A pool of an IPAM provider, from which addresses are claimed.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::finding::At;
use crate::value::name;
use crate::wording::{Quoted, suggest};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct IpPoolRef {
    /// The pool's API group, such as ipam.cluster.x-k8s.io.
    pub api_group: String,
    /// The pool's kind, such as InClusterIPPool.
    pub kind: String,
    /// The pool's name.
    pub name: String,
}

impl IpPoolRef {
    /// These are the limits of an IPAddressClaim's `poolRef`.
    pub(crate) fn parse(&self, at: At<'_>) -> Option<Self> {
        let api_group = at.field("apiGroup").check(parse_group(&self.api_group));
        let kind = at.field("kind").check(parse_kind(&self.kind));
        let name = at.field("name").check(name::object(&self.name));
        Some(Self { api_group: api_group?, kind: kind?, name: name? })
    }
}

fn parse_group(text: &str) -> Result<String, String> {
    name::object(text).map_err(|_| {
        let quoted = Quoted(text);
        match text.split_once('/').and_then(|(group, _)| name::object(group).ok()) {
            None => {
                format!("{quoted} is not an API group; write one such as \"ipam.cluster.x-k8s.io\"")
            }
            group => format!("{quoted} has a version; write the group alone{}", suggest(group)),
        }
    })
}

fn parse_kind(text: &str) -> Result<String, String> {
    let starts_with_letter = text.starts_with(|c: char| c.is_ascii_alphabetic());
    if starts_with_letter && name::is_dns_label(&text.to_ascii_lowercase()) {
        return Ok(text.into());
    }
    Err(format!("{} is not a kind; write one such as \"InClusterIPPool\"", Quoted(text)))
}
