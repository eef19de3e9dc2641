//! The ways into a workload cluster, and what happens when they are shut.

use std::fs;

use caplv_lab::control_plane::{ADDRESS, PORT, admin_kubeconfig};
use caplv_lab::kubectl::{documents, kubectl};
use caplv_lab::machine::{EMPTY_CLOUD_CONFIG, machine_manifest};
use caplv_lab::namespace::{in_cluster, secret};
use caplv_lab::paths::checkout;
use caplv_lab::prelude::*;

use super::{join, lab, reports};

/// Makes the administrator's kubeconfig, after `change`, the Secret of `cluster`.
async fn set_kubeconfig(
    namespace: &Namespace,
    cluster: &str,
    change: impl FnOnce(&mut Value),
) -> Result<()> {
    let mut kubeconfig: Value = serde_saphyr::from_str(&fs::read_to_string(admin_kubeconfig())?)?;
    change(&mut kubeconfig);
    // As an editor on Windows saves it.
    let text = format!("\u{feff}{}", serde_saphyr::to_string(&kubeconfig)?.replace('\n', "\r\n"));
    let name = format!("{cluster}-kubeconfig");
    namespace
        .apply(secret(&name, "cluster.x-k8s.io/secret", json!({"value": text})))
        .await
        .map(drop)
}

fn through(relay: &Relay, kubeconfig: &mut Value) {
    let cluster = &mut kubeconfig["clusters"][0]["cluster"];
    cluster["server"] = json!(format!("https://{}", relay.address()));
    cluster["tls-server-name"] = json!("kubernetes");
}

#[tokio::test]
async fn an_unusable_kubeconfig_shows_on_the_machine_until_it_is_mended() -> Result<()> {
    let namespace = Namespace::new().await?;
    let _host = namespace.host().await?;
    let machine = namespace.machine("worker", json!({})).await?;
    reports(&machine, "NodeLinked", "WaitingForKubeconfig", "lab-kubeconfig").await?;

    let exec =
        json!({"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": "true"}});
    set_kubeconfig(&namespace, "lab", |config| config["users"][0]["user"] = exec).await?;
    reports(&machine, "NodeLinked", "InvalidKubeconfig", "uses exec").await?;

    set_kubeconfig(&namespace, "lab", |config| {
        config["users"][0]["user"] = json!({"token": "spent"})
    })
    .await?;
    reports(&machine, "NodeLinked", "WorkloadClusterUnauthorized", "HTTP 401").await?;

    let relay = Relay::to(format!("{ADDRESS}:{PORT}").parse()?)?;
    relay.cut();
    set_kubeconfig(&namespace, "lab", |config| through(&relay, config)).await?;
    let seen =
        reports(&machine, "NodeLinked", "WorkloadClusterUnreachable", "cannot be reached").await?;
    assert_eq!(condition(&seen, "Ready")["status"], "True");
    relay.restore();
    join(&namespace, &machine).await.map(drop)
}

#[tokio::test]
async fn a_deleted_machine_s_node_goes_once_its_cluster_answers_again() -> Result<()> {
    let (namespace, _host) = lab().await?;
    let relay = Relay::to(format!("{ADDRESS}:{PORT}").parse()?)?;
    set_kubeconfig(&namespace, "lab", |config| through(&relay, config)).await?;
    // The other machine keeps the controller's picture of the cluster.
    let (leaving, staying) = tokio::try_join!(
        namespace.machine("leaving", json!({})),
        namespace.machine("staying", json!({}))
    )?;
    let ((_, node), _) = tokio::try_join!(join(&namespace, &leaving), join(&namespace, &staying))?;

    relay.cut();
    leaving.remove().await?;
    let failed = async || {
        Ok(namespace.controller.log()?.contains("failed to delete the Node").then_some(()))
    };
    eventually("a first attempt", failed).await?;
    relay.restore();
    node.gone().await
}

#[tokio::test]
async fn a_hanging_cluster_holds_up_no_other_and_no_deletion() -> Result<()> {
    let (namespace, _host) = lab().await?;
    namespace.controller.start_with(&["--max-concurrent-reconciles", "1"], &[]).await?;
    let relay = Relay::to(format!("{ADDRESS}:{PORT}").parse()?)?;
    namespace.add_cluster("far", json!({})).await?;
    set_kubeconfig(&namespace, "far", |config| through(&relay, config)).await?;
    namespace.apply(in_cluster(machine_manifest("stuck", json!({})), "far")).await?;
    let stuck = namespace.machine_named("stuck")?;
    stuck.adopt_with(EMPTY_CLOUD_CONFIG).await?;
    join(&namespace, &stuck).await?;

    relay.black_hole();
    let labelled = json!({"nodeLabels": {"tier": "gold"}});
    stuck.patch(json!({"spec": labelled})).await?;
    let near = namespace.machine("near", labelled).await?;
    join(&namespace, &near).await?;
    near.condition("NodeLabelled", true).await?;
    // Its request has neither succeeded nor been given up.
    assert!(condition(&stuck.get().await?, "NodeLabelled").is_null());
    stuck.remove().await
}

#[tokio::test]
async fn a_local_cluster_needs_the_overlay_and_no_secret() -> Result<()> {
    let namespace = Namespace::new().await?;
    let flag = format!("--local-cluster={}/lab", namespace.name);
    let flags = [flag.as_str()];
    let (_host, ()) =
        tokio::try_join!(namespace.host(), namespace.controller.start_with(&flags, &[]))?;
    let machine = namespace.machine("worker", json!({"nodeLabels": {"tier": "gold"}})).await?;
    reports(&machine, "NodeLinked", "WorkloadClusterUnauthorized", "apply deploy/local-cluster")
        .await?;

    let overlay = kubectl(&["kustomize", &checkout("deploy/local-cluster").to_string_lossy()], "")
        .await?
        .ok()?;
    assert!(overlay.contains("- --local-cluster="), "{overlay}");
    let mut rights = Vec::new();
    for object in
        documents(&overlay)?.iter().filter(|it| it["metadata"]["name"] == "caplv-local-cluster")
    {
        rights.push(Object::apply(&namespace.client, object).await?);
    }
    let (kubelet, node) = join(&namespace, &machine).await?;
    machine.condition("NodeLabelled", true).await?;
    let request =
        Object::create(&kubelet.client().await?, &kubelet.serving_request("serving", &[])?).await?;
    request.condition("Approved", true).await?;
    machine.remove().await?;
    node.gone().await?;
    futures::future::try_join_all(rights.iter().map(Object::delete)).await.map(drop)
}
