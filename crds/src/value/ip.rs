//! IP addresses, bare and with a prefix length.

use std::net::IpAddr;

use ipnet::IpNet;

use crate::wording::{Quoted, suggest};

/// A bare address of one machine, such as a gateway or a name server.
pub fn unicast(text: &str) -> Result<IpAddr, String> {
    let quoted = Quoted(text);
    let Ok(ip) = text.parse::<IpAddr>() else {
        let bare = text.split('/').next().map(|bare| bare.trim().trim_matches(['[', ']']));
        return Err(match bare.filter(|bare| bare.parse::<IpAddr>().is_ok()) {
            None => format!("{quoted} is not an IP address; write one such as \"192.0.2.1\""),
            guess => format!("{quoted} is not a bare IP address{}", suggest(guess)),
        });
    };
    match ip {
        _ if ip.is_unspecified() => Err("the unspecified address"),
        _ if ip.is_multicast() => Err("a multicast address"),
        IpAddr::V4(v4) if v4.is_broadcast() => Err("the broadcast address"),
        _ if ip.to_canonical() != ip => Err("an IPv4 address in IPv6 form"),
        _ => Ok(ip),
    }
    .map_err(|what| format!("{quoted} is {what}; write the address of one machine"))
}

/// As [`unicast`], for an address that must work beyond the guest itself.
pub fn reachable(text: &str) -> Result<IpAddr, String> {
    let ip = unicast(text)?;
    if ip.is_loopback() {
        return Err(format!("{} is a loopback address; write one on the network", Quoted(text)));
    }
    Ok(ip)
}

/// The address of an interface, with its subnet's prefix length.
pub fn interface(text: &str) -> Result<IpNet, String> {
    let quoted = Quoted(text);
    let (address, prefix) = text.split_once('/').unwrap_or((text, ""));
    let ip = reachable(address)?;
    let (usual, longest) = if ip.is_ipv4() { (24, 32) } else { (64, 128) };
    let guess = |length: u8| suggest(Some(format!("{ip}/{length}")));
    if prefix.is_empty() {
        return Err(format!("{quoted} lacks the prefix length of its subnet{}", guess(usual)));
    }
    let length = prefix.parse().ok().filter(|_| !prefix.starts_with(['0', '+']));
    let Some(net) = length.and_then(|length| IpNet::new(ip, length).ok()) else {
        let from_mask = prefix.parse().ok().and_then(|mask| ipnet::ip_mask_to_prefix(mask).ok());
        let guess = from_mask.map(guess).unwrap_or_default();
        return Err(format!("{quoted} needs a prefix length from 1 to {longest}{guess}"));
    };
    match reserved_in(&net, ip) {
        Some(what) => Err(format!("{quoted} is {what}; write the machine's own address")),
        None => Ok(net),
    }
}

/// Why no interface in `net` can have `ip`. Point-to-point subnets reserve nothing.
pub fn reserved_in(net: &IpNet, ip: IpAddr) -> Option<&'static str> {
    match ip {
        _ if net.max_prefix_len() - net.prefix_len() < 2 => None,
        _ if ip == net.network() => Some("the address of the subnet itself"),
        IpAddr::V4(_) if ip == net.broadcast() => Some("the subnet's broadcast address"),
        _ => None,
    }
}

pub fn family(ip: IpAddr) -> &'static str {
    if ip.is_ipv4() { "IPv4" } else { "IPv6" }
}
