use caplv_lab::prelude::*;

use super::{assert_says, failure, running};

const HELPER: &str = "/usr/lib/qemu/qemu-bridge-helper";

async fn register(namespace: &Namespace, host: &Host) -> Result<Object> {
    namespace.register("lab", host, json!({"uri": host.uri(Mode::Session)})).await
}

#[tokio::test]
async fn qemu_runs_as_an_account_with_no_right_to_the_system_daemon() -> Result<()> {
    let (namespace, host) = (Namespace::new().await?, Host::boot().await?);
    host.sh("gpasswd -d caplv libvirt; echo 'umask 077' >/home/caplv/.bashrc").await?;
    register(&namespace, &host).await?.ready().await?;
    let before = host.snapshot().await?;
    let machine =
        running(&namespace, "worker", json!({"domain": {"firmware": "uefi", "tpm": true}})).await?;
    assert_eq!(host.sh("ps -o user= -C qemu-system-x86").await?, "caplv");
    assert_says(&host.sh("ip link show master br0").await?, &["tap"]);
    machine.remove().await?;
    assert_eq!(host.snapshot().await?, before);
    Ok(())
}

#[tokio::test]
async fn the_missing_piece_of_a_session_host_is_named() -> Result<()> {
    let (namespace, host) = (Namespace::new().await?, Host::boot().await?);
    host.sh(&format!(
        "chmod u-s {HELPER}; mkdir -p /run/systemd/system; rm /var/lib/systemd/linger/caplv"
    ))
    .await?;
    let object = register(&namespace, &host).await?;
    let message = object.reason("Ready", "SessionModeMisconfigured").await?;
    assert_says(&message, &[HELPER, "setuid", "cap_net_admin", "loginctl enable-linger caplv"]);

    host.sh(&format!("setcap cap_net_admin+ep {HELPER}; rmdir /run/systemd/system")).await?;
    running(&namespace, "worker", json!({})).await.map(drop)
}

#[tokio::test]
async fn a_bridge_that_is_missing_or_not_allowed_is_named_on_the_machine() -> Result<()> {
    let (namespace, host) = (Namespace::new().await?, Host::boot().await?);
    host.sh("ip link add br1 type bridge").await?;
    register(&namespace, &host).await?;
    let missing = namespace.machine("missing", json!({"network": {"name": "br9"}})).await?;
    assert_says(&failure(&missing, "BridgeNotFound").await?, &["br9"]);
    let denied = namespace.machine("denied", json!({"network": {"name": "br1"}})).await?;
    assert_says(&denied.reason("Ready", "BridgeNotAllowed").await?, &["br1", "bridge.conf"]);

    host.sh("echo 'allow br1' >>/etc/qemu/bridge.conf").await?;
    denied.ready().await.map(drop)
}

#[tokio::test]
async fn with_no_bridge_conf_as_debian_ships_no_bridge_is_allowed() -> Result<()> {
    let (namespace, host) = (Namespace::new().await?, Host::boot().await?);
    host.sh("rm -r /etc/qemu").await?;
    register(&namespace, &host).await?;
    let machine = namespace.machine("worker", json!({})).await?;
    assert_says(&machine.reason("Ready", "BridgeNotAllowed").await?, &["br0", "bridge.conf"]);

    namespace.bypass_admission().await?;
    let nat = namespace.machine("nat", json!({"network": {"type": "network"}})).await?;
    assert_says(&failure(&nat, "NetworkTypeUnsupported").await?, &["bridge"]);
    Ok(())
}
