use caplv_lab::prelude::*;

use super::{add_pool, assert_says, lab, running};

#[tokio::test]
async fn a_host_reports_its_capacity_and_an_auto_sized_machine_takes_what_is_free() -> Result<()> {
    let (namespace, host) = (Namespace::new().await?, Host::boot().await?);
    let number = async |label| {
        anyhow::Ok(
            host.virsh(&format!("nodeinfo | awk '/^{label}/ {{print $(NF - ($NF == \"KiB\"))}}'"))
                .await?
                .parse::<i64>()?,
        )
    };
    let (cpus, memory) = (number("CPU.s.:").await?, number("Memory size").await? / 1024);
    let reserve = json!({"reservedResources": {"vcpus": cpus - 1, "memoryMB": memory - 300}});
    let object = namespace.register("lab", &host, reserve).await?;
    let finalizers = object.ready().await?["metadata"]["finalizers"].take();
    assert_eq!(finalizers, json!(["infrastructure.cluster.x-k8s.io/libvirt-host"]));

    let whole = json!({"domain": {"vcpus": null, "memoryMB": null}});
    let first = running(&namespace, "first", whole.clone()).await?;
    assert_eq!(first.get().await?["spec"]["allocation"], json!({"vcpus": 1, "memoryMB": 300}));
    assert_says(&host.virsh(&format!("dominfo {}", first.domain_name())).await?, &["307200 KiB"]);
    let capacity = json!({
        "totalVCPUs": cpus, "totalMemoryMB": memory, "availableVCPUs": 1, "availableMemoryMB": 300,
        "foreignVCPUs": 0, "foreignMemoryMB": 0, "allocatedVCPUs": 1, "allocatedMemoryMB": 300,
    });
    object.wait("the allocation", |host| host["status"]["capacity"] == capacity).await?;

    let second = namespace.machine("second", whole).await?;
    second.reason("Ready", "WaitingForCapacity").await?;
    first.remove().await?;
    second.ready().await.map(drop)
}

#[tokio::test]
async fn the_inventory_follows_the_host_and_is_live_only_while_connected() -> Result<()> {
    let (namespace, host) = lab().await?;
    let object = namespace.object("LibvirtHost", "lab")?;
    add_pool(&host, "fast").await?;
    host.virsh("pool-destroy default").await?;
    host.sh("echo '<network><name>isolated</name></network>' | virsh net-define /dev/stdin")
        .await?;
    let pools = json!([{"name": "default", "type": "dir", "active": false}, {"name": "fast", "type": "dir", "active": true}]);
    object
        .wait("the new inventory", |host| {
            let inventory = &host["status"]["inventory"];
            let networks = inventory["networks"].as_array().cloned().unwrap_or_default();
            inventory["live"] == true
                && inventory["pools"] == pools
                && networks.contains(&json!({"name": "isolated", "active": false}))
        })
        .await?;
    host.virsh("net-start isolated").await?;
    let is_started = |host: &Value| {
        let networks = host["status"]["inventory"]["networks"].as_array();
        networks.is_some_and(|all| all.contains(&json!({"name": "isolated", "active": true})))
    };
    object.wait("the started network", is_started).await?;

    host.power_off();
    let down = object
        .wait("unreachable", |host| condition(host, "Reachable")["reason"] == "ConnectionFailed")
        .await?;
    assert_eq!(
        (&down["status"]["ready"], &down["status"]["inventory"]["live"]),
        (&json!(false), &json!(false))
    );
    Ok(())
}

#[tokio::test]
async fn a_host_without_kvm_is_ready_only_if_emulation_is_allowed() -> Result<()> {
    let (namespace, host) = (Namespace::new().await?, Host::boot().await?);
    let object = namespace.register("lab", &host, json!({"virtualization": "kvm"})).await?;
    assert_says(
        &object.reason("Ready", "HypervisorUnavailable").await?,
        &["qemu-kvm", "/dev/kvm", "\"auto\""],
    );
    object.condition("Reachable", true).await?;
    let machine = namespace.machine("worker", json!({})).await?;
    assert_says(&machine.reason("Ready", "WaitingForHost").await?, &["HypervisorUnavailable"]);

    object.patch(json!({"spec": {"virtualization": "auto"}})).await?;
    assert_eq!(object.ready().await?["status"]["virtualization"], "emulated");
    machine.ready().await.map(drop)
}

#[tokio::test]
async fn a_machine_waits_for_a_host_that_is_missing_then_refuses_its_account() -> Result<()> {
    let (namespace, host) = (Namespace::new().await?, Host::boot().await?);
    let machine = namespace.machine("worker", json!({})).await?;
    assert_says(&machine.reason("Ready", "HostUnreachable").await?, &["does not exist"]);
    host.sh("gpasswd -d caplv libvirt").await?;
    let object = namespace.register("lab", &host, json!({})).await?;
    assert_says(&object.reason("Ready", "HostUnauthorized").await?, &["libvirt group"]);

    // Nothing announces this to the controller.
    host.sh("gpasswd -a caplv libvirt").await?;
    machine.ready().await.map(drop)
}

#[tokio::test]
async fn a_health_check_finds_what_no_event_announces() -> Result<()> {
    let (namespace, host) = (Namespace::new().await?, Host::boot().await?);
    let object =
        namespace.register("lab", &host, json!({"healthCheckIntervalSeconds": 30})).await?;
    let first_check = object.ready().await?["status"]["lastChecked"].take();
    let machine = namespace
        .machine(
            "worker",
            json!({"network": {"name": "br7"}, "rootDisk": {"baseImage": "late.qcow2"}}),
        )
        .await?;
    assert_says(&super::failure(&machine, "BridgeNotFound").await?, &["br7"]);
    host.sh(&format!(
        "ip link add br7 type bridge; cp {0}/blank.qcow2 {0}/late.qcow2",
        super::POOL
    ))
    .await?;
    assert!(machine.ready().await?["status"]["failureReason"].is_null());
    object.wait("a new stamp", |host| host["status"]["lastChecked"] != first_check).await.map(drop)
}

#[tokio::test]
async fn an_idle_host_gets_no_traffic_until_a_machine_names_it() -> Result<()> {
    let (namespace, host) = lab().await?;
    let (object, other) = (namespace.object("LibvirtHost", "lab")?, Host::boot().await?);
    namespace.controller.kill();
    // What the controller writes when it lets an idle host's connection go.
    object.patch_status(json!({"inventory": {"live": false}})).await?;
    namespace.controller.start().await?;
    namespace.register("other", &other, json!({})).await?.ready().await?;
    let logins = async || host.sh("grep -c Accepted /var/log/sshd.log").await;
    assert_eq!(logins().await?, "1");

    running(&namespace, "worker", json!({})).await?;
    assert_eq!(logins().await?, "2");
    Ok(())
}
