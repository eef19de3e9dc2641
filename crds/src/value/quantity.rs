//! A size, as a Kubernetes quantity.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use super::{MIB, split_number};
use crate::wording::{Quoted, suggest};

/// qcow2's limit, at its default cluster size.
const LARGEST_DISK: u64 = 2 << 50;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Quantity {
    Text(String),
    Number(i64),
}

impl Default for Quantity {
    fn default() -> Self {
        Self::Number(0)
    }
}

impl JsonSchema for Quantity {
    fn schema_name() -> Cow<'static, str> {
        "Quantity".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "x-kubernetes-int-or-string": true })
    }
}

impl Quantity {
    /// The size of a disk in bytes, rounded up as Kubernetes does.
    pub fn disk_bytes(&self) -> Result<u64, String> {
        let text = match self {
            Self::Text(text) => Cow::from(text),
            Self::Number(number) => number.to_string().into(),
        };
        let quoted = Quoted(&text);
        let (number, unit) = split_number(text.strip_prefix('+').unwrap_or(&text));
        let guess = || {
            let letter = unit.trim().chars().next().unwrap_or('G').to_ascii_uppercase();
            let unit = format!("{letter}i");
            let sensible = bytes(number, &unit).filter(|size| (MIB..=LARGEST_DISK).contains(size));
            match sensible {
                Some(_) => suggest(Some(format!("{number}{unit}"))),
                None => "; write a size such as \"40Gi\"".into(),
            }
        };
        match bytes(number, unit) {
            None => Err(format!("{quoted} is not a positive Kubernetes quantity{}", guess())),
            Some(..MIB) => {
                let reading = match unit {
                    "m" => " (\"m\" means thousandths of a byte)",
                    "" => " (a bare number counts bytes)",
                    _ => "",
                };
                Err(format!("{quoted} is under 1 MiB{reading}, too small for a disk{}", guess()))
            }
            Some(size @ ..=LARGEST_DISK) => Ok(size),
            Some(_) => Err(format!("{quoted} is over 2Pi, the most that a qcow2 disk can hold")),
        }
    }
}

/// Exact, in integers; `u64::MAX` stands for anything larger.
fn bytes(number: &str, unit: &str) -> Option<u64> {
    let (binary, decimal): (u32, i64) = match unit {
        "" => (0, 0),
        "n" => (0, -9),
        "u" => (0, -6),
        "m" => (0, -3),
        "k" => (0, 3),
        "M" => (0, 6),
        "G" => (0, 9),
        "T" => (0, 12),
        "P" => (0, 15),
        "E" => (0, 18),
        "Ki" => (10, 0),
        "Mi" => (20, 0),
        "Gi" => (30, 0),
        "Ti" => (40, 0),
        "Pi" => (50, 0),
        "Ei" => (60, 0),
        _ => (0, unit.strip_prefix(['e', 'E'])?.parse::<i32>().ok()?.into()),
    };
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits: u128 = format!("{whole}{fraction}").parse().ok()?;
    let exponent = decimal - i64::try_from(fraction.len()).ok()?;
    let scale = 10u128.saturating_pow(exponent.unsigned_abs().min(64) as u32);
    let scaled = digits.checked_mul(1 << binary)?;
    let size = if exponent < 0 { scaled.div_ceil(scale) } else { scaled.saturating_mul(scale) };
    Some(size.try_into().unwrap_or(u64::MAX))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_notation_gives_exact_bytes() {
        for (text, expected) in [
            ("40Gi", 40 << 30),
            ("1.5Gi", 3 << 29),
            (".5Ti", 1 << 39),
            ("+40G", 40_000_000_000),
            ("4e10", 40_000_000_000),
            ("1048576001m", 1_048_577),
            ("2Pi", LARGEST_DISK),
        ] {
            assert_eq!(Quantity::Text(text.into()).disk_bytes(), Ok(expected), "{text}");
        }
        assert_eq!(Quantity::Number(1 << 33).disk_bytes(), Ok(1 << 33));
    }
}
