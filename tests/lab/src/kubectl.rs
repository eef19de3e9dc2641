//! kubectl, as the administrator.

use anyhow::{Result, ensure};
use serde_json::Value;
use tokio::process::Command;

use crate::process::capture;

/// What a kubectl command did.
#[derive(Debug)]
pub struct Reply {
    pub succeeded: bool,
    pub stdout: String,
    /// Refusals and warnings.
    pub stderr: String,
}

impl Reply {
    /// The output of a command that had to succeed.
    pub fn ok(self) -> Result<String> {
        ensure!(self.succeeded, "kubectl failed: {}", self.stderr);
        Ok(self.stdout)
    }

    /// The message of a command that had to fail.
    pub fn refusal(self) -> Result<String> {
        ensure!(!self.succeeded, "kubectl was not refused: {}{}", self.stdout, self.stderr);
        Ok(self.stderr)
    }
}

pub async fn kubectl(arguments: &[&str], input: &str) -> Result<Reply> {
    let output = capture(Command::new("kubectl").args(arguments), input.as_bytes()).await?;
    let text = |bytes| String::from_utf8_lossy(bytes).trim_end().to_owned();
    Ok(Reply {
        succeeded: output.status.success(),
        stdout: text(&output.stdout),
        stderr: text(&output.stderr),
    })
}

/// The objects in a YAML stream.
pub fn documents(yaml: &str) -> Result<Vec<Value>> {
    Ok(serde_saphyr::from_multiple(yaml)?)
}
