//! VRFs: NICs that share a routing table of their own.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::routing::{Reach, TABLES};
use super::{
    LibvirtMachineSpec, NetworkSpec, Route, RouteSpec, RoutingRule, RoutingRuleSpec, nic_name,
};
use crate::finding::At;
use crate::value::name;
use crate::wording::{Quoted, not_one_of};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct VrfSpec {
    /// The name of the VRF's device in the guest.
    pub name: String,
    /// Its routing table.
    pub table: i64,
    /// Its NICs: net0 is network, and net1 the first of additionalNetworks.
    #[schemars(length(max = 16))]
    pub interfaces: Vec<String>,
    /// Routes in its table. Each leaves by the NIC whose subnet holds its router, or else by the
    /// first of its family.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 256))]
    pub routes: Vec<RouteSpec>,
    /// Rules that send packets to its table.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64))]
    pub routing_policy: Vec<RoutingRuleSpec>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Vrf {
    pub name: String,
    pub table: u32,
    /// Indexes of NICs. Never empty.
    pub members: Vec<usize>,
    pub routes: Vec<Route>,
    pub rules: Vec<RoutingRule>,
}

/// `at` is the spec.
pub(super) fn parse(spec: &LibvirtMachineSpec, at: At<'_>) -> Vec<Vrf> {
    let reaches: Vec<_> = spec.nics().map(NetworkSpec::reach).collect();
    let nic_names: Vec<_> = (0..reaches.len()).map(nic_name).collect();
    let nic_names: Vec<_> = nic_names.iter().map(String::as_str).collect();
    let (mut names, mut tables, mut enrolled) = (HashSet::new(), HashSet::new(), HashSet::new());
    at.field("vrfs").each(&spec.vrfs, |vrf, at| {
        let name = at.field("name").check(parse_name(&vrf.name));
        if name.is_some() && !names.insert(&vrf.name) {
            at.field("name").error(format!("{} names two VRFs; rename one", Quoted(&vrf.name)));
        }
        let table = at.field("table").in_range(vrf.table, TABLES);
        if let Some(table @ 253..=255) = table {
            at.field("table").error(format!("{table} is one of the kernel's own; choose another"));
        } else if table.is_some() && !tables.insert(vrf.table) {
            at.field("table").error(format!("{} serves two VRFs; choose another", vrf.table));
        }
        if vrf.interfaces.is_empty() {
            at.field("interfaces").error("is empty; list a NIC, such as \"net1\"");
        }
        let members = at.field("interfaces").each(&vrf.interfaces, |nic, at| {
            let index = nic_names.iter().position(|known| known == nic);
            let index = at.check(index.ok_or_else(|| not_one_of(nic, &nic_names)))?;
            if !enrolled.insert(index) {
                at.error(format!("{nic} is in a VRF already, and can be in only one"));
            }
            Some(index)
        });
        // Routes cannot be judged against NICs that are missing.
        if members.is_empty() || members.len() != vrf.interfaces.len() {
            return None;
        }
        let mut reach = Reach::default();
        for member in members.iter().filter_map(|index| reaches.get(*index)) {
            reach.addresses.extend(&member.addresses);
            reach.open.extend(&member.open);
        }
        let routes = reach.parse_routes(&vrf.routes, at.field("routes"));
        let rules =
            reach.parse_rules(&vrf.routing_policy, Some(vrf.table), at.field("routingPolicy"));
        Some(Vrf { name: name?, table: table?, members, routes, rules })
    })
}

fn parse_name(text: &str) -> Result<String, String> {
    let name = name::interface(text, "a VRF")?;
    let like_a_nic = ["net", "eth"].into_iter().any(|prefix| {
        text.strip_prefix(prefix).is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
    });
    if !text.starts_with(|c: char| c.is_ascii_alphabetic()) {
        Err(format!("{} cannot name a VRF; start it with a letter", Quoted(text)))
    } else if like_a_nic || ["lo", "all", "default"].contains(&text) {
        Err(format!("{} has another meaning in the guest; choose another name", Quoted(text)))
    } else {
        Ok(name)
    }
}
