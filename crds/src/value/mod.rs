//! Parsed values. An error is the message that the user reads: the value, the reason, the fix.

mod digest;
mod fingerprint;
pub mod ip;
pub mod label;
mod mac;
pub mod name;
pub mod path;
mod quantity;
mod tmpfs;
mod uri;

pub use digest::Sha256;
pub use fingerprint::Fingerprint;
pub use mac::MacAddress;
pub use quantity::Quantity;
pub use tmpfs::TmpfsSize;
pub use uri::{HostUri, Mode, SshAddress};

pub const MIB: u64 = 1 << 20;

/// Splits `40Gi` into `40` and `Gi`.
fn split_number(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()))
}

/// A control character, or one of the two others that XML cannot carry.
pub(crate) fn is_unprintable(character: char) -> bool {
    character.is_control() || matches!(character, '\u{fffe}' | '\u{ffff}')
}
