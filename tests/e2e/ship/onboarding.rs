//! `caplv host check`

use std::fs;

use caplv_lab::namespace::LAB;
use caplv_lab::prelude::*;
use caplv_lab::process::{capture, run};
use tempfile::TempDir;
use tokio::process::Command;

use super::FITS_THE_LAB;

struct Outcome {
    passed: bool,
    manifest: String,
    checklist: String,
}

impl Outcome {
    #[track_caller]
    fn has(&self, mark: &str, subject: &str, words: &str) {
        let start = format!("{mark:<5}{subject}");
        let found = self.checklist.lines().any(|it| it.starts_with(&start) && it.contains(words));
        assert!(found, "no {start:?} with {words:?} in:\n{}", self.checklist);
    }
}

/// Runs it with `home` as the user's.
async fn check(home: &TempDir, host: &Host, arguments: &str) -> Result<Outcome> {
    let mut command = Command::new("caplv");
    command.args(["host", "check", "--identity"]).arg(host.client_key());
    command.args(arguments.split_whitespace()).env("HOME", home.path()).current_dir(home);
    let output = capture(&mut command, b"").await?;
    let (manifest, checklist) = (output.stdout.try_into()?, output.stderr.try_into()?);
    Ok(Outcome { passed: output.status.success(), manifest, checklist })
}

#[tokio::test]
async fn what_it_prints_registers_a_host_that_runs_a_machine() -> Result<()> {
    let ((namespace, host), home) =
        (tokio::try_join!(Namespace::new(), Host::boot())?, TempDir::new()?);
    // A port of its own, hashed names, and a stale key before the right one.
    let relay = Relay::to(host.ssh_address())?;
    let name = format!("[{}]:{}", relay.address().ip(), relay.address().port());
    let stale = host.sh("cat /root/client_key.pub").await?;
    let right = host.sh("cat /etc/ssh/ssh_host_ecdsa_key.pub").await?;
    let known_hosts = home.path().join(".ssh/known_hosts");
    fs::create_dir(home.path().join(".ssh"))?;
    fs::write(&known_hosts, format!("{name} {stale}\n{name} {right}\n"))?;
    run(Command::new("ssh-keygen").args(["-H", "-f"]).arg(&known_hosts)).await?;

    let uri = Mode::System.uri(relay.address());
    let outcome = check(&home, &host, &format!("{uri} --name {LAB} {FITS_THE_LAB}")).await?;
    outcome.has("ok", "login", &host.fingerprint("ecdsa").await?);
    outcome.has("ok", "storage pools", "default");
    outcome.has("ok", "networks", "bridge br0");
    outcome.has("note", "tmpfs pools", "install caplv-host");
    assert!(outcome.passed, "{}", outcome.checklist);

    let secret = outcome.checklist.split("It needs: ").nth(1).context("no Secret")?.trim();
    run(Command::new("sh").arg("-c").arg(format!("{secret} -n {}", namespace.name))).await?;
    namespace.kubectl_with("apply -f -", &outcome.manifest).await?.ok()?;
    namespace.machine("worker", json!({})).await?.ready().await.map(drop)
}

#[tokio::test]
async fn every_miss_comes_with_its_fix() -> Result<()> {
    let (host, home) = (Host::boot().await?, TempDir::new()?);
    host.install_caplv_host().await?;
    host.sh("chmod u-s /usr/lib/qemu/qemu-bridge-helper").await?;
    host.virsh_in(Mode::Session, "'pool-autostart --disable default; pool-destroy default'")
        .await?;
    let (uri, pin) = (host.uri(Mode::Session), host.fingerprint("ed25519").await?);
    let arguments = format!("{uri} --fingerprint {pin} --reserved-vcpus 1000");
    let outcome = check(&home, &host, &arguments).await?;
    outcome.has("MISS", "hypervisor", "/dev/kvm");
    outcome.has("MISS", "session", "setuid");
    outcome.has("MISS", "storage pools", "virsh pool-start default");
    outcome.has("MISS", "room", "--reserved-vcpus");
    outcome.has("ok", "tmpfs pools", "can mount");
    assert!(!outcome.passed && outcome.manifest.contains(&pin));
    Ok(())
}

#[tokio::test]
async fn it_logs_in_only_where_the_user_trusts_the_key() -> Result<()> {
    let (host, home) = (Host::boot().await?, TempDir::new()?);
    let (uri, pin) = (host.uri(Mode::System), host.fingerprint("ed25519").await?);
    let (address, key) = (host.address(), host.sh("cat /etc/ssh/ssh_host_ed25519_key.pub").await?);
    fs::write(home.path().join("revoked"), format!("{address} {key}\n@revoked * {key}\n"))?;
    fs::write(home.path().join("authority"), format!("@cert-authority * {key}\n"))?;
    let wrong = format!("--fingerprint SHA256:{}", "A".repeat(43));
    for flags in ["", "--known-hosts revoked", "--known-hosts authority", &wrong] {
        let outcome = check(&home, &host, &format!("{uri} {flags}")).await?;
        outcome.has("MISS", "login", &pin);
        outcome.has("MISS", "login", "pass --fingerprint");
        assert!(!outcome.passed && outcome.manifest.is_empty());
    }
    assert!(!host.sh("cat /var/log/sshd.log").await?.contains("Accepted"));

    let outcome = check(&home, &host, "qemu+ssh://caplv:hunter2@192.0.2.1/system").await?;
    assert!(!outcome.passed && !outcome.checklist.contains("hunter2"), "{}", outcome.checklist);

    // The host is its own jump host.
    host.allow_forwarding().await?;
    fs::write(home.path().join("known"), format!("{address} {key}\n"))?;
    let arguments = format!("{uri} --known-hosts known --jump-host caplv@{address} {FITS_THE_LAB}");
    let outcome = check(&home, &host, &arguments).await?;
    assert!(outcome.passed, "{}", outcome.checklist);
    assert_eq!(outcome.manifest.matches(&pin).count(), 2, "{}", outcome.manifest);
    Ok(())
}
