use std::time::Duration;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The daemon understood the call and refused it.
    #[error("{message}")]
    Daemon { code: Code, message: String },
    #[error("the connection to libvirt ended: {0}")]
    Closed(String),
    #[error("libvirt did not answer within {} s", .0.as_secs())]
    Timeout(Duration),
    #[error("libvirt's answer is malformed: {0}")]
    Malformed(String),
}

impl Error {
    pub(crate) fn closed(cause: impl ToString) -> Self {
        Self::Closed(cause.to_string())
    }

    pub fn code(&self) -> Option<Code> {
        match self {
            Self::Daemon { code, .. } => Some(*code),
            Self::Closed(_) | Self::Timeout(_) | Self::Malformed(_) => None,
        }
    }
}

/// A `virErrorNumber`. Unlike the message, it is the same in every locale.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Code(pub i32);

impl Code {
    pub const INTERNAL: Self = Self(1);
    /// A system call failed, as it does for a file that is not there.
    pub const SYSTEM: Self = Self(38);
    pub const NO_DOMAIN: Self = Self(42);
    pub const NO_NETWORK: Self = Self(43);
    pub const AUTH_FAILED: Self = Self(45);
    pub const NO_POOL: Self = Self(49);
    pub const NO_VOLUME: Self = Self(50);
    /// The object is in the wrong state for the call: not running, inactive, in use.
    pub const OPERATION_INVALID: Self = Self(55);
    pub const AUTH_UNAVAILABLE: Self = Self(94);
}

pub trait ResultExt<T> {
    /// Turns the errors with these codes into `None`.
    fn unless(self, codes: &[Code]) -> Result<Option<T>>;
}

impl<T> ResultExt<T> for Result<T> {
    fn unless(self, codes: &[Code]) -> Result<Option<T>> {
        match self {
            Err(Error::Daemon { code, .. }) if codes.contains(&code) => Ok(None),
            result => result.map(Some),
        }
    }
}
