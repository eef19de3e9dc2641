//! One worker for each machine links its Node, labels it and approves its certificates.

use std::sync::Arc;
use std::time::Duration;

use caplv_crds::lookup::cluster_name_of;
use caplv_crds::machine::NodeMetadata;
use caplv_crds::{LibvirtMachine, names};
use kube::ResourceExt;
use serde_json::{Map, json};
use tracing::Instrument;
use uuid::Uuid;

use super::approval::{Applicant, NodeState};
use super::connection::{View, Workload, Workloads, kubeconfig_of};
use super::labels;
use super::node::Node;
use super::report::{Publication, Reason, Report, Verdict};
use crate::api::is_deleting;
use crate::capi;
use crate::condition::causes;
use crate::context::Context;
use crate::watch::{Cache, Interests, Key, Next, Reconciler, Topic};

/// How long a deleted machine's cluster has to answer.
const REMOVAL_DEADLINE: Duration = Duration::from_secs(120);

#[derive(Default)]
pub struct NodeReconciler {
    workload: Option<Arc<Workload>>,
    publication: Option<Publication>,
}

/// A placed machine, as its workload cluster knows it.
struct Member {
    cluster: Key,
    node: String,
    uuid: Uuid,
    provider_id: String,
}

impl Member {
    fn of(machine: &LibvirtMachine) -> Option<Self> {
        let cluster = Key::new(&machine.namespace()?, cluster_name_of(machine)?);
        let uuid = machine.spec.uuid()?;
        Some(Self {
            cluster,
            node: machine.domain_name()?,
            uuid,
            provider_id: names::provider_id(uuid),
        })
    }

    fn owns(&self, node: &Node) -> bool {
        node.provider_id() == self.provider_id
    }
}

impl Reconciler for NodeReconciler {
    type Object = LibvirtMachine;
    const NAME: &str = "node";
    /// It takes its cluster's turns instead.
    const TAKES_TURNS: bool = false;

    fn cache(context: &Context) -> &Cache<LibvirtMachine> {
        &context.caches.machines
    }

    async fn reconcile(
        &mut self,
        machine: Arc<LibvirtMachine>,
        context: &Arc<Context>,
        interests: &Interests,
    ) -> kube::Result<Next> {
        let Some(member) = Member::of(&machine).filter(|_| context.serves(&*machine)) else {
            *self = Self::default();
            return Ok(None);
        };
        let cluster = &member.cluster;
        interests.add(Topic::Cluster(cluster.clone()));
        if is_deleting(&*machine)
            || capi::is_paused(&*machine, context.caches.clusters.get(cluster).as_deref())
        {
            self.publication = None;
            return Ok(None);
        }
        interests.add(Topic::Secret(kubeconfig_of(cluster)));
        interests.add(Topic::Workload(cluster.clone()));
        interests.add(Topic::Node { cluster: cluster.clone(), name: member.node.clone() });
        self.workload = Workloads::get(context, cluster);
        let publication = self
            .publication
            .get_or_insert_with(|| Publication::new(context, Key::of(&*machine), member.uuid));
        let pass = Pass { context, interests, machine: &machine, member: &member, publication };

        match self.workload.as_ref().map(|workload| (&workload.view, workload.view.trouble())) {
            None => {
                let secret = kubeconfig_of(cluster).name;
                pass.report_unlinked(
                    Reason::WaitingForKubeconfig.because(format!("Secret {secret} does not exist")),
                );
            }
            Some((_, Some(trouble))) => pass.report_unlinked(trouble),
            Some((view, None)) if view.knows_its_nodes() => {
                // A Node that refuses its labels still gets its certificates.
                let tended = pass.tend_node(view).await;
                tended.and(pass.approve_requests(view).await)?;
            }
            Some(_) => {}
        }
        Ok(None)
    }
}

struct Pass<'a> {
    context: &'a Context,
    interests: &'a Interests,
    machine: &'a LibvirtMachine,
    member: &'a Member,
    publication: &'a Publication,
}

