use std::collections::BTreeSet;

use caplv_lab::prelude::*;

use super::{assert_says, field, lab, running};

/// QEMU's command line, which shows what libvirt made of the definition.
async fn qemu_arguments(host: &Host, machine: &Machine<'_>) -> Result<String> {
    host.sh(&format!("tr '\\0' ' ' </proc/{}/cmdline", super::qemu_pid(host, machine).await?)).await
}

#[tokio::test]
async fn disks_on_every_bus_get_distinct_targets_past_the_alphabet() -> Result<()> {
    let (namespace, host) = lab().await?;
    let disk = |index: usize| {
        let bus = if index == 0 {
            "virtio"
        } else if index < 4 {
            "sata"
        } else {
            "scsi"
        };
        json!({"name": format!("disk{index}"), "size": "8Mi", "storagePool": "default", "bus": bus})
    };
    for root_bus in ["sata", "scsi"] {
        let patch = json!({"rootDisk": {"bus": root_bus}, "additionalDisks": (0..28).map(disk).collect::<Vec<_>>()});
        let machine = running(&namespace, root_bus, patch).await?;
        assert!(!qemu_arguments(&host, &machine).await?.contains("OVMF"), "its firmware is BIOS");
        let name = machine.domain_name();
        let targets = host.virsh(&format!("domblklist {name} | awk '{{print $1}}'")).await?;
        assert_eq!(targets.lines().collect::<BTreeSet<_>>().len(), 30, "{targets}");
        let root = format!("<target dev='sda' bus='{root_bus}'/>");
        assert_says(
            &host.virsh(&format!("dumpxml {name}")).await?,
            &[&root, "dev='sdab'", "<target dev='vdb' bus='virtio'/>"],
        );
    }
    Ok(())
}

#[tokio::test]
async fn libvirt_picks_the_firmware_unless_the_host_names_it() -> Result<()> {
    let (namespace, host) = lab().await?;
    let uefi = json!({"domain": {"firmware": "uefi"}, "network": {"macAddress": "52:54:00:12:34:56", "model": "e1000"}});
    let picked = running(&namespace, "picked", uefi.clone()).await?;
    let arguments = qemu_arguments(&host, &picked).await?;
    assert_says(
        &arguments,
        &["OVMF_CODE", "free-page-reporting", "\"e1000\"", "52:54:00:12:34:56"],
    );
    assert!(!host.virsh(&format!("dumpxml {}", picked.domain_name())).await?.contains(".ms.fd"));
    picked.remove().await?;

    host.sh("cp /usr/share/OVMF/OVMF_CODE_4M.fd /srv/code.fd; cp /usr/share/OVMF/OVMF_VARS_4M.fd /srv/vars.fd").await?;
    let object = namespace.object("LibvirtHost", "lab")?;
    let changed = object
        .patch(
            json!({"spec": {"firmwarePath": "/srv/code.fd", "nvramTemplatePath": "/srv/vars.fd"}}),
        )
        .await?;
    let generation = &changed["metadata"]["generation"];
    object
        .wait("the new spec", |host| condition(host, "Ready")["observedGeneration"] == *generation)
        .await?;
    let named = running(&namespace, "named", uefi).await?;
    assert_says(
        &host.virsh(&format!("dumpxml {}", named.domain_name())).await?,
        &["/srv/code.fd", "/srv/vars.fd"],
    );
    let secure = json!({"domain": {"firmware": "uefi", "secureBoot": true}});
    let secure = running(&namespace, "secure", secure).await?;
    assert_says(
        &host.virsh(&format!("dumpxml {}", secure.domain_name())).await?,
        &["/srv/code.fd", "secure='yes'"],
    );
    Ok(())
}

#[tokio::test]
async fn disk_nvram_and_tpm_state_last_through_a_restart_and_go_with_the_machine() -> Result<()> {
    let (namespace, host) = lab().await?;
    let before = host.snapshot().await?;
    let patch = json!({"domain": {"firmware": "uefi", "secureBoot": true, "tpm": true}});
    let machine = running(&namespace, "worker", patch).await?;
    assert_says(
        &qemu_arguments(&host, &machine).await?,
        &["property=secure,value=on", "smm=on", "tpm-tis"],
    );
    assert_says(
        &host.virsh(&format!("dumpxml {}", machine.domain_name())).await?,
        &["OVMF_VARS_4M.ms.fd", "version='2.0'"],
    );

    let files = [
        format!("{}/{}", super::POOL, super::root_volume(&machine).await?),
        field(&machine, "/status/artifacts/nvramPath").await?,
        format!("/var/lib/libvirt/swtpm/{}/tpm2", field(&machine, "/status/domainUUID").await?),
    ];
    let births = async || host.sh(&format!("stat -c '%i %w' {}", files.join(" "))).await;
    let (born, mut watch) = (births().await?, machine.watch());
    watch.until("the first version", |_| true).await?;
    host.sh(&format!("kill -9 {}", super::qemu_pid(&host, &machine).await?)).await?;
    watch.until("the crash", |machine| machine["status"]["ready"] == false).await?;
    watch.until("the restart", |machine| machine["status"]["ready"] == true).await?;
    assert_eq!(births().await?, born);

    machine.remove().await?;
    assert_eq!(host.snapshot().await?, before);
    Ok(())
}
