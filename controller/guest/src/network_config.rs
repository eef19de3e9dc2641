//! cloud-init's network-config, version 2. Only keys in use are written: some renderers fail on others.

use serde_json::{Map, Value, json};

use crate::Interface;

pub fn render(interfaces: &[Interface<'_>]) -> Value {
    let ethernets: Map<_, _> = interfaces
        .iter()
        .enumerate()
        .map(|(index, interface)| (format!("net{index}"), ethernet(interface)))
        .collect();
    json!({"version": 2, "ethernets": ethernets})
}

fn ethernet(Interface { mac, nic }: &Interface<'_>) -> Value {
    let routes = nic.gateway.map(|gateway| {
        let off_subnet = !nic.addresses.iter().any(|subnet| subnet.contains(&gateway));
        let everywhere = if gateway.is_ipv4() { "0.0.0.0/0" } else { "::/0" };
        [in_use(json!({"to": everywhere, "via": gateway, "on-link": off_subnet.then_some(true)}))]
    });
    in_use(json!({
        "match": {"macaddress": mac.to_string()},
        "addresses": nic.addresses,
        "routes": routes,
        "nameservers": in_use(json!({"addresses": nic.nameservers, "search": nic.search_domains})),
    }))
}

fn in_use(mut object: Value) -> Value {
    if let Some(members) = object.as_object_mut() {
        members.retain(|_, value| ![json!(null), json!([]), json!({})].contains(value));
    }
    object
}
