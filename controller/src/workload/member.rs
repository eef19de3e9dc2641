//! A machine's place in its workload cluster, and its removal from there.

use std::sync::Arc;
use std::time::Duration;

use caplv_crds::lookup::cluster_name_of;
use caplv_crds::{LibvirtMachine, names};
use kube::ResourceExt;
use tokio::time::{sleep_until, timeout};
use tracing::Instrument;
use uuid::Uuid;

use super::connection::Workloads;
use super::node::Node;
use crate::context::Context;
use crate::pacing::Backoff;
use crate::text::causes;
use crate::watch::Key;

/// How long a deleted machine's cluster has to answer.
const REMOVAL_DEADLINE: Duration = Duration::from_secs(120);

/// A placed machine, as its workload cluster knows it.
pub(super) struct Member {
    pub cluster: Key,
    pub node: String,
    pub uuid: Uuid,
    pub provider_id: String,
}

impl Member {
    pub fn of(machine: &LibvirtMachine) -> Option<Self> {
        let cluster = Key::new(&machine.namespace()?, cluster_name_of(machine)?);
        let uuid = machine.spec.uuid()?;
        Some(Self {
            cluster,
            node: machine.domain_name()?,
            uuid,
            provider_id: names::provider_id(uuid),
        })
    }

    pub fn owns(&self, node: &Node) -> bool {
        node.provider_id() == self.provider_id
    }
}

/// Deletes the Node of a machine whose VM is gone, without waiting for that. Cluster API does so
/// too, except in a cluster that has no control plane of its making.
pub fn remove_node(context: &Arc<Context>, machine: &LibvirtMachine) {
    let Some(member) = Member::of(machine) else { return };
    let Some(workload) = Workloads::get(context, &member.cluster) else { return };
    let remove = async move {
        let view = &workload.view;
        view.nodes.synced().await;
        let mut backoff = Backoff::default();
        while let Some(node) = view.node(&member.node).filter(|node| member.owns(node))
            && let Err(error) = view.delete_node(&node, None).await
        {
            tracing::warn!(node = member.node, error = causes(&error), "failed to delete the Node");
            sleep_until(backoff.fail()).await;
        }
    };
    tokio::spawn(timeout(REMOVAL_DEADLINE, remove).in_current_span());
}
