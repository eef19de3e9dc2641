//! Where a host is: its libvirt URI, and the SSH address within it.
//!
//! Messages quote only parts that cannot be a password: never a query, and nothing at all of a
//! text with a colon before its `@`.

use std::fmt::{self, Display};
use std::net::Ipv6Addr;
use std::str::FromStr;

use super::name;
use crate::wording::{Quoted, closest, suggest};

const FORM: &str = "qemu+ssh://[user@]host[:port]/system or .../session";
const DEFAULT_PORT: u16 = 22;

/// Which of libvirt's two daemons runs the VMs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mode {
    /// The host's own, as root.
    System,
    /// The SSH account's, with no privileges.
    Session,
}

impl Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::System => "system",
            Self::Session => "session",
        })
    }
}

/// `[user@]host[:port]`. Neither user nor host can start with `-` or hold a shell's characters.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SshAddress {
    pub user: String,
    /// An IPv6 address has no brackets here.
    pub host: String,
    pub port: u16,
}

/// `qemu+ssh://[user@]host[:port][/system|/session]`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct HostUri {
    pub address: SshAddress,
    pub mode: Mode,
}

impl FromStr for HostUri {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_scheme = |s: &str| s.chars().all(|c| c.is_ascii_alphanumeric() || "+- ".contains(c));
        let (scheme, rest) =
            text.split_once("://").filter(|(scheme, _)| is_scheme(scheme)).unwrap_or(("", text));
        refuse_password(rest)?;
        match scheme {
            "qemu+ssh" => {}
            "" => return Err(format!("has no scheme; write {FORM}")),
            _ => {
                let scheme = Quoted(scheme);
                return Err(format!(
                    "has the scheme {scheme}, but caplv reaches hosts by qemu+ssh only; write {FORM}"
                ));
            }
        }
        if rest.contains(['?', '#']) {
            return Err("has a query or a fragment, which caplv would not apply; remove it: the \
                        key comes from secretRef, and the host key from hostKeyFingerprint"
                .into());
        }
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let address = authority.parse()?;
        let mode = match path {
            "" | "/" | "/system" => Mode::System,
            "/session" => Mode::Session,
            _ => {
                return Err(format!(
                    "the path {} is neither /system (the host's libvirt daemon) nor /session \
                     (the SSH user's own){}",
                    Quoted(path),
                    suggest(closest(path, ["/system", "/session"]))
                ));
            }
        };
        Ok(Self { address, mode })
    }
}

impl FromStr for SshAddress {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.contains("://") {
            return Err("is a URL; write [user@]host[:port]".into());
        }
        refuse_password(text)?;
        let (user, rest) = text.rsplit_once('@').unwrap_or(("root", text));
        let allowed = |c: char| c.is_ascii_alphanumeric() || "._-@".contains(c);
        if !(1..=255).contains(&user.len()) || user.starts_with('-') || !user.chars().all(allowed) {
            return Err(format!(
                "the user {} is not an account name; use letters, digits and \"._-@\", with no \
                 \"-\" first",
                Quoted(user)
            ));
        }
        let (host, port) = split_port(rest)?;
        if host.is_empty() {
            return Err("names no host; write its DNS name or IP address".into());
        }
        let port = port.map_or(Ok(DEFAULT_PORT), parse_port)?;
        Ok(Self { user: user.into(), host: name::host(host)?, port })
    }
}

fn refuse_password(text: &str) -> Result<(), String> {
    match text.rsplit_once('@') {
        Some((user, _)) if user.contains(':') || user.to_ascii_lowercase().contains("%3a") => {
            Err("holds a password, but caplv logs in by key only; remove it, and put a private \
                 key in the Secret that secretRef names"
                .into())
        }
        _ => Ok(()),
    }
}

fn split_port(text: &str) -> Result<(&str, Option<&str>), String> {
    if text.parse::<Ipv6Addr>().is_ok() {
        return Err(format!(
            "an IPv6 address needs brackets{}",
            suggest(Some(format!("[{text}]")))
        ));
    }
    let Some(bracketed) = text.strip_prefix('[') else {
        return Ok(text.split_once(':').map_or((text, None), |(host, port)| (host, Some(port))));
    };
    match bracketed.split_once(']').filter(|(host, _)| host.parse::<Ipv6Addr>().is_ok()) {
        Some((host, "")) => Ok((host, None)),
        Some((host, rest)) if rest.starts_with(':') => Ok((host, rest.strip_prefix(':'))),
        _ => Err(format!("{} is not an IPv6 address such as \"[2001:db8::5]:22\"", Quoted(text))),
    }
}

fn parse_port(text: &str) -> Result<u16, String> {
    let numeric = (1..=5).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_digit());
    match text.parse() {
        Ok(port @ 1..) if numeric => Ok(port),
        _ if numeric => Err(format!("the port {text} is out of range: write 1 to 65535")),
        _ => Err("what follows the host's \":\" is not a port; write 1 to 65535".into()),
    }
}

impl Display for SshAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { user, host, port } = self;
        if host.contains(':') {
            write!(f, "{user}@[{host}]:{port}")
        } else {
            write!(f, "{user}@{host}:{port}")
        }
    }
}

impl Display for HostUri {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "qemu+ssh://{}/{}", self.address, self.mode)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn omitted_parts_take_their_defaults() {
        for (text, full) in [
            ("qemu+ssh://kvm1", "qemu+ssh://root@kvm1:22/system"),
            ("qemu+ssh://me@192.0.2.5/", "qemu+ssh://me@192.0.2.5:22/system"),
            ("qemu+ssh://[::1]:2222/session", "qemu+ssh://root@[::1]:2222/session"),
        ] {
            assert_eq!(text.parse::<HostUri>().unwrap().to_string(), full);
        }
    }
}
