//! A NIC's hardware address.

use std::fmt::{self, Display};
use std::str::FromStr;

use crate::wording::{Quoted, suggest};

/// Displays in lower case, with colons.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MacAddress(pub [u8; 6]);

impl FromStr for MacAddress {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let quoted = Quoted(text);
        let mut bytes = [0; 6];
        let digits = text.trim().replace([':', '-', '.'], "");
        if hex::decode_to_slice(digits, &mut bytes).is_err() {
            return Err(format!(
                "{quoted} is not a MAC address; write six pairs of hex digits, such as \
                 \"52:54:00:12:34:56\""
            ));
        }
        let spelled = Self(bytes).to_string();
        let fault = match bytes {
            [first, ..] if first & 1 == 1 => "is a multicast address, which no NIC can have",
            [0xfe, ..] => "starts with fe, which libvirt keeps for the host's side of a NIC",
            [0, 0, 0, 0, 0, 0] => "is all zeros, which no NIC can have",
            _ if spelled.eq_ignore_ascii_case(text) => return Ok(Self(bytes)),
            _ => {
                return Err(format!(
                    "{quoted} needs a colon between pairs{}",
                    suggest(Some(spelled))
                ));
            }
        };
        Err(format!(
            "{quoted} {fault}; start it with 52:54:00, or leave it out to have one derived"
        ))
    }
}

impl Display for MacAddress {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [a, b, c, d, e, f] = self.0;
        write!(out, "{a:02x}:{b:02x}:{c:02x}:{d:02x}:{e:02x}:{f:02x}")
    }
}
