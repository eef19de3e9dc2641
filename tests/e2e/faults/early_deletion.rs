//! A deletion that begins before a machine is placed.

use caplv_lab::ipam::{Ipam, Pool, pool_ref};
use caplv_lab::machine::{EMPTY_CLOUD_CONFIG, machine_manifest};
use caplv_lab::prelude::*;
use caplv_lab::process::free_port;

/// Deletes `machine`, and does `work` while webhooks that never answer hold that request open.
async fn delete_around(
    namespace: &Namespace,
    machine: &Object,
    work: impl Future<Output = Result<()>>,
) -> Result<()> {
    let hook = Relay::to(([127, 0, 0, 1], free_port()).into())?;
    let rule = json!({
        "apiGroups": ["*"], "apiVersions": ["*"], "operations": ["DELETE"], "resources": ["libvirtmachines"],
    });
    // Each gives its handshake ten seconds, and mutating ones are called in turn.
    let webhooks = [1, 2, 3].map(|number| json!({
        "name": format!("slow{number}.lab.caplv.test"), "admissionReviewVersions": ["v1"], "sideEffects": "None",
        "failurePolicy": "Ignore", "timeoutSeconds": 30, "rules": [rule],
        "clientConfig": {"url": format!("https://{}", hook.address())},
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace.name}},
    }));
    let configuration = json!({
        "apiVersion": "admissionregistration.k8s.io/v1", "kind": "MutatingWebhookConfiguration",
        "metadata": {"name": format!("{}-slow", namespace.name)}, "webhooks": webhooks,
    });
    let configuration = Object::apply(&namespace.client, &configuration).await?;
    let dry_run = format!("delete libvirtmachine {} --dry-run=server", machine.name);
    let calls = eventually("the webhook to be in force", async || {
        namespace.kubectl(&dry_run).await?.ok()?;
        Ok(Some(hook.connections()).filter(|calls| *calls > 0))
    })
    .await?;

    hook.black_hole();
    let meanwhile = async {
        eventually("the deletion", async || Ok((hook.connections() > calls).then_some(()))).await?;
        work.await?;
        hook.cut();
        Ok(())
    };
    tokio::try_join!(machine.delete(), meanwhile)?;
    configuration.delete().await
}

#[tokio::test]
async fn a_machine_that_is_deleted_just_as_it_is_placed_waits_for_a_dead_controller() -> Result<()>
{
    let namespace = Namespace::new().await?;
    let host = namespace.host().await?;
    let before = host.snapshot().await?;
    let machine = namespace.ownerless_machine("worker", json!({})).await?;
    let build = async {
        machine.adopt_with(EMPTY_CLOUD_CONFIG).await?;
        let finalizers = machine.ready().await?["metadata"]["finalizers"].take();
        assert_eq!(finalizers, json!(["infrastructure.cluster.x-k8s.io/libvirt-machine"]));
        namespace.controller.kill();
        Ok(())
    };
    delete_around(&namespace, &machine, build).await?;
    namespace.controller.start().await?;
    machine.gone().await?;
    assert_eq!(host.snapshot().await?, before);
    Ok(())
}

#[tokio::test]
async fn one_that_lacks_its_first_finalizer_vanishes_and_leaves_nothing() -> Result<()> {
    let namespace = Namespace::new().await?;
    let host = namespace.host().await?;
    let (before, ipam) = (host.snapshot().await?, Ipam::start(&namespace.client, &namespace.name));
    let addresses = vec!["203.0.113.10".parse()?];
    ipam.set_pool("blank", Pool { addresses, prefix: 24, gateway: None });
    // It gets its claim and its volumes, but never a domain.
    let network = json!({"addresses": null, "addressesFromPools": [pool_ref("blank")]});
    let spec = json!({"domain": {"machine": "no-such-board"}, "network": network});
    let machine = namespace.ownerless_machine("worker", spec).await?;
    machine.patch(json!({"metadata": {"finalizers": null}})).await?;

    let build = async {
        machine.adopt_with(EMPTY_CLOUD_CONFIG).await?;
        machine.reason("Ready", "HostOperationFailed").await.map(drop)
    };
    delete_around(&namespace, &machine, build).await?;
    assert!(!machine.exists().await?, "the API server heeded the finalizer");
    let is_clean = async || {
        Ok((host.snapshot().await? == before && ipam.claims().await?.is_empty()).then_some(()))
    };
    eventually("its volumes and its claim to go", is_clean).await
}

#[tokio::test]
async fn neither_a_pause_nor_a_filter_keeps_a_machine_that_was_never_placed() -> Result<()> {
    let namespace = Namespace::empty().await?;
    namespace.controller.start_with(&["--watch-filter=others"], &[]).await?;
    let (mut manifest, theirs) = (machine_manifest("worker", json!({})), "lab.caplv.test/held");
    manifest["metadata"]["annotations"] = json!({"cluster.x-k8s.io/paused": ""});
    manifest["metadata"]["finalizers"] = json!([theirs]);
    let machine = namespace.apply(manifest).await?;
    let ours = "infrastructure.cluster.x-k8s.io/libvirt-unplaced";
    assert_eq!(machine.get().await?["metadata"]["finalizers"], json!([theirs, ours]));

    machine.delete().await?;
    machine
        .wait("its release", |it| it["metadata"]["finalizers"] == json!([theirs]))
        .await
        .map(drop)
}
