//! Conditions, and the messages in them.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};

use crate::text::shorten;

pub const READY: &str = "Ready";
pub const REACHABLE: &str = "Reachable";
pub const CLEANUP_STALLED: &str = "CleanupStalled";
const PAUSED: &str = "Paused";

/// Hosts and users choose parts of a message, so its length is bounded.
const LONGEST_MESSAGE: usize = 8192;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    True,
    False,
    Unknown,
}

impl From<bool> for State {
    fn from(value: bool) -> Self {
        if value { Self::True } else { Self::False }
    }
}

/// The conditions of one generation of an object.
pub struct Conditions<'a> {
    pub list: &'a mut Vec<Condition>,
    pub generation: Option<i64>,
}

impl Conditions<'_> {
    pub fn set(
        &mut self,
        kind: &str,
        state: impl Into<State>,
        reason: impl ToString,
        message: &str,
    ) {
        let mut condition = Condition {
            type_: kind.into(),
            status: format!("{:?}", state.into()),
            reason: reason.to_string(),
            message: bounded(message),
            observed_generation: self.generation,
            last_transition_time: now(),
        };
        match self.list.iter_mut().find(|old| old.type_ == kind) {
            Some(old) => {
                if old.status == condition.status {
                    condition.last_transition_time = old.last_transition_time.clone();
                }
                *old = condition;
            }
            None => self.list.push(condition),
        }
    }

    pub fn set_paused(&mut self, paused: bool) {
        self.set(PAUSED, paused, if paused { "Paused" } else { "NotPaused" }, "");
    }
}

pub fn find<'a>(conditions: &'a [Condition], kind: &str) -> Option<&'a Condition> {
    conditions.iter().find(|condition| condition.type_ == kind)
}

/// The condition of this kind, if its reason is new.
pub fn transition<'a>(
    before: &[Condition],
    after: &'a [Condition],
    kind: &str,
) -> Option<&'a Condition> {
    find(after, kind)
        .filter(|now| find(before, kind).is_none_or(|before| before.reason != now.reason))
}

pub fn bounded(message: &str) -> String {
    shorten(message, LONGEST_MESSAGE)
}

/// In whole seconds, as the API server stores it.
pub fn now() -> Time {
    Time(jiff::Timestamp::from_second(jiff::Timestamp::now().as_second()).unwrap_or_default())
}
