//! A bundle's findings: as JSON for programs, and in a compiler's layout for people.

use std::fmt::{self, Display};
use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;

use super::node::Node;
use super::object::Object;
use crate::{Finding, Severity};

/// A longer line is a whole document, not a field.
const LONGEST_SOURCE: usize = 400;

/// What could be a secret in a source line, and what stands for it.
static MASKS: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    let masks = [
        // user:password@, where the password may hold anything, even an @
        (r#"([\w.-]|//)(?::|%3[aA])(?:[^\s"'/]|/[^/]).*@"#, "$1:***@"),
        (r#"(//[\w.-]*):.*@"#, "$1:***@"),
        // user:password with no host after it
        (r#"(//[\w.-]+):\d*[^\d/\s"',}*][^\s"']*"#, "$1:***"),
        (r#"(\S\?)[^\s"']+"#, "$1***"),
        (
            r#"(?i)((?:passw\w*|passphrase|token|private.?key|\b(?:string)?data)["']?\s*:).*"#,
            "$1 ***",
        ),
        (r"(PRIVATE KEY-*).+", "$1***"),
    ];
    masks.into_iter().filter_map(|(pattern, mask)| Some((pattern.parse().ok()?, mask))).collect()
});

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub findings: Vec<Entry>,
    /// There were too many findings to list all.
    #[serde(rename = "truncated", skip_serializing_if = "crate::is_default")]
    pub cut_short: bool,
    #[serde(skip)]
    pub objects: usize,
    #[serde(skip)]
    pub errors: usize,
    #[serde(skip)]
    pub warnings: usize,
}

#[derive(Debug, Serialize)]
pub struct Entry {
    pub severity: Severity,
    pub kind: String,
    pub namespace: String,
    pub name: String,
    pub field: String,
    pub message: String,
    pub file: String,
    pub line: usize,
    #[serde(skip)]
    source: Option<String>,
}

impl Entry {
    pub(super) fn new(file: &str, object: &Object, node: &Node<'_>, finding: Finding) -> Self {
        // Each finding repeats these, so an absurd name must not multiply.
        let short = |name: &str| name.chars().take(253).collect();
        Self {
            severity: finding.severity,
            kind: short(&object.kind),
            namespace: short(&object.key.namespace),
            name: short(&object.key.name),
            line: node.line_of(&finding.field),
            field: finding.field,
            message: finding.message,
            file: file.into(),
            source: None,
        }
    }

    pub(super) fn set_source(&mut self, line: Option<&str>) {
        self.source = line.filter(|line| line.len() <= LONGEST_SOURCE).map(String::from);
    }
}

/// Keeps a file's escape sequences from the terminal.
fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

impl Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kind, namespace, name, field, message, file, line, .. } = self;
        let severity = if self.severity == Severity::Error { "error" } else { "warning" };
        let margin = " ".repeat(line.to_string().len());
        writeln!(f, "{severity}: {}", printable(&format!("{field}: {message}")))?;
        let place = format!("{file}:{line}, in {kind} {namespace}/{name}");
        writeln!(f, "{margin}--> {}", printable(&place))?;
        if let Some(source) = &self.source {
            let masked = MASKS.iter().fold(printable(source), |source, (secret, mask)| {
                secret.replace_all(&source, *mask).into_owned()
            });
            writeln!(f, "{line} | {}", masked.trim_end())?;
        }
        Ok(())
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.findings.iter().try_for_each(|entry| writeln!(f, "{entry}"))?;
        let [objects, errors, warnings] =
            [(self.objects, "caplv object"), (self.errors, "error"), (self.warnings, "warning")]
                .map(|(n, noun)| format!("{n} {noun}{}", if n == 1 { "" } else { "s" }));
        let more = if self.cut_short { ", and more that are not listed" } else { "" };
        writeln!(f, "{objects}: {errors}, {warnings}{more}")
    }
}
