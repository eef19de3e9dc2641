//! Building caplv and the tests.

use std::path::PathBuf;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use caplv_lab::paths::checkout;
use serde_json::Value;
use tokio::process::Command;

pub fn cargo(arguments: &[&str]) -> Command {
    let mut command = Command::new("cargo");
    command.args(arguments).current_dir(checkout(".")).kill_on_drop(true);
    // `cargo run` sets these for the lab, and build scripts that watch them would run again.
    for (name, _) in std::env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_"]
            .iter()
            .any(|prefix| name.to_string_lossy().starts_with(prefix))
        {
            command.env_remove(name);
        }
    }
    command
}

/// Builds the target `name` with `cargo build FLAGS NAME`, and returns its executable.
pub async fn build(flags: &[&str], name: &str) -> Result<PathBuf> {
    let mut command = cargo(&["build", "--message-format=json-render-diagnostics"]);
    let output =
        command.args(flags).arg(name).stdout(Stdio::piped()).spawn()?.wait_with_output().await?;
    ensure!(output.status.success(), "building {name} failed");
    serde_json::Deserializer::from_slice(&output.stdout)
        .into_iter::<Value>()
        .flatten()
        .filter(|message| message["target"]["name"] == name)
        .find_map(|message| message["executable"].as_str().map(PathBuf::from))
        .with_context(|| format!("cargo built no {name}"))
}
