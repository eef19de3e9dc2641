//! The type of a scalar without quotes. kubectl follows YAML 1.1, where `no` is false and `010`
//! is eight, and a verdict is of use only if it is about what kubectl would send.

use serde_json::Value;

pub(super) fn resolve(text: &str) -> Value {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
            true.into()
        }
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            false.into()
        }
        _ => number(text).unwrap_or_else(|| text.into()),
    }
}

fn number(text: &str) -> Option<Value> {
    if !text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) {
        return None;
    }
    let text = text.replace('_', "");
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(&text);
    let (radix, digits) = match unsigned.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => (16, digits),
        Some(("0o" | "0O", digits)) => (8, digits),
        Some(("0b" | "0B", digits)) => (2, digits),
        _ if unsigned.starts_with('0') => (8, unsigned),
        _ => (10, unsigned),
    };
    match i64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with(['+', '-'])) {
        Some(whole) => Some(if text.starts_with('-') { -whole } else { whole }.into()),
        None => text.parse().ok().filter(|real: &f64| real.is_finite()).map(Value::from),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn scalars_have_the_types_that_kubectl_gives_them() {
        for (text, expected) in [
            ("off", json!(false)),
            ("010", json!(8)),
            ("4_096", json!(4096)),
            ("-0x10", json!(-16)),
            ("4e3", json!(4000.0)),
            ("52:54:00:12:34:56", json!("52:54:00:12:34:56")),
            ("192.0.2.1", json!("192.0.2.1")),
            ("40Gi", json!("40Gi")),
        ] {
            assert_eq!(super::resolve(text), expected, "{text}");
        }
    }
}
