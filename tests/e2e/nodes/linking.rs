use caplv_lab::kubelet::Kubelet;
use caplv_lab::prelude::*;

use super::{join, lab, reports};

const OTHER_UUID: &str = "0b1d0000-0000-4000-8000-00000000dead";

fn readiness(status: &str) -> Value {
    json!({"conditions": [{"type": "Ready", "status": status}]})
}

#[tokio::test]
async fn only_the_vms_own_node_is_linked_labelled_and_deleted() -> Result<()> {
    let (namespace, _host) = lab().await?;
    let machine = namespace.machine("worker", json!({"nodeLabels": {"tier": "gold"}})).await?;
    machine.reason("NodeLabelled", "WaitingForNode").await?;
    let kubelet = Kubelet::of(&machine).await?;
    for (patch, words) in [
        (
            json!({"status": {"nodeInfo": {"systemUUID": OTHER_UUID}}}),
            "system UUID is not this VM's",
        ),
        (json!({"spec": {"providerID": "k3s://worker"}}), "has another providerID"),
    ] {
        let stranger = kubelet.register(&namespace, patch).await?;
        let seen = reports(&machine, "NodeLinked", "NodeConflict", words).await?;
        assert_eq!(condition(&seen, "Ready")["status"], "True");
        let node = stranger.get().await?;
        assert_ne!(node["spec"]["providerID"], kubelet.provider_id());
        assert!(node["metadata"]["labels"].is_null(), "{node}");
        stranger.delete().await?;
    }

    let (_, node) = join(&namespace, &machine).await?;
    assert_eq!(node.get().await?["spec"]["providerID"], kubelet.provider_id());

    let namesake = namespace.machine("namesake", json!({})).await?;
    let foreign = json!({"spec": {"providerID": "k3s://namesake"}});
    let stranger = Kubelet::of(&namesake).await?.register(&namespace, foreign).await?;
    namesake.reason("NodeLinked", "NodeConflict").await?;
    namesake.remove().await?;
    machine.remove().await?;
    node.gone().await?;
    assert!(stranger.exists().await?);
    Ok(())
}

#[tokio::test]
async fn a_leftover_node_goes_once_it_is_not_ready_and_no_machine_has_it() -> Result<()> {
    let (namespace, _host) = lab().await?;
    let holder = namespace.machine("holder", json!({})).await?;
    let held = json!({"spec": {"providerID": Kubelet::of(&holder).await?.provider_id()}});
    let machine = namespace.machine("worker", json!({})).await?;
    let kubelet = Kubelet::of(&machine).await?;

    let node = kubelet.register(&namespace, held).await?;
    reports(&machine, "NodeLinked", "NodeConflict", "has another providerID").await?;
    holder.remove().await?;
    node.gone().await?;

    let earlier = json!({"spec": {"providerID": format!("libvirt:///{OTHER_UUID}")}, "status": readiness("True")});
    let node = kubelet.register(&namespace, earlier).await?;
    reports(&machine, "NodeLinked", "NodeConflict", "still Ready").await?;
    node.patch_status(readiness("Unknown")).await?;
    node.gone().await?;
    join(&namespace, &machine).await.map(drop)
}
