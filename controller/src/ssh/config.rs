//! The files that one `ssh` reads: its whole configuration, and the keys.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use caplv_crds::{Fingerprint, SshAddress};

/// Has no `Debug`, so that it cannot reach a log.
#[derive(Clone, PartialEq, Eq)]
pub struct Credentials {
    pub private_key: Vec<u8>,
    pub certificate: Option<Vec<u8>>,
}

/// `user`, `host` and `pin` come from parsed values, which hold no blank, quote or `%`.
#[derive(Clone, PartialEq, Eq)]
pub struct Endpoint {
    pub user: String,
    pub host: String,
    pub port: u16,
    pub pin: Option<String>,
    pub credentials: Credentials,
}

impl Endpoint {
    pub fn new(address: SshAddress, pin: Option<Fingerprint>, credentials: Credentials) -> Self {
        let SshAddress { user, host, port } = address;
        Self { user, host, port, pin: pin.map(|pin| pin.to_string()), credentials }
    }
}

#[derive(Clone, PartialEq, Eq)]
pub struct Route {
    pub jump: Option<Endpoint>,
    pub target: Endpoint,
}

/// Key types with their algorithms. No certificate is among them: a pin names a plain key.
const KEY_TYPES: [(&str, &str); 5] = [
    ("ssh-ed25519", "ssh-ed25519"),
    ("ecdsa-sha2-nistp256", "ecdsa-sha2-nistp256"),
    ("ecdsa-sha2-nistp384", "ecdsa-sha2-nistp384"),
    ("ecdsa-sha2-nistp521", "ecdsa-sha2-nistp521"),
    ("ssh-rsa", "rsa-sha2-512,rsa-sha2-256"),
];

/// AES-GCM goes first: with a CPU's help, it moves an image much faster than the default.
const COMMON: &str = "Host *
BatchMode yes
Ciphers ^aes128-gcm@openssh.com,aes256-gcm@openssh.com
ConnectTimeout 10
EscapeChar none
GlobalKnownHostsFile none
IdentitiesOnly yes
IdentityAgent none
LogLevel INFO
PreferredAuthentications publickey
ServerAliveCountMax 3
ServerAliveInterval 10
StrictHostKeyChecking yes
UpdateHostKeys no
UserKnownHostsFile none
";

/// Notes the key on offer in the file `$1`, and vouches for it only if it is the pinned one.
const VOUCH: &str = r#"echo "$4 $5" > "$1"; if [ "$5" = "$2" ]; then echo "$3 $4 $6"; fi"#;

#[derive(Clone)]
pub(super) struct HostKey {
    pub kind: String,
    pub fingerprint: String,
}

/// One host on the route, under the alias by which `ssh` knows it.
pub(super) struct Hop<'a> {
    pub alias: &'static str,
    pub endpoint: &'a Endpoint,
    /// A host shows one key for each handshake. These were not the pinned one.
    pub rejected: Vec<HostKey>,
    directory: &'a Path,
}

impl Route {
    pub(super) const TARGET: &str = "target";

    pub(super) fn hops<'a>(&'a self, directory: &'a Path) -> Vec<Hop<'a>> {
        let hop = |alias, endpoint| Hop { alias, endpoint, rejected: Vec::new(), directory };
        self.jump
            .iter()
            .map(|jump| hop("jump", jump))
            .chain([hop(Self::TARGET, &self.target)])
            .collect()
    }
}

pub(super) fn render(hops: &[Hop]) -> String {
    let mut config = String::new();
    let mut previous = None;
    for hop in hops {
        config += &hop.section();
        config.extend(previous.replace(hop.alias).map(|jump| format!("ProxyJump {jump}\n")));
    }
    config + COMMON
}

impl Hop<'_> {
    fn file(&self, extension: &str) -> PathBuf {
        self.directory.join(self.alias).with_extension(extension)
    }

    pub fn key_file(&self) -> PathBuf {
        self.file("key")
    }

    pub fn write_credentials(&self) -> io::Result<()> {
        let Credentials { private_key, certificate } = &self.endpoint.credentials;
        write_private(&self.key_file(), private_key)?;
        // `ssh` looks for a key's certificate under this name.
        certificate
            .iter()
            .try_for_each(|certificate| write_private(&self.file("key-cert.pub"), certificate))
    }

    /// The key that the host showed in the last handshake, if it got that far.
    pub fn take_offer(&self) -> Option<HostKey> {
        let offer = fs::read_to_string(self.file("offer")).ok()?;
        fs::remove_file(self.file("offer")).ok();
        let (kind, fingerprint) = offer.trim().split_once(' ')?;
        let known = self.untried().any(|(untried, _)| untried == kind);
        known.then(|| HostKey { kind: kind.into(), fingerprint: fingerprint.into() })
    }

    pub fn untried(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        KEY_TYPES.into_iter().filter(|(kind, _)| self.rejected.iter().all(|key| key.kind != *kind))
    }

    fn section(&self) -> String {
        let Self { alias, endpoint: Endpoint { user, host, port, pin, .. }, .. } = self;
        let algorithms =
            self.untried().map(|(_, algorithms)| algorithms).collect::<Vec<_>>().join(",");
        let (key, offer) = (self.key_file(), self.file("offer"));
        let (key, offer, pin) =
            (key.display(), offer.display(), pin.as_deref().unwrap_or("unpinned"));
        format!(
            "Host {alias}\nHostName {host}\nPort {port}\nUser {user}\nIdentityFile {key}\nHostKeyAlias {alias}\n\
             HostKeyAlgorithms {algorithms}\nKnownHostsCommand /bin/sh -c '{VOUCH}' sh {offer} {pin} %H %t %f %K\n"
        )
    }
}

/// `ssh` refuses a key with a byte order mark, CRLF line ends or no final newline.
fn write_private(path: &Path, text: &[u8]) -> io::Result<()> {
    let text = String::from_utf8_lossy(text);
    let clean: String = text
        .trim_start_matches('\u{feff}')
        .trim()
        .lines()
        .flat_map(|line| [line.trim(), "\n"])
        .collect();
    OpenOptions::new()
        .write(true)
        .create_new(true)
        .mode(0o600)
        .open(path)?
        .write_all(clean.as_bytes())
}
