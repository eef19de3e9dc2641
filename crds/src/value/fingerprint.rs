//! An SSH host key's fingerprint.

use std::fmt::{self, Display};
use std::str::FromStr;

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;

use crate::wording::{Quoted, suggest};

/// Displays as `ssh-keygen -l` prints it: `SHA256:` and 43 characters of base64.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fingerprint(pub [u8; 32]);

impl Fingerprint {
    fn from_base64(digest: &str) -> Option<Self> {
        BASE64_STANDARD_NO_PAD.decode(digest).ok()?.try_into().ok().map(Self)
    }
}

impl FromStr for Fingerprint {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Some(fingerprint) = text.strip_prefix("SHA256:").and_then(Self::from_base64) {
            return Ok(fingerprint);
        }
        // A whole line of ssh-keygen's output, padding, or a missing prefix.
        let mut words = text.split([' ', '\t', '\r', '\n', ':', '=']);
        let fix = match words.find_map(Self::from_base64) {
            Some(meant) => suggest(Some(meant.to_string())),
            None => "; write SHA256: and 43 characters, as `ssh-keygen -lf \
                     /etc/ssh/ssh_host_ed25519_key.pub` prints on the host"
                .into(),
        };
        if text.contains("PRIVATE KEY") {
            return Err(format!("holds a private key, not a fingerprint{fix}"));
        }
        Err(format!("{} is not a SHA256 fingerprint{fix}", Quoted(text)))
    }
}

impl Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SHA256:{}", BASE64_STANDARD_NO_PAD.encode(self.0))
    }
}
