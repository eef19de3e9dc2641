//! Keeps passwords out of what is echoed to a user, which often ends up in a CI log.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

type Masks = LazyLock<Vec<(Regex, &'static str)>>;

static IN_ADDRESS: Masks = LazyLock::new(|| {
    compile(&[
        // user:password@, where the password may hold anything, even an @
        (r#"([\w.-])(?::|%3[aA])(?:[^\s"'/]|/[^/]).*@"#, "$1:***@"),
        (r#"(//[\w.-]*):.*@"#, "$1:***@"),
        // user:password with no host after it
        (r#"(//[\w.-]+):\d*[^\d/\s"',}*][^\s"']*"#, "$1:***"),
        // A query, as in a signed URL
        (r#"(//\S*?\?)[^\s"']+"#, "$1***"),
    ])
});

static IN_SOURCE: Masks = LazyLock::new(|| {
    compile(&[
        (
            r#"(?i)((?:passw\w*|passphrase|token|private.?key|\b(?:string)?data)["']?\s*:).*"#,
            "$1 ***",
        ),
        (r"(PRIVATE KEY-*).+", "$1***"),
    ])
});

fn compile(masks: &[(&str, &'static str)]) -> Vec<(Regex, &'static str)> {
    masks.iter().filter_map(|(pattern, mask)| Some((pattern.parse().ok()?, *mask))).collect()
}

fn apply(masks: &Masks, text: &str) -> String {
    masks.iter().fold(text.into(), |text, (secret, mask)| secret.replace_all(&text, *mask).into())
}

/// A field's value, without the credentials of a URL or an SSH address.
pub(crate) fn value(text: &str) -> Cow<'_, str> {
    if text.contains('@') || text.contains("//") {
        apply(&IN_ADDRESS, text).into()
    } else {
        text.into()
    }
}

/// A line of a manifest, also without the values of keys that are named like secrets.
pub(crate) fn source_line(line: &str) -> String {
    apply(&IN_SOURCE, &value(line))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_go_and_the_rest_stays() {
        for (line, shown) in [
            ("uri: qemu+ssh://me:p@ss@hv/system", "uri: qemu+ssh://me:***@hv/system"),
            ("uri: qemu+ssh://:pass@hv", "uri: qemu+ssh://:***@hv"),
            ("uri: 'qemu+ssh://me:pass/system'", "uri: 'qemu+ssh://me:***'"),
            ("address: me:pass@gate", "address: me:***@gate"),
            ("url: https://s3.test/os?Signature=abc", "url: https://s3.test/os?***"),
            ("  password: pass", "  password: ***"),
            ("pin: -----BEGIN PRIVATE KEY----- abc", "pin: -----BEGIN PRIVATE KEY-----***"),
            ("uri: qemu+ssh://me@hv:22/system", "uri: qemu+ssh://me@hv:22/system"),
            (r#""uri":"qemu+ssh://me@[::1]:22""#, r#""uri":"qemu+ssh://me@[::1]:22""#),
            ("metadata: {name: A}", "metadata: {name: A}"),
        ] {
            assert_eq!(source_line(line), shown);
        }
    }
}
