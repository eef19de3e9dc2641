//! The digest that pins a file.

use std::fmt::{self, Display};
use std::str::FromStr;

use crate::wording::{Quoted, suggest};

/// Displays as `sha256sum` prints it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sha256(pub [u8; 32]);

impl Sha256 {
    fn from_hex(text: &str) -> Option<Self> {
        hex::FromHex::from_hex(text).ok().map(Self)
    }
}

impl FromStr for Sha256 {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::from_hex(text).ok_or_else(|| {
            // A whole line of sha256sum's output, or a registry's prefix.
            let meant = text.split([' ', '\t', '\r', '\n', ':', '=']).find_map(Self::from_hex);
            format!(
                "{} is not a SHA-256 digest, which has 64 hex digits{}",
                Quoted(text),
                suggest(meant.map(|digest| digest.to_string()))
            )
        })
    }
}

impl Display for Sha256 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}
