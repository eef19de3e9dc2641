//! The lab keeps the promises that other tests rest on.

use caplv_lab::machine::machine_manifest;
use caplv_lab::prelude::*;
use caplv_lab::process::run;
use tokio::process::Command;

#[tokio::test]
async fn a_host_serves_both_modes_over_ssh_and_survives_a_power_cut() -> Result<()> {
    let host = Host::boot().await?;
    let before = host.snapshot().await?;
    host.sh("touch /run/forgotten /root/kept").await?;
    host.power_off();
    host.power_on().await?;
    host.sh("test ! -e /run/forgotten && test -e /root/kept").await?;

    for (address, uri) in
        [(host.address().to_string(), "qemu:///system"), (host.address6(), "qemu:///session")]
    {
        let mut ssh = Command::new("ssh");
        ssh.args([
            "-F",
            "none",
            "-oStrictHostKeyChecking=no",
            "-oUserKnownHostsFile=/dev/null",
            "-i",
        ])
        .arg(host.client_key());
        let volumes =
            run(ssh.args(["-l", "caplv", &address, "virsh", "-c", uri, "vol-list", "default"]))
                .await?;
        assert!(volumes.contains("blank.qcow2"), "{uri}: {volumes}");
    }
    assert_eq!(host.snapshot().await?, before);
    Ok(())
}

#[tokio::test]
async fn a_snapshot_shows_what_is_left_on_a_host() -> Result<()> {
    let host = Host::boot().await?;
    let before = host.snapshot().await?;
    let domain = "<domain type='qemu'><name>left</name><memory>65536</memory><os><type>hvm</type></os></domain>";
    for mode in [Mode::System, Mode::Session] {
        host.sh(&format!("echo \"{domain}\" >/tmp/left.xml")).await?;
        host.virsh_in(mode, "'define /tmp/left.xml; start left; vol-create-as default left 1M'")
            .await?;
    }
    host.sh("mount -t tmpfs -o X-mount.mkdir tmpfs /run/left").await?;

    let after = host.snapshot().await?;
    let added: Vec<_> = after
        .lines()
        .filter(|line| !before.contains(line))
        .filter_map(|line| line.split(' ').next())
        .collect();
    assert_eq!(
        added,
        ["domain", "domain", "running", "running", "volume", "volume", "mount"],
        "{after}"
    );
    Ok(())
}

#[tokio::test]
async fn nothing_has_a_route_out() -> Result<()> {
    let routes = "ip -4 route show default; ip -6 route show default";
    assert_eq!(Host::boot().await?.sh(routes).await?, "");
    assert_eq!(run(Command::new("sh").args(["-ec", routes])).await?, "");
    Ok(())
}

#[tokio::test]
async fn the_tiny_guest_boots_under_each_firmware_and_obeys_the_power_button() -> Result<()> {
    let host = Host::boot().await?;
    host.stage(Mode::System, Image::Tiny).await?;
    let pool = Mode::System.pool_path();
    for firmware in
        ["", "<loader readonly='yes' type='pflash'>/usr/share/OVMF/OVMF_CODE.fd</loader>"]
    {
        let domain = format!(
            "<domain type='qemu'><name>tiny</name><memory unit='MiB'>256</memory>
               <os><type machine='q35'>hvm</type>{firmware}</os><features><acpi/></features>
               <devices>
                 <disk><driver type='qcow2'/><source file='{pool}/tiny.qcow2'/><target dev='vda'/></disk>
                 <serial type='null'><log file='{pool}/tiny-console.log'/></serial>
               </devices>
             </domain>"
        );
        std::fs::write(host.path("/tmp/tiny.xml")?, domain)?;
        host.virsh("create /tmp/tiny.xml").await?;
        host.console_shows("tiny guest is up").await?;
        host.virsh("shutdown tiny").await?;
        eventually("the guest to power off", async || {
            Ok(host.virsh("list").await?.is_empty().then_some(()))
        })
        .await?;
    }
    Ok(())
}

#[tokio::test]
async fn only_the_namespace_that_asks_for_it_bypasses_admission() -> Result<()> {
    let (guarded, bypassed) = tokio::try_join!(Namespace::empty(), Namespace::empty())?;
    bypassed.bypass_admission().await?;
    let mistake = machine_manifest("mistake", json!({"rootDisk": {"storagePool": ".."}}));
    bypassed.kubectl_apply(&mistake).await?.ok()?;
    let refusal = guarded.kubectl_apply(&mistake).await?.refusal()?;
    assert!(refusal.contains("spec.rootDisk.storagePool"), "{refusal}");
    Ok(())
}
