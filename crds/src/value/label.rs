//! Keys and values of Kubernetes labels.

use super::name;
use crate::wording::Quoted;

const FORM: &str = "at most 63 letters, digits, dots, dashes and underscores, with a letter or \
                    digit at each end";

fn is_word(text: &str) -> bool {
    let inner = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    let edge = |c: char| c.is_ascii_alphanumeric();
    text.len() <= 63 && text.starts_with(edge) && text.ends_with(edge) && text.chars().all(inner)
}

/// Annotations have the same keys.
pub fn key(text: &str) -> Result<String, String> {
    let valid = match text.split_once('/') {
        Some((prefix, word)) => name::object(prefix).is_ok() && is_word(word),
        None => is_word(text),
    };
    if valid {
        return Ok(text.into());
    }
    Err(format!(
        "{} is not a valid key; write an optional DNS name and a slash, then {FORM}",
        Quoted(text)
    ))
}

pub fn value(text: &str) -> Result<String, String> {
    if text.is_empty() || is_word(text) {
        return Ok(text.into());
    }
    Err(format!("{} is not a valid label value; write {FORM}", Quoted(text)))
}
