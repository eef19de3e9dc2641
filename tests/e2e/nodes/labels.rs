use caplv_lab::kubelet::Kubelet;
use caplv_lab::prelude::*;

use super::{join, lab, reports};

async fn node_has(node: &Object, labels: Value) -> Result<Value> {
    let node = node.wait("its labels", |node| node["metadata"]["labels"] == labels).await?;
    Ok(node["metadata"]["annotations"].clone())
}

#[tokio::test]
async fn labels_and_annotations_follow_the_spec_and_leave_others_keys() -> Result<()> {
    let (namespace, _host) = lab().await?;
    let spec = json!({
        "nodeLabels": {"node-role.kubernetes.io/app": "", "tier": "gold"},
        "nodeAnnotations": {"example.com/note": "a, \"b\"\n"},
    });
    let machine = namespace.machine("worker", spec).await?;
    let theirs = json!({"metadata": {"labels": {"theirs": "1"}, "annotations": {"theirs": "2"}}});
    let node = Kubelet::of(&machine).await?.register(&namespace, theirs).await?;
    let all = json!({"node-role.kubernetes.io/app": "", "tier": "gold", "theirs": "1"});
    assert_eq!(node_has(&node, all.clone()).await?["example.com/note"], "a, \"b\"\n");
    machine.condition("NodeLabelled", true).await?;

    node.patch(json!({"metadata": {"labels": {"tier": "tin"}}})).await?;
    node_has(&node, all).await?;

    // Only the Node remembers which keys were ours.
    namespace.controller.kill();
    let fewer = json!({"nodeLabels": {"tier": null, "gpu": "true"}, "nodeAnnotations": null});
    machine.patch(json!({"spec": fewer})).await?;
    namespace.controller.start().await?;
    let annotations =
        node_has(&node, json!({"node-role.kubernetes.io/app": "", "gpu": "true", "theirs": "1"}))
            .await?;
    assert!(annotations["example.com/note"].is_null(), "{annotations}");

    machine.patch(json!({"spec": {"nodeLabels": null}})).await?;
    assert_eq!(node_has(&node, json!({"theirs": "1"})).await?, json!({"theirs": "2"}));
    machine.wait("no NodeLabelled", |machine| condition(machine, "NodeLabelled").is_null()).await?;
    Ok(())
}

#[tokio::test]
async fn labels_that_cannot_be_set_are_reported_and_leave_the_machine_ready() -> Result<()> {
    let (namespace, _host) = lab().await?;
    let machine = namespace.machine("worker", json!({})).await?;
    let (_, node) = join(&namespace, &machine).await?;

    // Each half is within Kubernetes' limit for one object, but not both.
    let half = "x".repeat(150_000);
    node.patch(json!({"metadata": {"annotations": {"theirs": half}}})).await?;
    machine.patch(json!({"spec": {"nodeAnnotations": {"ours": half}}})).await?;
    let seen =
        reports(&machine, "NodeLabelled", "NodeUpdateFailed", "metadata.annotations").await?;
    for kind in ["Ready", "NodeLinked"] {
        assert_eq!(condition(&seen, kind)["status"], "True", "{kind}");
    }

    namespace.bypass_admission().await?;
    let role = json!({"node-role.kubernetes.io/control-plane": ""});
    machine.patch(json!({"spec": {"nodeAnnotations": null, "nodeLabels": role}})).await?;
    reports(&machine, "NodeLabelled", "InvalidSpec", "control-plane").await?;
    assert!(node.get().await?["metadata"]["labels"].is_null());
    Ok(())
}

#[tokio::test]
async fn a_restart_writes_nothing_to_a_joined_machine_or_its_node() -> Result<()> {
    let (namespace, host) = lab().await?;
    let labelled = json!({"nodeLabels": {"tier": "gold"}});
    let machine = namespace.machine("settled", labelled.clone()).await?;
    let (_, node) = join(&namespace, &machine).await?;
    machine.condition("NodeLabelled", true).await?;
    machine.condition("BootstrapDataRemoved", true).await?;
    let versions = async || {
        let seed = host.sh("stat -c %y /var/lib/libvirt/images/*-settled-*-seed.img").await?;
        let node = node.get().await?;
        anyhow::Ok((
            machine.get().await?,
            ["labels", "annotations"].map(|part| node["metadata"][part].clone()),
            seed,
        ))
    };
    let before = versions().await?;
    namespace.controller.start().await?;
    join(&namespace, &*namespace.machine("later", labelled).await?).await?;
    assert_eq!(versions().await?, before);
    Ok(())
}