impl Pass<'_> {
    async fn tend_node(&self, view: &View) -> kube::Result<()> {
        match self.link(view).await {
            Ok(Ok(node)) => self.label(view, &node).await,
            Ok(Err(verdict)) => {
                self.report_unlinked(verdict);
                Ok(())
            }
            Err(error) => {
                failure(&error).into_iter().for_each(|verdict| self.report_unlinked(verdict));
                Err(error)
            }
        }
    }

    /// The machine's Node, or why it has none.
    async fn link(&self, view: &View) -> kube::Result<Result<Arc<Node>, Verdict>> {
        let Member { node: name, uuid, provider_id, .. } = self.member;
        let waiting = || Reason::WaitingForNode.because(format!("Node {name} has not registered"));
        let conflict =
            |what: &str| Ok(Err(Reason::NodeConflict.because(format!("Node {name} {what}"))));
        let Some(node) = view.node(name) else { return Ok(Err(waiting())) };
        if self.member.owns(&node) {
            return Ok(Ok(node));
        }
        if node.provider_id().is_empty() {
            // A name alone could be another computer's, and a providerID can never be taken back.
            if node.system_uuid() != Some(*uuid) {
                return conflict("has no providerID, and its system UUID is not this VM's");
            }
            let node =
                view.patch_node(&node, Map::new(), json!({"providerID": provider_id})).await?;
            tracing::info!(node = name, "set the Node's providerID");
            return Ok(Ok(node));
        }
        if !self.is_leftover(&node) {
            return conflict(
                "has another providerID, which cannot change; see how its kubelet or a cloud controller sets it",
            );
        }
        if node.is_ready() {
            return conflict(
                "is left from an earlier machine, but still Ready; if this VM's kubelet took it over, replace the Machine",
            );
        }
        view.delete_node(&node, node.resource_version()).await?;
        tracing::info!(node = name, "removed the Node that an earlier machine left");
        Ok(Err(waiting()))
    }

    fn is_leftover(&self, node: &Node) -> bool {
        let id = node.provider_id();
        let holders = || {
            self.context.caches.machines.filter(|key, machine| {
                let holds = machine.spec.provider_id.as_deref() == Some(id)
                    || machine.spec.uuid().is_some_and(|uuid| names::provider_id(uuid) == id);
                if holds {
                    self.interests.add(Topic::Machine(key.clone()));
                }
                holds
            })
        };
        id.starts_with("libvirt:///") && holders().is_empty()
    }

    async fn label(&self, view: &View, node: &Node) -> kube::Result<()> {
        let report = |labelled, labelled_generation| {
            self.publication.set(Report {
                linked: Reason::Linked.because(""),
                labelled,
                labelled_generation,
            })
        };
        let wanted = match NodeMetadata::parse(self.machine) {
            Ok(wanted) => wanted,
            Err(findings) => {
                report(Some(Reason::InvalidSpec.because(findings.to_string())), None);
                return Ok(());
            }
        };
        let patch = labels::patch(node, &wanted);
        if !patch.is_empty() {
            view.patch_node(node, patch, json!({})).await.inspect_err(|error| {
                failure(error).into_iter().for_each(|verdict| report(Some(verdict), None));
            })?;
        }
        match self.machine.spec.has_node_metadata() {
            true => report(Some(Reason::Labelled.because("")), self.machine.metadata.generation),
            false => report(None, None),
        }
        Ok(())
    }

    fn report_unlinked(&self, linked: Verdict) {
        let labelled = self.machine.spec.has_node_metadata().then(|| linked.clone());
        self.publication.set(Report { linked, labelled, labelled_generation: None });
    }

    /// A guest may ask for any address, and the DHCP server knows nothing of static ones.
    fn has_a_disputed_lease(&self) -> bool {
        let learnt = self.machine.addresses().map(|(_, learnt)| learnt).unwrap_or_default();
        if learnt.is_empty() {
            return false;
        }
        let (caches, cluster) = (&self.context.caches, &self.member.cluster);
        let is_learnt = |address: &str| learnt.iter().any(|own| own.address == address);
        let infrastructure = caches
            .clusters
            .get(cluster)
            .and_then(|cluster| caches.libvirt_clusters.get(&cluster.infrastructure()?));
        let endpoint =
            infrastructure.as_ref().and_then(|it| it.spec.control_plane_endpoint.as_ref());
        endpoint.is_some_and(|endpoint| is_learnt(&endpoint.host))
            || caches.machines.within(&cluster.namespace).into_iter().any(|(key, other)| {
                let rival = key != Key::of(self.machine)
                    && cluster_name_of(&*other) == Some(&cluster.name)
                    && other
                        .addresses()
                        .is_some_and(|(all, _)| all.iter().any(|it| is_learnt(&it.address)));
                if rival {
                    self.interests.add(Topic::Machine(key));
                }
                rival
            })
    }

    async fn approve_requests(&self, view: &View) -> kube::Result<()> {
        let requests = view.requests.pending_for(&self.member.node);
        if requests.is_empty() || !self.machine.spec.is_provisioned() {
            return Ok(());
        }
        let Some(owner) = capi::owner(self.machine, "Machine").and_then(|key| {
            self.interests.add(Topic::Owner(key.clone()));
            self.context.caches.owners.get(&key)
        }) else {
            return Ok(());
        };
        if self.has_a_disputed_lease() {
            tracing::info!("left certificate requests pending: a DHCP address is also another's");
            return Ok(());
        }
        let message =
            format!("caplv checked this against LibvirtMachine {}", Key::of(self.machine));
        let mut outcome = Ok(());
        for request in requests {
            let node = match view.node(&self.member.node) {
                None => NodeState::Absent,
                Some(node) if self.member.owns(&node) => NodeState::Linked,
                Some(_) => NodeState::Other,
            };
            let name = request.object.name_any();
            match (Applicant { machine: self.machine, owner: &owner, node }).judge(&request) {
                Ok(()) => match view.approve(&request, &message).await {
                    Ok(()) => tracing::info!(request = name, "approved a certificate request"),
                    Err(error) => outcome = Err(error),
                },
                Err(why) => {
                    tracing::info!(request = name, why, "left a certificate request pending")
                }
            }
        }
        outcome
    }
}

/// `None` if the Node merely changed meanwhile.
fn failure(error: &kube::Error) -> Option<Verdict> {
    let cause = match error {
        kube::Error::Api(status) if status.is_conflict() || status.is_not_found() => return None,
        kube::Error::Api(status) => status.message.clone(),
        error => causes(error),
    };
    Some(Reason::NodeUpdateFailed.because(format!("failed to change the Node: {cause}")))
}

/// Deletes the Node of a machine whose VM is gone, without waiting for that. Cluster API does so
/// too, except in a cluster that has no control plane of its making.
pub fn remove_node(context: &Arc<Context>, machine: &LibvirtMachine) {
    let Some(member) = Member::of(machine) else { return };
    let Some(workload) = Workloads::get(context, &member.cluster) else { return };
    let remove = async move {
        let view = &workload.view;
        view.nodes.synced().await;
        if let Some(node) = view.node(&member.node).filter(|node| member.owns(node))
            && let Err(error) = view.delete_node(&node, None).await
        {
            tracing::warn!(node = member.node, error = causes(&error), "failed to delete the Node");
        }
    };
    tokio::spawn(tokio::time::timeout(REMOVAL_DEADLINE, remove).in_current_span());
}
