//! The secrets that the controller is given, and the search for them.

use std::fs;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use tokio::process::Command;

use super::rig::Rig;
use crate::object::text;
use crate::paths::state;
use crate::process::{capture, log_of};
use crate::servers::PASSWORD;

/// In every machine's bootstrap data.
pub const JOIN_TOKEN: &str = "k7q2xw.planted0join0token";

/// The forms in which a secret may be printed: as it is, as Rust's list of bytes, and as part of
/// some base64, at each of the three offsets that give other letters.
fn spellings(secret: &str) -> Vec<String> {
    let bytes = format!("{:?}", secret.as_bytes()).replace(['[', ']'], "");
    let encoded = (0..3).map(|skipped| {
        let rest = &secret.as_bytes()[skipped..];
        BASE64_STANDARD.encode(&rest[..rest.len() / 3 * 3])
    });
    encoded.chain([secret.into(), bytes]).collect()
}

/// The files in or under `places` that hold any of `secrets`.
async fn files_with(secrets: &[String], places: &[PathBuf]) -> Result<Vec<String>> {
    let patterns: Vec<_> = secrets.iter().flat_map(|secret| spellings(secret)).collect();
    let mut grep = Command::new("grep");
    grep.args(["-rlsF", "--devices=skip", "--file=-"]).args(places);
    let output = capture(&mut grep, patterns.join("\n").as_bytes()).await?;
    ensure!(output.stderr.is_empty(), "grep: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?.lines().map(Into::into).collect())
}

impl Rig {
    /// Of each key, the lines that hold its private half.
    fn key_lines(&self) -> Result<Vec<String>> {
        let mut lines = Vec::new();
        for site in &self.sites {
            let key = fs::read_to_string(site.host.client_key())?;
            lines.extend(key.lines().skip(4).take(1).map(String::from));
        }
        Ok(lines)
    }

    pub(super) async fn key_files(&self) -> Result<Vec<String>> {
        let homes = self.replicas.controllers().map(|controller| controller.home());
        files_with(&self.key_lines()?, &Vec::from_iter(homes.chain(["/dev/shm".into()]))).await
    }

    /// Searches our servers' and the hosts' logs, the events, and the statuses.
    pub(super) async fn secrets_in_logs(&self) -> Result<Vec<String>> {
        for (log, kinds) in [("events", "events"), ("objects", "libvirthosts,libvirtclusters")] {
            let listed = self.namespace.kubectl(&format!("get {kinds} -A -o json")).await?.ok()?;
            fs::write(log_of(&format!("{}-{log}", self.name)), listed)?;
        }
        let prefix = format!("{}-", self.name);
        let logs = fs::read_dir(state("logs"))?.flatten();
        let mut places: Vec<_> = logs
            .filter(|log| log.file_name().to_string_lossy().starts_with(&prefix))
            .map(|log| log.path())
            .collect();
        for site in &self.sites {
            for directory in ["/var/log", "/home/caplv/.cache/libvirt"] {
                places.push(site.host.path(directory)?);
            }
        }
        let account: Value = serde_json::from_slice(&fs::read(&self.account)?)?;
        let signature = text(&account, "/users/0/user/token")?.rsplit('.').take(1);
        let mut found = Vec::new();
        for (what, secrets) in [
            ("bootstrap data", vec![JOIN_TOKEN.into()]),
            ("an SSH key", self.key_lines()?),
            ("the image server's password", vec![PASSWORD.into()]),
            ("the controller's token", signature.map(Into::into).collect()),
        ] {
            let files = files_with(&secrets, &places).await?;
            found.extend(files.iter().map(|file| format!("{what} is in {file}")));
        }
        Ok(found)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_recognised_wherever_it_lies_in_what_was_encoded() {
        for before in ["", "a", "ab", "abc"] {
            let data = format!("{before}{JOIN_TOKEN}!");
            for printed in [BASE64_STANDARD.encode(&data), format!("{:?}", data.as_bytes()), data] {
                assert!(spellings(JOIN_TOKEN).iter().any(|it| printed.contains(it)), "{printed}");
            }
        }
    }
}
