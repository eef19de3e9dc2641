//! One worker for each machine links its Node, labels it and approves its certificates.

use std::sync::Arc;

use caplv_crds::LibvirtMachine;

use super::connection::{Workload, Workloads, kubeconfig_of};
use super::member::Member;
use super::report::{Publication, Reason};
use crate::api::is_deleting;
use crate::capi;
use crate::context::Context;
use crate::watch::{Cache, Interests, Next, Reconciler, Topic};

#[derive(Default)]
pub struct NodeReconciler {
    workload: Option<Arc<Workload>>,
    publication: Option<Publication>,
}

/// What one pass works on.
pub(super) struct Pass<'a> {
    pub context: &'a Context,
    pub interests: &'a Interests,
    pub machine: &'a LibvirtMachine,
    pub member: &'a Member,
    pub publication: &'a Publication,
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
        if is_deleting(&*machine)
            || capi::is_paused(&*machine, context.cluster(cluster, interests).as_deref())
        {
            self.publication = None;
            return Ok(None);
        }
        interests.add(Topic::Secret(kubeconfig_of(cluster)));
        interests.add(Topic::Workload(cluster.clone()));
        interests.add(Topic::Node { cluster: cluster.clone(), name: member.node.clone() });
        self.workload = Workloads::get(context, cluster);
        let publication = self.publication.get_or_insert_with(|| {
            Publication::new(context, Self::cache(context).key_of(&machine), member.uuid)
        });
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
