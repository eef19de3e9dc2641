use caplv_lab::servers::{Buckets, Gate, Registry};

use super::*;

const ARGUMENTS: &str = "quiet mitigations=off cryptomgr.notests no_timer_check lab=\"<direct>&\"";
/// Says how it was booted, and reboots when a line comes from its console.
const USER_DATA: &str = r#"#!/bin/sh
grep -qF 'lab="<direct>&"' /proc/cmdline && echo booted directly || echo booted from disk
read -r line </dev/console
reboot -f
"#;
const BOOT_FILES: &str = r#"cp "$(dirname "$TINY")"/{vmlinuz,initramfs.img} ."#;

async fn boot<'a>(lab: &'a Lab, name: &str, image: &str) -> Result<Machine<'a>> {
    let spec = json!({"domain": {"memoryMB": 256}, "rootDisk": {"baseImage": image}});
    let machine = lab.namespace.ownerless_machine(name, spec).await?;
    machine.adopt_with(USER_DATA).await?;
    machine.ready().await?;
    lab.host.console_shows("booted directly").await?;
    Ok(machine)
}

/// Types into the guest's console until the consoles show `text` this many times.
async fn reboot_until(
    lab: &Lab,
    mode: Mode,
    machine: &Machine<'_>,
    text: &str,
    times: usize,
) -> Result<()> {
    let console = lab.host.virsh_in(mode, &format!("ttyconsole {}", machine.domain_name())).await?;
    let mut typist = lab.host.command(&format!(
        "exec 3<>{console}; echo >&3; exec timeout 90 cat <&3 >/dev/null 2>&1"
    ))?;
    let _typing = typist.kill_on_drop(true).spawn()?;
    eventually(text, async || {
        Ok((lab.host.consoles().await?.matches(text).count() >= times).then_some(()))
    })
    .await
}

/// Pins one file of the cluster's source, by this field of this member.
async fn a_wrong_digest_is_refused(lab: &Lab, member: &str, field: &str) -> Result<()> {
    let spec = json!({"bootArtifacts": {"source": {member: {field: "ab".repeat(32)}}}});
    lab.namespace.object("LibvirtCluster", "lab")?.patch(json!({"spec": spec})).await?;
    let machine = lab.machine("pinned", "blank.qcow2").await?;
    machine.reason("Ready", "ImageDigestMismatch").await.map(drop)
}

#[tokio::test]
async fn the_first_reboot_comes_up_from_the_disk_even_if_nobody_saw_it() -> Result<()> {
    let lab = Lab::new().await?;
    lab.host.stage(Mode::System, Image::Tiny).await?;
    lab.publish(&format!("{BOOT_FILES}; gunzip <initramfs.img >unpacked")).await?;
    let (kernel, initramfs) =
        (digest(&lab.web.file("vmlinuz")).await?, digest(&lab.web.file("unpacked")).await?);
    let files = json!({"kernelURL": lab.web.url("vmlinuz"), "initramfsURL": lab.web.url("initramfs.img"), "initramfsSHA256": initramfs});
    lab.set(
        "bootArtifacts",
        json!({"hostPath": "/srv//boot/", "kernelArgs": ARGUMENTS, "source": https(files)}),
    )
    .await?;

    let machine = boot(&lab, "seen", Image::Tiny.volume()).await?;
    assert_eq!(digest(&lab.host.path(&format!("/srv/boot/{kernel}/vmlinuz"))?).await?, kernel);
    assert_eq!(
        digest(&lab.host.path(&format!("/srv/boot/{initramfs}/initramfs.img"))?).await?,
        initramfs
    );
    reboot_until(&lab, Mode::System, &machine, "booted from disk", 1).await?;
    machine.ready().await?;
    machine.remove().await?;

    // The daemon restarts too, and so forgets why the domain stopped.
    let machine = boot(&lab, "unseen", Image::Tiny.volume()).await?;
    lab.namespace.controller.kill();
    reboot_until(&lab, Mode::System, &machine, "reboot: Restarting system", 1).await?;
    let state = format!("domstate {}", machine.domain_name());
    eventually("the domain to stop", async || {
        Ok((lab.host.virsh(&state).await? == "shut off").then_some(()))
    })
    .await?;
    lab.host.sh("pid=$(cat /run/libvirtd.pid); kill $pid; tail --pid=$pid -s 0.05 -f /dev/null; lab-start libvirtd").await?;
    start_controller(&lab.namespace, &[]).await?;
    lab.host.console_shows("booted from disk").await?;
    assert_eq!((lab.web.requests()?.len(), lab.uploads()?), (2, 2));
    Ok(())
}

