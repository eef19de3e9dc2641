//! What a campaign counts.

use std::collections::BTreeSet;
use std::fmt;

use parking_lot::Mutex;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Counter {
    Leaked,
    Stuck,
    Duplicated,
    Overbooked,
    ForeignTouched,
    SecretsInLogs,
}

impl Counter {
    pub const NAMED: [(Self, &str); 6] = [
        (Self::Leaked, "leaked"),
        (Self::Stuck, "stuck"),
        (Self::Duplicated, "duplicated"),
        (Self::Overbooked, "overbooked"),
        (Self::ForeignTouched, "foreign_touched"),
        (Self::SecretsInLogs, "secrets_in_logs"),
    ];
}

pub type Finding = (Counter, String);

/// Each thing counts once, however often it is seen.
#[derive(Default)]
pub struct Findings(Mutex<BTreeSet<Finding>>);

impl Findings {
    pub(super) fn add(&self, counter: Counter, what: String) {
        if self.0.lock().insert((counter, what.clone())) {
            eprintln!("faults: FOUND {counter:?}: {what}");
        }
    }

    pub(super) fn has(&self, finding: &Finding) -> bool {
        self.0.lock().contains(finding)
    }

    pub fn of(&self, counter: Counter) -> Vec<String> {
        let all = self.0.lock();
        all.iter().filter(|(each, _)| *each == counter).map(|(_, what)| what.clone()).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.0.lock().is_empty()
    }
}

impl fmt::Display for Findings {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        Counter::NAMED.into_iter().try_for_each(|(counter, name)| {
            self.of(counter).iter().try_for_each(|what| writeln!(out, "{name}: {what}"))
        })
    }
}
