//! Ignition configs, from the Secret to the files in a booted guest.

use caplv_lab::ignition::data_url;

use super::*;

const SHOW_FILES: &str = r#"
    echo "hostname: $(cat /etc/hostname); included: $(cat /etc/included); unit: $(cat /etc/systemd/system/mine.service)"
    tail -n 1 /etc/systemd/system/kubelet.service.d/*
    stat -c '%a %n' /etc/NetworkManager/system-connections/*
    echo "keys: $(ls -d /sys/firmware/qemu_fw_cfg/by_name/opt/*/config | cut -d/ -f7 | xargs)"
    echo "all shown"
"#;

/// Includes another config, and writes a hostname with a hash and compression that ours must not inherit.
pub fn users_config(script: &str) -> Value {
    let mut hostname = ignition_file("/etc/hostname", "");
    hostname["contents"] = json!({
        "source": "data:;base64,H4sIAAAAAAAAAwMAAAAAAAAAAAA=",
        "compression": "gzip",
        "verification": {"hash": "sha256-e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"},
    });
    let files = [ignition_file("/etc/included", "yes"), hostname];
    let included = json!({"ignition": {"version": "3.2.0"}, "storage": {"files": files}});
    let more = json!({
        "ignition": {"config": {"merge": [{"source": data_url(&included.to_string())}]}},
        "systemd": {"units": [{"name": "mine.service", "contents": "[Unit]"}]},
    });
    merged(ignition_running(&format!("{script}\n{SHOW_FILES}")), &more)
}

pub async fn wrote_the_user_s_files_and_ours(host: &Host, machine: &Machine<'_>) -> Result<()> {
    machine.ready().await?;
    host.console_shows("all shown").await?;
    let (console, object) = (host.consoles().await?, machine.get().await?);
    for line in [
        &format!("hostname: {}; included: yes; unit: [Unit]", machine.domain_name()),
        &format!("Environment=KUBELET_PROVIDERID={}", text(&object, "/spec/providerID")?),
        "600 /etc/NetworkManager/system-connections/caplv-net0.nmconnection",
        "keys: com.coreos org.flatcar-linux",
    ] {
        assert!(console.contains(line), "{line:?} is not in {console}");
    }
    Ok(())
}

#[tokio::test]
async fn ignition_reads_fw_cfg_and_writes_the_user_s_files_and_ours() -> Result<()> {
    let namespace = Namespace::new().await?;
    let host = namespace.host().await?;
    let spec = booting(&host, Image::Ignition, &json!({})).await?;
    let before = host.snapshot().await?;
    // Nothing but the data says that it is Ignition's, and an editor has left its mark on it.
    let machine = namespace.ownerless_machine("vm", spec).await?;
    machine.adopt_with(&format!("\u{feff}{:#}", users_config("")).replace('\n', "\r\n")).await?;
    wrote_the_user_s_files_and_ours(&host, &machine).await?;

    let file = artifact(&machine, "ignitionFile").await?;
    assert_eq!(host.sh(&format!("stat -c %a {file}")).await?, "600");
    assert_eq!(machine.get().await?["status"]["artifacts"].get("bootstrapISO"), None);
    assert!(!host.virsh("vol-list default").await?.contains("seed"));
    machine.remove().await?;
    assert_eq!(host.snapshot().await?, before);
    Ok(())
}

#[tokio::test]
async fn data_that_cannot_be_merged_makes_no_vm_until_it_is_mended() -> Result<()> {
    let namespace = Namespace::new().await?;
    let host = namespace.host().await?;
    let (before, config) = (host.snapshot().await?, ignition_running("").to_string());
    let machine = namespace.ownerless_machine("vm", json!({})).await?;
    machine.adopt_with(&config[..40]).await?;
    for (keys, words) in [
        (json!({"value": &config[..40]}), "line 1, column 40"),
        (json!({"value": config, "format": "cloud-config"}), "says cloud-init"),
        (json!({"value": "#cloud-config\n", "format": "ignition"}), "line 1, column 1"),
    ] {
        machine.write_bootstrap_secret(keys).await?;
        let says = |it: &Value| {
            it["status"]["failureMessage"].as_str().is_some_and(|it| it.contains(words))
        };
        assert_eq!(
            machine.wait(words, says).await?["status"]["failureReason"],
            "InvalidBootstrapData"
        );
        assert_eq!(host.snapshot().await?, before);
    }
    machine.write_bootstrap_secret(json!({"value": config, "format": "ignition"})).await?;
    assert!(artifact(&machine, "ignitionFile").await?.ends_with(".ign"));
    Ok(())
}
