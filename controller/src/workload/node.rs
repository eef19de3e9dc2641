//! Gives a machine's Node its providerID, by which Cluster API links the two.

use std::sync::Arc;

use caplv_crds::LibvirtMachine;
use caplv_crds::lookup::cluster_name_of;
use kube::api::{ObjectMeta, Patch};
use kube::{Api, Resource};
use serde::Deserialize;
use serde_json::json;
use uuid::Uuid;

use super::connection::{Workload, Workloads};
use crate::api::{in_time, is_deleting, patch_params};
use crate::capi;
use crate::context::Context;
use crate::watch::{Cache, Interests, Key, Next, Reconciler, Topic};

/// The part of a Node that we read.
#[derive(Clone, Debug, Default, Deserialize, Resource)]
#[resource(inherit = k8s_openapi::api::core::v1::Node)]
#[serde(default)]
pub struct Node {
    pub metadata: ObjectMeta,
    pub spec: NodeSpec,
    pub status: NodeStatus,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct NodeSpec {
    #[serde(rename = "providerID")]
    provider_id: String,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeStatus {
    node_info: NodeInfo,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
struct NodeInfo {
    #[serde(rename = "systemUUID")]
    system_uuid: String,
}

#[derive(Default)]
pub struct NodeReconciler {
    workload: Option<Arc<Workload>>,
}

impl Reconciler for NodeReconciler {
    type Object = LibvirtMachine;
    const NAME: &str = "node";

    fn cache(context: &Context) -> &Cache<LibvirtMachine> {
        &context.caches.machines
    }

    async fn reconcile(
        &mut self,
        machine: Arc<LibvirtMachine>,
        context: &Arc<Context>,
        interests: &Interests,
    ) -> kube::Result<Next> {
        let identity = (cluster_name_of(&*machine), machine.domain_name(), machine.spec.uuid());
        let (Some(cluster), Some(name), Some(uuid)) = identity else { return Ok(None) };
        let cluster = Key::new(&Key::of(&*machine).namespace, cluster);
        interests.add(Topic::Cluster(cluster.clone()));
        let paused = capi::is_paused(&*machine, context.caches.clusters.get(&cluster).as_deref());
        if paused
            || is_deleting(&*machine)
            || !machine.spec.is_provisioned()
            || !context.serves(&*machine)
        {
            return Ok(None);
        }
        interests.add(Topic::Node { cluster: cluster.clone(), name: name.clone() });
        self.workload = Workloads::get(context, &cluster, interests);
        let Some(view) = self.workload.as_ref().map(|workload| &workload.view) else {
            return Ok(None);
        };
        let Some((node, client)) = view.nodes.get(&Key::new("", &name)).zip(view.client.get())
        else {
            return Ok(None);
        };

        // A name alone could be an earlier machine's Node, and a providerID can never be taken back.
        if node.spec.provider_id.is_empty()
            && node.status.node_info.system_uuid.parse::<Uuid>() == Ok(uuid)
        {
            let patch = json!({"metadata": {"uid": node.metadata.uid}, "spec": {"providerID": machine.spec.provider_id}});
            let nodes = Api::<Node>::all(client.clone());
            view.nodes
                .written(in_time(nodes.patch(&name, &patch_params(), &Patch::Merge(patch))).await?);
            tracing::info!(node = name, "set the Node's providerID");
        }
        Ok(None)
    }
}
