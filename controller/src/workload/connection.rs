//! One client and one Node watch for each workload cluster, alive while a machine holds them.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use kube::{Api, Client, ResourceExt};
use parking_lot::Mutex;
use tokio::sync::SetOnce;
use tokio::time::sleep_until;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use super::kubeconfig;
use super::node::Node;
use crate::context::Context;
use crate::watch::{Backoff, Cache, Interests, Key, Topic};

#[derive(Default)]
pub struct Workloads(Mutex<HashMap<Key, Weak<Workload>>>);

pub struct Workload {
    secret_version: Option<String>,
    pub view: Arc<View>,
    _watch: AbortOnDropHandle<()>,
}

/// Empty until the cluster answers, so nothing ever waits on a dead one.
#[derive(Default)]
pub struct View {
    pub client: SetOnce<Client>,
    pub nodes: Cache<Node>,
}

impl Workloads {
    /// `None` until the cluster has a kubeconfig Secret.
    pub fn get(
        context: &Arc<Context>,
        cluster: &Key,
        interests: &Interests,
    ) -> Option<Arc<Workload>> {
        let secret = Key::new(&cluster.namespace, &format!("{}-kubeconfig", cluster.name));
        interests.add(Topic::Secret(secret.clone()));
        let mut workloads = context.workloads.0.lock();
        let secret_version = context.caches.secrets.get(&secret)?.resource_version();
        let shared = workloads.get(cluster).and_then(Weak::upgrade);
        Some(shared.filter(|workload| workload.secret_version == secret_version).unwrap_or_else(
            || {
                let view = Arc::<View>::default();
                let span = tracing::error_span!(parent: None, "workload", %cluster);
                let watch = tokio::spawn(
                    watch(context.clone(), cluster.clone(), secret, view.clone()).instrument(span),
                );
                let workload = Arc::new(Workload {
                    secret_version,
                    view,
                    _watch: AbortOnDropHandle::new(watch),
                });
                workloads.retain(|_, workload| workload.strong_count() > 0);
                workloads.insert(cluster.clone(), Arc::downgrade(&workload));
                workload
            },
        ))
    }
}

async fn watch(context: Arc<Context>, cluster: Key, secret: Key, view: Arc<View>) {
    let mut backoff = Backoff::default();
    let found = loop {
        match context.read_secret(&secret).await {
            Ok(found) => break found,
            Err(_) => sleep_until(backoff.fail()).await,
        }
    };
    let text = found.and_then(|secret| secret.data?.remove("value")).unwrap_or_default();
    let client = match kubeconfig::client(&text.0).await {
        Ok(client) => client,
        Err(problem) => return tracing::warn!("the value of Secret {} {problem}", secret.name),
    };
    view.client.set(client.clone()).ok();
    let topics = context.topics.clone();
    view.nodes
        .follow(Api::all(client), move |change| {
            if change.touches(|node| (&node.metadata.uid, &node.spec, &node.status)) {
                topics.announce(&Topic::Node {
                    cluster: cluster.clone(),
                    name: change.key.name.clone(),
                });
            }
        })
        .await;
}
