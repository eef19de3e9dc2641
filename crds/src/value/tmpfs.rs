//! The size of a tmpfs, in the part of the kernel's syntax that holds no surprise.

use std::fmt::{self, Display};
use std::str::FromStr;

use super::{MIB, split_number};
use crate::wording::{Quoted, suggest};

const UNITS: [(&str, u32); 5] = [("T", 40), ("G", 30), ("M", 20), ("K", 10), ("", 0)];

/// Displays as the value of tmpfs's `size=` option.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TmpfsSize {
    /// Of the host's memory, from 1 to 100.
    Percent(u8),
    Bytes(u64),
}

impl Default for TmpfsSize {
    /// What the kernel uses when it is given no size.
    fn default() -> Self {
        Self::Percent(50)
    }
}

impl TmpfsSize {
    /// The cap on a host with `total_memory` bytes. The kernel rounds it up to whole pages.
    pub fn bytes(self, total_memory: u64) -> u64 {
        match self {
            Self::Percent(percent) => total_memory.saturating_mul(percent.into()) / 100,
            Self::Bytes(bytes) => bytes,
        }
    }

    fn read(number: &str, unit: &str) -> Result<Self, &'static str> {
        let shift = UNITS.iter().find(|(name, _)| name.eq_ignore_ascii_case(unit));
        if number.is_empty() || number.contains('.') || (shift.is_none() && unit != "%") {
            return Err("is not a tmpfs size, which is a whole number with an optional K, M, G \
                        or T, or a percentage");
        }
        if number.bytes().all(|digit| digit == b'0') {
            return Err("means no limit at all to the kernel");
        }
        if number.starts_with('0') {
            return Err("starts with a zero, which the kernel reads as octal");
        }
        let Some((_, shift)) = shift else {
            let percent = number.parse().ok().filter(|percent| *percent <= 100);
            return percent.map(Self::Percent).ok_or("is more than all of the host's memory");
        };
        // Signed, because the kernel also overflows when it rounds a size near 2^64 up to pages.
        match number.parse::<i64>().ok().and_then(|number| number.checked_mul(1 << shift)) {
            None => Err("is so large that the kernel may overflow and set no limit"),
            Some(bytes) if bytes.unsigned_abs() < MIB => {
                Err("is under 1 MiB, too small for a disk")
            }
            Some(bytes) => Ok(Self::Bytes(bytes.unsigned_abs())),
        }
    }

    /// What someone who wrote `8Gi`, `8 GB`, `1.5G`, `08G` or `8` meant.
    pub(crate) fn guess(text: &str) -> Option<Self> {
        let (number, unit) = split_number(text.trim());
        let unit = unit.trim().to_ascii_uppercase();
        let unit = unit.trim_end_matches('B').trim_end_matches('I');
        let (number, unit) = if number.contains('.') {
            let (smaller, _) = UNITS.iter().skip_while(|(name, _)| *name != unit).nth(1)?;
            (format!("{:.0}", number.parse::<f64>().ok()? * 1024.0), *smaller)
        } else {
            let unit = if unit.is_empty() && number.len() <= 3 { "G" } else { unit };
            (number.trim_start_matches('0').into(), unit)
        };
        Self::read(&number, unit).ok()
    }
}

impl FromStr for TmpfsSize {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (number, unit) = split_number(text);
        Self::read(number, unit).map_err(|fault| {
            let fix = match Self::guess(text) {
                None => "; write a size such as \"8G\", or \"1%\" to \"100%\"".into(),
                Some(size) => suggest(Some(size.to_string())),
            };
            format!("{} {fault}{fix}", Quoted(text))
        })
    }
}

impl Display for TmpfsSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Percent(percent) => write!(f, "{percent}%"),
            Self::Bytes(bytes) => {
                let exact = UNITS.into_iter().find(|(_, shift)| bytes.trailing_zeros() >= *shift);
                let (unit, shift) = exact.unwrap_or_default();
                write!(f, "{}{unit}", bytes >> shift)
            }
        }
    }
}
