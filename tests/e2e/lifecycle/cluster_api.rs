//! The contract with Cluster API.

use caplv_lab::namespace::manifest;
use caplv_lab::object::CAPLV;
use caplv_lab::prelude::*;

use super::{assert_says, lab, qemu_pid, running};

#[tokio::test]
async fn a_cluster_is_provisioned_by_its_endpoint_whether_or_not_that_answers() -> Result<()> {
    let namespace = Namespace::new().await?;
    namespace.object("LibvirtCluster", "lab")?.condition("ControlPlaneReachable", true).await?;
    let ownerless = namespace.apply(manifest(CAPLV, "LibvirtCluster", "new", json!({}))).await?;
    ownerless.reason("Ready", "WaitingForCluster").await?;
    let cluster = namespace.add_cluster("new", json!({"controlPlaneEndpoint": null})).await?;
    cluster.reason("Ready", "WaitingForEndpoint").await?;
    cluster
        .patch(json!({"spec": {"controlPlaneEndpoint": {"host": "127.0.0.1", "port": 1}}}))
        .await?;
    assert_says(&cluster.reason("ControlPlaneReachable", "Unreachable").await?, &["127.0.0.1"]);
    cluster.condition("ControlPlaneReachable", false).await?;
    assert_eq!(cluster.provisioned().await?["status"]["ready"], true);
    Ok(())
}

#[tokio::test]
async fn an_externally_managed_cluster_is_not_written_to() -> Result<()> {
    let namespace = Namespace::new().await?;
    let mut external = manifest(CAPLV, "LibvirtCluster", "external", json!({}));
    external["metadata"]["annotations"] = json!({"cluster.x-k8s.io/managed-by": ""});
    let external = namespace.apply(external).await?;
    // A later object shows that the controller has got this far.
    namespace.add_cluster("later", json!({})).await?.ready().await?;
    assert!(external.get().await?["status"].is_null());
    Ok(())
}

#[tokio::test]
async fn a_machine_waits_for_its_owner_and_its_cluster_or_can_go_without_them() -> Result<()> {
    let (namespace, _host) = lab().await?;
    let orphan = namespace.ownerless_machine("orphan", json!({})).await?;
    orphan.reason("Ready", "WaitingForMachine").await?;
    orphan.remove().await?;

    let cluster = namespace.object("Cluster", "lab")?;
    let provisioned = |value| json!({"initialization": {"infrastructureProvisioned": value}});
    cluster.patch_status(provisioned(false)).await?;
    let machine = namespace.machine("worker", json!({})).await?;
    machine.reason("Ready", "WaitingForClusterInfrastructure").await?;
    cluster.patch_status(provisioned(true)).await?;
    machine.ready().await.map(drop)
}

#[tokio::test]
async fn nothing_is_built_or_deleted_while_paused() -> Result<()> {
    let (namespace, host) = lab().await?;
    let doomed = running(&namespace, "doomed", json!({})).await?;
    let cluster = namespace.object("Cluster", "lab")?;
    cluster.patch(json!({"spec": {"paused": true}})).await?;
    namespace.object("LibvirtCluster", "lab")?.condition("Paused", true).await?;
    doomed.condition("Paused", true).await?;
    let before = host.snapshot().await?;
    doomed.patch(json!({"metadata": {"annotations": {"cluster.x-k8s.io/paused": ""}}})).await?;
    doomed.delete().await?;
    let new = namespace.machine("new", json!({})).await?;
    new.condition("Paused", true).await?;
    assert_eq!(host.snapshot().await?, before);

    cluster.patch(json!({"spec": {"paused": false}})).await?;
    assert_eq!(condition(&new.ready().await?, "Paused")["reason"], "NotPaused");
    assert_eq!(host.virsh(&format!("domstate {}", doomed.domain_name())).await?, "running");
    doomed.patch(json!({"metadata": {"annotations": null}})).await?;
    doomed.gone().await
}

#[tokio::test]
async fn a_machine_that_is_moved_out_and_in_keeps_its_vm() -> Result<()> {
    let (namespace, host) = lab().await?;
    let machine = running(&namespace, "worker", json!({})).await?;
    let (old, pid) = (machine.get().await?, qemu_pid(&host, &machine).await?);
    machine.patch(json!({"metadata": {"annotations": {"clusterctl.cluster.x-k8s.io/delete-for-move": ""}}})).await?;
    machine.delete().await?;
    running(&namespace, "later", json!({})).await?;
    machine.patch(json!({"metadata": {"finalizers": null}})).await?;
    machine.gone().await?;

    let new = running(&namespace, "worker", old["spec"].clone()).await?.get().await?;
    for part in ["addresses", "artifacts", "domainUUID", "initialization"] {
        assert_eq!(new["status"][part], old["status"][part]);
    }
    assert_eq!(qemu_pid(&host, &machine).await?, pid);
    Ok(())
}

#[tokio::test]
async fn cleanup_finishes_when_the_whole_namespace_goes_at_once() -> Result<()> {
    let (namespace, host) = lab().await?;
    let before = host.snapshot().await?;
    let machine = running(&namespace, "worker", json!({})).await?;
    // The next controller must find the host and its key, though all else is gone.
    namespace.controller.kill();
    let whole = namespace.object("Namespace", &namespace.name)?;
    whole.delete().await?;
    for (kind, name) in [("Machine", "worker"), ("Cluster", "lab"), ("Secret", "worker-bootstrap")]
    {
        namespace.object(kind, name)?.gone().await?;
    }
    for (kind, name) in [("LibvirtHost", "lab"), ("Secret", "lab-ssh")] {
        namespace
            .object(kind, name)?
            .wait("deleting", |object| object["metadata"]["deletionTimestamp"].is_string())
            .await?;
    }
    namespace.controller.start().await?;
    machine.gone().await?;
    assert_eq!(host.snapshot().await?, before);
    whole.gone().await
}

#[tokio::test]
async fn a_key_that_no_machine_needs_can_be_deleted() -> Result<()> {
    let (namespace, _host) = lab().await?;
    let key = namespace.object("Secret", "lab-ssh")?;
    key.delete().await?;
    key.gone().await?;
    namespace.object("LibvirtHost", "lab")?.reason("Ready", "SecretNotFound").await.map(drop)
}
