//! Validates manifests with no cluster, for `caplv validate` and `POST /v1/validate`.
//! The objects of a bundle see each other, and nothing else.

mod lines;
mod node;
mod object;
mod report;
mod scalar;
mod yaml;

use std::collections::HashMap;

use self::object::Object;
pub use self::report::{Entry, Report};
pub use self::yaml::Unreadable;
use crate::Known;

/// As a compiler does, it stops once nobody would read on.
const MOST_ERRORS: usize = 10_000;
const MOST_WARNINGS: usize = 10_000;

pub struct Bundle {
    namespace: String,
    most_objects: usize,
    files: Vec<File>,
    objects: usize,
    errors: usize,
    has_documents: bool,
}

struct File {
    name: String,
    text: String,
    objects: Vec<Object>,
}

impl Bundle {
    /// `namespace` is for objects that name none. `most_objects` bounds memory.
    pub fn new(namespace: &str, most_objects: usize) -> Self {
        Self {
            namespace: namespace.into(),
            most_objects,
            files: Vec::new(),
            objects: 0,
            errors: 0,
            has_documents: false,
        }
    }

    /// Adds YAML or JSON, in UTF-8, or in UTF-16 with a byte order mark as kubectl allows.
    /// The objects before an unreadable one are kept.
    pub fn add(&mut self, name: &str, bytes: &[u8]) -> Result<(), Unreadable> {
        let text = encoding_rs::UTF_8.decode(bytes).0.into_owned();
        let mut objects = Vec::new();
        let read = yaml::each_object(&text, |node| {
            self.has_documents = true;
            if self.errors >= MOST_ERRORS {
                return Ok(());
            }
            let Some(object) = Object::read(node, &self.namespace, self.objects)? else {
                return Ok(());
            };
            self.objects += 1;
            self.errors += object.findings.errors().count();
            objects.push(object);
            if self.objects > self.most_objects {
                let most = self.most_objects;
                return Err(Unreadable::at(
                    node.line,
                    format!("more than {most} objects to validate"),
                ));
            }
            Ok(())
        });
        self.files.push(File { name: name.into(), text, objects });
        read
    }

    /// Whether nothing at all was added, as when the command before us in a pipe has failed.
    pub fn is_empty(&self) -> bool {
        !self.has_documents
    }

    pub fn validate(mut self) -> Report {
        let mut known = Known::default();
        let mut first_seen = HashMap::new();
        for file in &mut self.files {
            for object in &mut file.objects {
                let identity = (object.kind.clone(), object.key.clone());
                if let Some((name, line)) =
                    first_seen.insert(identity, (&file.name, object.lines.first))
                {
                    object.warn_replaces(&format!("{name}:{line}"));
                }
                object.add_to(&mut known);
            }
        }
        let cut_short = self.errors >= MOST_ERRORS;
        let mut report = Report { objects: self.objects, cut_short, ..Report::default() };
        for file in &self.files {
            let mut entries = Vec::new();
            for object in &file.objects {
                if report.errors >= MOST_ERRORS {
                    report.cut_short = true;
                    break;
                }
                let mut findings = object.review(&known);
                if report.warnings >= MOST_WARNINGS && findings.warnings().next().is_some() {
                    (findings, report.cut_short) = (findings.into_errors(), true);
                }
                report.errors += findings.errors().count();
                report.warnings += findings.warnings().count();
                entries.extend(findings.0.into_iter().map(|it| Entry::new(&file.name, object, it)));
            }
            report.findings.extend(file.with_source_lines(entries));
        }
        report
    }
}

impl File {
    fn with_source_lines(&self, mut entries: Vec<Entry>) -> Vec<Entry> {
        entries.sort_by_key(|entry| entry.line);
        let mut lines = self.text.lines().zip(1..).peekable();
        for entry in &mut entries {
            while lines.next_if(|(_, number)| *number < entry.line).is_some() {}
            entry.set_source(lines.peek().map(|(text, _)| *text));
        }
        entries
    }
}
