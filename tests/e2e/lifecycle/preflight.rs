use caplv_lab::prelude::*;

use super::{POOL, add_pool, assert_says, failure, lab};

#[tokio::test]
async fn each_unusable_spec_fails_with_its_reason_before_any_volume_is_made() -> Result<()> {
    let (namespace, host) = lab().await?;
    namespace.bypass_admission().await?;
    host.sh(&format!("qemu-img create -q -f vmdk {POOL}/other.vmdk 8M")).await?;
    host.virsh("'pool-define-as stopped dir --target /srv; pool-define-as paths mpath --target /dev/mapper; pool-refresh default'").await?;
    let before = host.snapshot().await?;
    let disk =
        |pool| json!({"additionalDisks": [{"name": "data", "size": "1Gi", "storagePool": pool}]});
    let network = |name| json!({"network": {"type": "network", "name": name}});
    let cases = [
        (
            json!({"rootDisk": {"storagePool": "fast", "baseImagePool": "default"}}),
            "StoragePoolNotFound",
            ["fast", "default"],
        ),
        (disk("slow"), "StoragePoolNotFound", ["slow", "default"]),
        (disk("stopped"), "StoragePoolInactive", ["stopped", "pool-start"]),
        (disk("paths"), "StoragePoolUnsupported", ["mpath", "qcow2"]),
        (
            json!({"rootDisk": {"baseImagePool": "images"}}),
            "BaseImagePoolNotFound",
            ["images", "default"],
        ),
        (
            json!({"rootDisk": {"baseImage": "none.qcow2"}}),
            "BaseImageNotFound",
            ["none.qcow2", "pool-refresh"],
        ),
        (
            json!({"rootDisk": {"baseImage": "other.vmdk"}}),
            "BaseImageUnsupported",
            ["vmdk", "qcow2"],
        ),
        (json!({"rootDisk": {"size": "32Mi"}}), "RootDiskTooSmall", ["33554432", "67108864"]),
        (network("none"), "NetworkNotFound", ["none", "default"]),
        (network("default"), "NetworkInactive", ["default", "net-start"]),
        (json!({"network": {"name": "br9"}}), "BridgeNotFound", ["br9", "create"]),
    ];
    for (index, (patch, reason, words)) in cases.into_iter().enumerate() {
        let machine = namespace.machine(&format!("case{index}"), patch).await?;
        assert_says(&failure(&machine, reason).await?, &words);
    }
    assert_eq!(host.snapshot().await?, before);
    Ok(())
}

#[tokio::test]
async fn a_failure_clears_when_an_event_shows_that_its_cause_is_gone() -> Result<()> {
    let (namespace, host) = lab().await?;
    namespace.bypass_admission().await?;
    host.sh("echo '<network><name>isolated</name></network>' | virsh net-define /dev/stdin")
        .await?;
    let patch = json!({
        "rootDisk": {"storagePool": "fast", "baseImagePool": "default", "baseImage": "late.qcow2"},
        "network": {"type": "network", "name": "isolated"},
    });
    let machine = namespace.machine("worker", patch).await?;
    failure(&machine, "StoragePoolNotFound").await?;
    add_pool(&host, "fast").await?;
    failure(&machine, "NetworkInactive").await?;
    host.virsh("net-start isolated").await?;
    failure(&machine, "BaseImageNotFound").await?;
    host.sh(&format!("cp {POOL}/blank.qcow2 {POOL}/late.qcow2; virsh pool-refresh default"))
        .await?;

    let status = &machine.ready().await?["status"];
    assert!(status["failureReason"].is_null() && status["failureMessage"].is_null(), "{status}");
    assert_says(&host.virsh(&format!("domiflist {}", machine.domain_name())).await?, &["isolated"]);
    Ok(())
}

#[tokio::test]
async fn bootstrap_data_is_waited_for_and_checked() -> Result<()> {
    let (namespace, _host) = lab().await?;
    let machine = namespace.ownerless_machine("worker", json!({})).await?;
    machine.adopt(json!({})).await?;
    machine.reason("BootstrapDataReady", "WaitingForBootstrapData").await?;
    machine.condition("BootstrapDataReady", false).await?;
    let secret = machine.write_bootstrap_secret(json!({"data": "misplaced"})).await?;
    machine.announce_bootstrap(&secret).await?;
    assert_says(
        &failure(&machine, "InvalidBootstrapData").await?,
        &["worker-bootstrap", "\"value\""],
    );

    machine.write_bootstrap_secret(json!({"value": "#cloud-config\n"})).await?;
    let object = machine.ready().await?;
    assert_eq!(object["status"]["domainState"], "running");
    for kind in ["InfrastructureReady", "HostReachable", "BootstrapDataReady", "ArtifactsCreated"] {
        assert_eq!(condition(&object, kind)["status"], "True", "{kind}");
    }

    let declared = namespace.machine("declared", json!({"bootstrapFormat": "ignition"})).await?;
    assert_says(&failure(&declared, "InvalidBootstrapData").await?, &["Ignition"]);

    // The machine's word counts for more than the Secret's.
    let overruling = json!({"bootstrapFormat": "cloud-init"});
    let overruling = namespace.ownerless_machine("overruling", overruling).await?;
    let keys = json!({"value": "#cloud-config\n", "format": "ignition"});
    let secret = overruling.write_bootstrap_secret(keys).await?;
    overruling.adopt(json!({"bootstrap": {"dataSecretName": secret.name}})).await?;
    assert!(overruling.ready().await?["status"]["artifacts"]["bootstrapISO"].is_string());
    Ok(())
}

#[tokio::test]
async fn a_failed_first_start_is_no_provisioning_and_is_tried_again() -> Result<()> {
    let (namespace, host) = (Namespace::new().await?, Host::boot().await?);
    // The health check vouches for a bridge that is gone by the start.
    host.sh("ip link add br7 type bridge").await?;
    namespace.register("lab", &host, json!({})).await?.ready().await?;
    host.sh("ip link delete br7").await?;
    let machine = namespace.machine("worker", json!({"network": {"name": "br7"}})).await?;
    assert_says(&machine.reason("Ready", "DomainStartFailed").await?, &["br7"]);
    let object = machine.get().await?;
    assert!(object["spec"]["providerID"].is_null() && object["status"]["failureReason"].is_null());
    assert_eq!(host.virsh("list --all --autostart --name").await?, "");

    machine.write_bootstrap_secret(json!({"value": "#cloud-config\n# renewed\n"})).await?;
    let renewed = format!("grep -qa renewed {}/*-seed.img", super::POOL);
    eventually("the seed to follow its Secret", async || Ok(host.sh(&renewed).await.ok())).await?;
    host.sh("ip link add br7 type bridge").await?;
    machine.ready().await?;
    assert_eq!(host.virsh("list --autostart --name").await?, machine.domain_name());
    Ok(())
}

#[tokio::test]
async fn a_tmpfs_that_goes_between_two_first_starts_is_mounted_again() -> Result<()> {
    let (namespace, host) = (Namespace::new().await?, Host::boot().await?);
    host.install_caplv_host().await?;
    host.sh("ip link add br7 type bridge").await?;
    namespace.register("lab", &host, json!({})).await?.ready().await?;
    host.sh("ip link delete br7").await?;
    let mut spec = super::tmpfs::ephemeral("64M");
    spec["network"] = json!({"name": "br7"});
    let machine = namespace.machine("worker", spec).await?;
    machine.reason("Ready", "DomainStartFailed").await?;

    host.sh("caplv-host reclaim; ip link add br7 type bridge; caplv-host release").await?;
    machine.ready().await.map(drop)
}
