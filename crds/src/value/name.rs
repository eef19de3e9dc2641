//! Names of Kubernetes objects, hosts, and things on a host.

use std::net::IpAddr;

use crate::wording::{Quoted, suggest};

pub fn is_dns_label(text: &str) -> bool {
    text.len() <= 63 && is_lowercase_word(text)
}

fn is_lowercase_word(text: &str) -> bool {
    is_word(text, |c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-')
}

fn is_word(text: &str, allowed: impl Fn(char) -> bool) -> bool {
    !text.is_empty() && !text.starts_with('-') && !text.ends_with('-') && text.chars().all(allowed)
}

/// The name of a Kubernetes object.
pub fn object(text: &str) -> Result<String, String> {
    let valid = |text: &str| text.len() <= 253 && text.split('.').all(is_lowercase_word);
    if valid(text) {
        return Ok(text.into());
    }
    let guess = Some(text.trim().to_lowercase().replace(['_', ' '], "-")).filter(|g| valid(g));
    Err(format!(
        "{} cannot be the name of a Kubernetes object, which has 1 to 253 lower-case letters, \
         digits, \"-\" and \".\"{}",
        Quoted(text),
        suggest(guess)
    ))
}

pub fn namespace(text: &str) -> Result<String, String> {
    let name = object(text)?;
    let rule = "which has at most 63 characters and no \".\"";
    let fault = || format!("{} cannot be the name of a namespace, {rule}", Quoted(text));
    is_dns_label(text).then_some(name).ok_or_else(fault)
}

/// Whether a resolver would look `text` up. One that ends in a number is a mistyped address.
pub fn is_dns_name(text: &str) -> bool {
    let name = text.strip_suffix('.').unwrap_or(text);
    let allowed = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
    name.len() <= 253
        && name.split('.').all(|label| label.len() <= 63 && is_word(label, allowed))
        && !name.rsplit('.').take(1).all(|last| last.bytes().all(|b| b.is_ascii_digit()))
}

/// A DNS name or an IP address, without brackets.
pub fn host(text: &str) -> Result<String, String> {
    if is_dns_name(text) || text.parse::<IpAddr>().is_ok() {
        return Ok(text.into());
    }
    Err(format!(
        "{} is not a host name or an IP address; write one such as \"kvm1.example.com\" or \
         \"192.0.2.5\"",
        Quoted(text)
    ))
}

/// A libvirt storage pool. Its name, plus `.xml.new`, must fit a file name.
pub fn pool(text: &str) -> Result<String, String> {
    plain(text, "a storage pool", 247)
}

pub fn volume(text: &str) -> Result<String, String> {
    plain(text, "a volume", 255)
}

/// A name of letters, digits and `_.:-`, which is safe as a file name and in libvirt's XML.
pub fn plain(text: &str, what: &str, longest: usize) -> Result<String, String> {
    let quoted = Quoted(text);
    let odd = text.chars().find(|c| !c.is_ascii_alphanumeric() && !"_.:-".contains(*c));
    match odd {
        _ if text.is_empty() => Err(format!("is empty; write the name of {what}")),
        Some('/') => {
            Err(format!("{quoted} has a \"/\"; write the name of {what}, not a path or a URL"))
        }
        Some(odd) => Err(format!(
            "{quoted} cannot name {what}, because of {odd:?}; use letters, digits and \"_.:-\""
        )),
        None if text == "." || text == ".." => {
            Err(format!("{quoted} names a folder; write the name of {what}"))
        }
        None if text.len() > longest => Err(format!(
            "{quoted} has {} characters, and the name of {what} has at most {longest}",
            text.len()
        )),
        None => Ok(text.into()),
    }
}

/// A Linux network interface, such as a bridge.
pub fn interface(text: &str, what: &str) -> Result<String, String> {
    if text.contains(':') {
        return Err(format!("{} cannot name {what}: Linux allows no \":\" there", Quoted(text)));
    }
    plain(text, what, 15)
}
