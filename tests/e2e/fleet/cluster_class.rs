//! A cluster from a ClusterClass.

use caplv_lab::ipam::{Pool, pool_ref};
use caplv_lab::machine::guest_address;
use caplv_lab::namespace::manifest;
use caplv_lab::object::{CAPLV, CLUSTER_API, text};
use caplv_lab::prelude::*;

use super::{
    BOOTSTRAP, Fleet, MACHINE_TEMPLATE, WORKERS, handed_out, list, machine_template, template,
};

const CONTROL_PLANE: &str = "controlplane.cluster.x-k8s.io/v1alpha1";
const CLUSTER: &str = "classy";

fn class(machine_template: &str) -> Value {
    let of = |api_version, kind, name| json!({"templateRef": {"apiVersion": api_version, "kind": kind, "name": name}});
    let workers = json!({
        "class": WORKERS,
        "bootstrap": of(BOOTSTRAP, "KubeadmConfigTemplate", WORKERS),
        "infrastructure": of(CAPLV, MACHINE_TEMPLATE, machine_template),
    });
    let spec = json!({
        "infrastructure": of(CAPLV, "LibvirtClusterTemplate", "pooled"),
        "controlPlane": of(CONTROL_PLANE, "LabControlPlaneTemplate", "elsewhere"),
        "workers": {"machineDeployments": [workers]},
    });
    manifest(CLUSTER_API, "ClusterClass", "class", spec)
}

/// The label `round` goes through the topology controller to each machine, and rolls nothing.
fn cluster(version: &str, round: &str) -> Value {
    let metadata = json!({"labels": {"round": round}});
    let workers = json!({"class": WORKERS, "name": WORKERS, "replicas": 1, "metadata": metadata});
    let topology = json!({"classRef": {"name": "class"}, "version": version, "workers": {"machineDeployments": [workers]}});
    manifest(CLUSTER_API, "Cluster", CLUSTER, json!({"topology": topology}))
}

#[tokio::test]
async fn a_changed_template_rolls_its_cluster_once() -> Result<()> {
    let fleet = Fleet::start("class", 1).await?;
    let (namespace, version) = (&fleet.namespace, &fleet.version);
    let before = fleet.snapshots().await?;
    let endpoint = guest_address()?;
    fleet
        .ipam
        .set_pool("api", Pool { addresses: vec![endpoint.into()], prefix: 24, gateway: None });
    let pooled = json!({"controlPlaneEndpointFromPool": pool_ref("api")});
    for manifest in [
        template(CAPLV, "LibvirtClusterTemplate", "pooled", pooled),
        template(CONTROL_PLANE, "LabControlPlaneTemplate", "elsewhere", json!({"external": true})),
        machine_template("small", json!({})),
        machine_template("large", json!({"domain": {"memoryMB": 192}})),
        class("small"),
    ] {
        namespace.apply(manifest).await?;
    }
    namespace.object("ClusterClass", "class")?.condition("VariablesReady", true).await?;
    fleet.add_secrets(CLUSTER).await?;
    let created = namespace.apply(cluster(version, "0")).await?;

    let stored =
        created.wait("an endpoint", |it| it["spec"]["controlPlaneEndpoint"].is_object()).await?;
    assert_eq!(stored["spec"]["controlPlaneEndpoint"], json!({"host": endpoint, "port": 6443}));
    let name = text(&stored, "/spec/controlPlaneRef/name")?;
    let status = json!({"version": version, "initialization": {"controlPlaneInitialized": true}, "externalManagedControlPlane": true});
    Object::new(&namespace.client, CONTROL_PLANE, "LabControlPlane", Some(&namespace.name), name)?
        .patch(json!({"status": status}))
        .await?;
    fleet.settled(1, 128).await?;

    namespace.apply(class("large")).await?;
    let rolled = fleet.settled(1, 192).await?.remove(0);
    let all =
        async |api_version, kind| list(&namespace.client, &namespace.name, api_version, kind).await;
    let machine = namespace.machine_named(text(&rolled, "/metadata/name")?)?;
    let cloned_from = &rolled["metadata"]["annotations"]["cluster.x-k8s.io/cloned-from-name"];
    for round in ["1", "2"] {
        namespace.apply(cluster(version, round)).await?;
        machine.wait("the label", |it| it["metadata"]["labels"]["round"] == round).await?;
        let deployment = all(CLUSTER_API, "MachineDeployment").await?.remove(0);
        assert_eq!(
            &deployment["spec"]["template"]["spec"]["infrastructureRef"]["name"],
            cloned_from
        );
        let revision = "machinedeployment.clusters.x-k8s.io/revision";
        assert_eq!(deployment["metadata"]["annotations"][revision], "2");
    }

    created.delete().await?;
    created.gone().await?;
    handed_out(&fleet.ipam, &[]).await?;
    assert_eq!(fleet.snapshots().await?, before);
    Ok(())
}
