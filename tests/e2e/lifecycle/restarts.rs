use caplv_lab::prelude::*;

use super::{assert_says, failure, lab, qemu_pid, running, stop_libvirtd};

async fn autostarting(host: &Host) -> Result<Vec<String>> {
    let mut names: Vec<_> =
        host.virsh("list --all --autostart --name").await?.lines().map(String::from).collect();
    names.sort();
    Ok(names)
}

/// Sends QEMU a signal, and returns Ready's message once the machine has noticed.
async fn signal(host: &Host, machine: &Machine<'_>, signal: &str, reason: &str) -> Result<String> {
    let mut watch = machine.watch();
    watch.until("Ready", |machine| machine["status"]["ready"] == true).await?;
    host.sh(&format!("kill -{signal} {}", qemu_pid(host, machine).await?)).await?;
    let stopped = |machine: &Value| machine["status"]["domainState"] == "shutoff";
    let ready = condition(&watch.until("shutoff", stopped).await?, "Ready").clone();
    assert_eq!((&ready["status"], &ready["reason"]), (&json!("False"), &json!(reason)));
    Ok(ready["message"].to_string())
}

#[tokio::test]
async fn each_policy_restarts_what_it_promises() -> Result<()> {
    let (namespace, host) = lab().await?;
    let machine = running(&namespace, "worker", json!({})).await?;
    assert_says(&signal(&host, &machine, "KILL", "DomainCrashed").await?, &["will be restarted"]);
    machine.ready().await?;
    // To libvirt, SIGTERM looks as a guest's own power-off does.
    assert_says(
        &signal(&host, &machine, "TERM", "DomainStopped").await?,
        &["start it on the host"],
    );
    machine.patch(json!({"spec": {"restartPolicy": "Always"}})).await?;
    machine.ready().await?;
    machine.patch(json!({"spec": {"restartPolicy": "Never"}})).await?;
    eventually("autostart to be cleared", async || {
        Ok(autostarting(&host).await?.is_empty().then_some(()))
    })
    .await?;
    assert_says(
        &signal(&host, &machine, "KILL", "DomainCrashed").await?,
        &["start it on the host"],
    );
    Ok(())
}

#[tokio::test]
async fn a_reboot_brings_back_all_but_what_the_owner_stopped() -> Result<()> {
    let (namespace, host) = lab().await?;
    let (kept, stopped) = tokio::try_join!(
        running(&namespace, "kept", json!({})),
        running(&namespace, "stopped", json!({"restartPolicy": "Always"}))
    )?;
    host.virsh(&format!("destroy {}", stopped.domain_name())).await?;
    assert_says(&stopped.reason("Ready", "DomainStopped").await?, &["stopped on its host"]);
    assert_eq!(autostarting(&host).await?, [kept.domain_name()]);
    assert_says(
        &host.virsh(&format!("dumpxml {}", stopped.domain_name())).await?,
        &["stop=\"owner\""],
    );

    stop_libvirtd(&host).await?;
    stopped.condition("HostReachable", false).await?;
    host.power_off();
    host.power_on().await?;
    assert_says(&stopped.reason("Ready", "DomainStopped").await?, &["start it on the host"]);
    kept.ready().await?;
    assert_eq!(host.virsh("list --name").await?, kept.domain_name());

    host.virsh(&format!("start {}", stopped.domain_name())).await?;
    stopped.ready().await?;
    assert_eq!(autostarting(&host).await?, [kept.domain_name(), stopped.domain_name()]);
    Ok(())
}

#[tokio::test]
async fn a_guest_that_stops_with_its_host_keeps_its_autostart() -> Result<()> {
    let (namespace, host) = lab().await?;
    let machine = running(&namespace, "worker", json!({})).await?;
    // A stand-in for systemd in mid-shutdown.
    host.sh("printf '#!/bin/sh\\necho stopping; exit 1\\n' >/usr/local/bin/systemctl; chmod +x /usr/local/bin/systemctl").await?;
    assert_says(
        &signal(&host, &machine, "TERM", "DomainStopped").await?,
        &["the host is shutting down"],
    );
    assert_eq!(autostarting(&host).await?, [machine.domain_name()]);
    Ok(())
}

#[tokio::test]
async fn a_vm_that_vanishes_is_reported_and_not_rebuilt() -> Result<()> {
    let (namespace, host) = lab().await?;
    let before = host.snapshot().await?;
    let machine = running(&namespace, "worker", json!({})).await?;
    host.virsh(&format!("'destroy {0}; undefine {0}'", machine.domain_name())).await?;
    assert_says(&failure(&machine, "DomainLost").await?, &["delete the Machine"]);

    host.power_off();
    machine.condition("HostReachable", false).await?;
    let unseen = machine.get().await?;
    assert_eq!(unseen["status"]["failureReason"], "DomainLost");
    assert_eq!(condition(&unseen, "InfrastructureReady")["status"], "False");

    // Nor is it rebuilt by a controller that finds no status, as after a move.
    namespace.controller.kill();
    machine.patch_status(Value::Null).await?;
    namespace.controller.start().await?;
    machine.condition("HostReachable", false).await?;
    assert_eq!(machine.get().await?["status"]["initialization"]["provisioned"], true);
    host.power_on().await?;
    failure(&machine, "DomainLost").await?;
    assert_eq!(host.virsh("list --all --name").await?, "");
    machine.remove().await?;
    assert_eq!(host.snapshot().await?, before);
    Ok(())
}
