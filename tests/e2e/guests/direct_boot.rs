//! Ignition in a guest whose kernel is booted directly.

use std::fs;

use caplv_lab::authority;
use caplv_lab::servers::Web;

use super::checkers::check;
use super::ignition::{users_config, wrote_the_user_s_files_and_ours};
use super::network::{every_field, host_with_dhcp};
use super::*;

/// As written for CAPLV, with two arguments that would each hide the config from Ignition.
const ARGUMENTS: &str = "quiet mitigations=off cryptomgr.notests no_timer_check \
    ignition.platform.id=metal ignition.config.url=oem:/dev/disk/by-id/virtio-ignition";
const SHOW_BOOT: &str = r#"
    echo "arguments: $(cat /proc/cmdline)"
    disk=$(grep -lx ignition /sys/block/*/serial | cut -d/ -f4)
    cmp "/dev/$disk" /sys/firmware/qemu_fw_cfg/by_name/opt/com.coreos/config/raw && echo "the disk holds the config"
"#;

#[tokio::test]
async fn ignition_reads_the_config_and_the_initramfs_gets_its_address() -> Result<()> {
    let (namespace, web) = tokio::try_join!(Namespace::empty(), Web::start())?;
    for name in ["vmlinuz", "initramfs.img"] {
        fs::copy(Image::Ignition.file().with_file_name(name), web.file(name))?;
    }
    let files = json!({"kernelURL": web.url("vmlinuz"), "initramfsURL": web.url("initramfs.img")});
    let boot = json!({"kernelArgs": ARGUMENTS, "source": {"type": "HTTPS", "https": files}});
    namespace.add_cluster("lab", json!({"bootArtifacts": boot})).await?;
    let trusted = authority::certificate().display().to_string();
    namespace.controller.start_with(&[], &[("SSL_CERT_FILE", &trusted)]).await?;
    let host = host_with_dhcp(&namespace).await?;

    let spec = booting(&host, Image::Ignition, &every_field(35)).await?;
    let machine = namespace.ownerless_machine("vm", spec).await?;
    machine.adopt_with(&users_config(SHOW_BOOT).to_string()).await?;
    wrote_the_user_s_files_and_ours(&host, &machine).await?;
    let console = host.consoles().await?;
    assert!(console.contains("the disk holds the config"), "{console}");

    let arguments = console.lines().find_map(|line| line.split_once("arguments: "));
    let arguments = arguments.context("no command line")?.1.trim_end();
    assert!(
        arguments.contains(" ignition.firstboot ") && !arguments.contains("oem:"),
        "{arguments}"
    );
    let generate =
        "read -r line </run/input; set -f; /usr/libexec/nm-initrd-generator --stdout -- $line";
    let profiles = check(generate, format!("{arguments}\n").as_bytes()).await?;
    assert_eq!(profiles.matches("[connection]").count(), 1, "{profiles}");
    for line in [
        "mac-address=52:54:00:12:35:00",
        "mtu=9000",
        "address1=10.35.0.5/24",
        "gateway=10.35.0.1",
        "dns=203.0.113.53;",
        "address1=2001:db8:35::5/64",
        "gateway=fe80::1",
    ] {
        assert!(profiles.contains(line), "{line} is not in {profiles}");
    }
    Ok(())
}
