//! Why a host is not ready.

use super::link;
use crate::ssh;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    InvalidSpec,
    SecretNotFound,
    InvalidSSHKey,
    ConnectionFailed,
    HostUnauthorized,
    HostKeyUnpinned,
    HostKeyMismatch,
    HypervisorUnavailable,
    SessionModeMisconfigured,
    Reclaimed,
}

impl Reason {
    pub fn because(self, message: impl Into<String>) -> Fault {
        Fault { reason: self, message: message.into() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub reason: Reason,
    pub message: String,
}

impl From<ssh::Error> for Fault {
    fn from(error: ssh::Error) -> Self {
        let reason = match error {
            ssh::Error::Unreachable(_) | ssh::Error::Command(_) => Reason::ConnectionFailed,
            ssh::Error::Unauthorized { .. } => Reason::HostUnauthorized,
            ssh::Error::UnusableKey { .. } => Reason::InvalidSSHKey,
            ssh::Error::Unpinned { .. } => Reason::HostKeyUnpinned,
            ssh::Error::KeyMismatch { .. } => Reason::HostKeyMismatch,
        };
        reason.because(error.to_string())
    }
}

impl From<link::Error> for Fault {
    fn from(error: link::Error) -> Self {
        Reason::ConnectionFailed.because(error.to_string())
    }
}
