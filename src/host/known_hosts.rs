//! The fingerprints that the user's own `ssh` trusts for a host.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, ensure};
use caplv_crds::{Fingerprint, SshAddress};

/// In the file's order. `ssh-keygen` does the search, since names may be hashed or be patterns.
pub fn fingerprints(file: &Path, address: &SshAddress) -> anyhow::Result<Vec<Fingerprint>> {
    if !file.exists() {
        return Ok(Vec::new());
    }
    let SshAddress { host, port, .. } = address;
    let name = if *port == 22 { host.clone() } else { format!("[{host}]:{port}") };
    let output = Command::new("ssh-keygen").args(["-l", "-F", &name, "-f"]).arg(file).output();
    let output = output.context("cannot run ssh-keygen; install the OpenSSH client")?;
    // 1 means that it found nothing.
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(matches!(output.status.code(), Some(0 | 1)), "ssh-keygen: {}", complaint.trim());

    let (mut trusted, mut revoked, mut marker) = (Vec::new(), Vec::new(), None);
    let found = String::from_utf8_lossy(&output.stdout);
    for line in found.lines() {
        let mut words = line.split_whitespace();
        if line.starts_with('#') {
            marker = words.next_back();
        } else if let Some(fingerprint) = words.nth(2).and_then(|it| it.parse::<Fingerprint>().ok())
        {
            match marker {
                Some("REVOKED") => revoked.push(fingerprint),
                Some("CA") => {}
                _ => trusted.push(fingerprint),
            }
        }
    }
    trusted.retain(|fingerprint| !revoked.contains(fingerprint));
    Ok(trusted)
}
