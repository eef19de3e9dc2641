//! How a machine boots, restarts and stops.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::LibvirtMachineSpec;
use crate::defaults::Defaults;
use crate::finding::At;

const DEFAULT_GRACE_SECONDS: i64 = 30;
const LONGEST_GRACE_SECONDS: u32 = 86_400;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum BootstrapFormat {
    Ignition,
    CloudInit,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum RestartPolicy {
    #[default]
    OnFailure,
    Always,
    Never,
}

pub(super) fn defaults(spec: &mut Defaults<'_>) {
    spec.set("shutdownGraceSeconds", DEFAULT_GRACE_SECONDS);
    spec.set("restartPolicy", RestartPolicy::default());
}

pub(super) fn check_grace(spec: &LibvirtMachineSpec, at: At<'_>) {
    at.in_range(spec.grace_seconds(), 0..=LONGEST_GRACE_SECONDS);
}

impl LibvirtMachineSpec {
    /// The grace for a deletion, which must work for an invalid spec too.
    pub fn shutdown_grace(&self) -> Duration {
        let seconds = self.grace_seconds().clamp(0, LONGEST_GRACE_SECONDS.into());
        Duration::from_secs(seconds.unsigned_abs())
    }

    fn grace_seconds(&self) -> i64 {
        self.shutdown_grace_seconds.unwrap_or(DEFAULT_GRACE_SECONDS)
    }
}