#[tokio::test]
async fn a_first_boot_that_the_owner_shuts_down_stays_off() -> Result<()> {
    let (lab, buckets) = tokio::try_join!(Lab::new(), Buckets::start())?;
    lab.publish(BOOT_FILES).await?;
    for name in ["vmlinuz", "initramfs.img"] {
        buckets.store(&format!("public/{name}"), &lab.web.file(name)).await?;
    }
    let s3 = json!({"endpoint": buckets.endpoint(), "usePathStyle": true, "bucket": "public", "kernelKey": "vmlinuz", "initramfsKey": "initramfs.img"});
    lab.set("bootArtifacts", json!({"kernelArgs": ARGUMENTS, "source": {"type": "S3", "s3": s3}}))
        .await?;
    let machine = boot(&lab, "worker", "blank.qcow2").await?;
    lab.host.virsh(&format!("shutdown {}", machine.domain_name())).await?;
    let verdict =
        |it: &Value| condition(it, "Ready")["message"].to_string().contains("start it on the host");
    machine.wait("the stop to be accepted", verdict).await?;
    assert_eq!(lab.host.virsh(&format!("domstate {}", machine.domain_name())).await?, "shut off");

    a_wrong_digest_is_refused(&lab, "s3", "kernelSHA256").await
}

#[tokio::test]
async fn every_boot_keeps_the_kernel_also_in_session_mode() -> Result<()> {
    let (lab, registry) = tokio::try_join!(Lab::new(), Registry::start(Gate::Open))?;
    lab.reconnect(lab.host.uri(Mode::Session)).await?;
    lab.publish(BOOT_FILES).await?;
    let reference = registry.push("boot", &lab.web.file(""), &["initramfs.img", "vmlinuz"]).await?;
    let source = json!({"type": "OCI", "oci": {"reference": reference, "plainHTTP": true}});
    let arguments = format!("console=ttyS0 {ARGUMENTS}");
    let boot_artifacts = json!({"hostPath": "/home/caplv/boot", "mode": "EveryBoot", "kernelArgs": arguments, "source": source});
    lab.set("bootArtifacts", boot_artifacts).await?;
    let machine = boot(&lab, "worker", "blank.qcow2").await?;
    reboot_until(&lab, Mode::Session, &machine, "booted directly", 2).await?;
    let stored = lab
        .host
        .virsh_in(Mode::Session, &format!("dumpxml --inactive {}", machine.domain_name()))
        .await?;
    assert_says(&stored, &["<kernel>/home/caplv/boot/"]);
    machine.reason("BootstrapDataRemoved", "NeededAtEveryBoot").await.map(drop)
}

#[tokio::test]
async fn layers_are_found_by_title_once_the_account_can_write_their_folder() -> Result<()> {
    let (lab, registry) = tokio::try_join!(Lab::new(), Registry::start(Gate::Open))?;
    lab.reconnect(lab.host.uri(Mode::Session)).await?;
    lab.publish(&format!("{BOOT_FILES}; mv vmlinuz linux; head -c 4096 /dev/zero >initrd")).await?;
    let reference = registry.push("titled", &lab.web.file(""), &["initrd", "linux"]).await?;
    let oci = json!({"reference": reference, "plainHTTP": true, "kernelLayerTitle": "linux", "initramfsLayerTitle": "initrd"});
    let source = json!({"type": "OCI", "oci": oci});
    lab.set("bootArtifacts", json!({"hostPath": "/srv/boot", "source": source})).await?;
    let machine = lab.machine("worker", "blank.qcow2").await?;
    assert_says(&machine.reason("Ready", "ImageUploadFailed").await?, &["/srv/boot"]);

    lab.host.sh("install -d -o caplv /srv/boot").await?;
    machine.ready().await?;
    for (title, name) in [("linux", "vmlinuz"), ("initrd", "initramfs.img")] {
        let wanted = digest(&lab.web.file(title)).await?;
        assert_eq!(digest(&lab.host.path(&format!("/srv/boot/{wanted}/{name}"))?).await?, wanted);
    }

    a_wrong_digest_is_refused(&lab, "oci", "initramfsSHA256").await
}
