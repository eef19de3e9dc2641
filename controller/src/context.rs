//! What all reconcilers share.

use std::num::NonZeroU16;
use std::path::PathBuf;
use std::sync::Arc;

use caplv_crds::keys::{
    ABANDON_ANNOTATION, CLUSTER_NAME_LABEL, DELETE_FOR_MOVE_ANNOTATION, MOVE_LABEL,
    PAUSED_ANNOTATION, WATCH_FILTER_LABEL,
};
use caplv_crds::{
    LibvirtCluster, LibvirtClusterTemplate, LibvirtHost, LibvirtMachine, LibvirtMachineTemplate,
};
use k8s_openapi::api::core::v1::Secret;
use kube::core::{ObjectMeta, PartialObjectMeta};
use kube::{Client, Resource, ResourceExt};
use parking_lot::Mutex;
use tokio::sync::SetOnce;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::api::Throttle;
use crate::capi::CONTROL_PLANE_LABEL;
use crate::host::{Connections, Logins};
use crate::ledger::Ledger;
use crate::secret_users::SecretUsers;
use crate::ssh::KeyDirectory;
use crate::staging::Staging;
use crate::watch::{Cache, Key, Topics};
use crate::workload::{Reports, Workloads};
use crate::{capi, ipam};

#[derive(Clone, Debug)]
pub struct Options {
    /// The one namespace to watch.
    pub namespace: Option<String>,
    /// Reconcile only objects whose watch-filter label has this value.
    pub watch_filter: Option<String>,
    /// For each kind.
    pub max_concurrent_reconciles: NonZeroU16,
    pub leader_elect: bool,
    /// The Cluster that the controller runs in, and reaches with its own identity.
    pub local_cluster: Option<Key>,
    pub image_cache_directory: PathBuf,
    pub image_cache_bytes: u64,
}

/// Only the metadata of Secrets is kept; their data is read when it is needed.
pub type SecretMetadata = PartialObjectMeta<Secret>;

pub struct Context {
    pub client: Client,
    pub throttle: Throttle,
    pub options: Options,
    pub caches: Caches,
    pub topics: Arc<Topics>,
    pub ledger: Mutex<Ledger>,
    pub connections: Connections,
    pub logins: Logins,
    pub workloads: Workloads,
    pub node_reports: Reports,
    pub staging: Staging,
    pub secret_users: SecretUsers,
    pub keys: KeyDirectory,
    /// Set once the caches are full and this process may act.
    pub leading: SetOnce<()>,
    pub stop: CancellationToken,
}

/// These hold filtered-out objects too: another controller's machines still take room and addresses.
#[derive(Default)]
pub struct Caches {
    pub hosts: Cache<LibvirtHost>,
    pub libvirt_clusters: Cache<LibvirtCluster>,
    pub machines: Cache<LibvirtMachine>,
    pub cluster_templates: Cache<LibvirtClusterTemplate>,
    pub machine_templates: Cache<LibvirtMachineTemplate>,
    pub claims: Cache<ipam::Claim>,
    pub addresses: Cache<ipam::Address>,
    pub clusters: Cache<capi::Cluster>,
    pub owners: Cache<capi::Machine>,
    pub secrets: Cache<SecretMetadata>,
}

/// Of a LibvirtMachine's labels and annotations, only these are read.
fn keep_what_steers(metadata: &mut ObjectMeta) {
    const LABELS: [&str; 3] = [CLUSTER_NAME_LABEL, CONTROL_PLANE_LABEL, WATCH_FILTER_LABEL];
    const ORDERS: [&str; 3] = [ABANDON_ANNOTATION, DELETE_FOR_MOVE_ANNOTATION, PAUSED_ANNOTATION];
    metadata.labels.iter_mut().for_each(|all| all.retain(|key, _| LABELS.contains(&key.as_str())));
    let all = metadata.annotations.take().into_iter().flatten();
    metadata.annotations = Some(all.filter(|(key, _)| ORDERS.contains(&key.as_str())).collect());
}

/// Of a Machine's labels, annotations, owners and finalizers, none is read.
fn keep_identity(metadata: &mut ObjectMeta) {
    keep_our_marks(metadata);
    metadata.finalizers = None;
}

/// Of a Secret, the finalizers and the move label are read too.
fn keep_our_marks(metadata: &mut ObjectMeta) {
    let label = metadata.labels.take().and_then(|mut labels| labels.remove_entry(MOVE_LABEL));
    metadata.labels = label.map(|label| [label].into());
    (metadata.annotations, metadata.owner_references) = (None, None);
}

impl Context {
    pub fn new(client: Client, options: Options, keys: KeyDirectory) -> Self {
        Self {
            staging: Staging::new(&options),
            client,
            options,
            keys,
            throttle: Throttle::default(),
            caches: Caches {
                machines: Cache::trimmed(keep_what_steers),
                owners: Cache::trimmed(keep_identity),
                secrets: Cache::trimmed(keep_our_marks),
                ..Caches::default()
            },
            topics: Arc::default(),
            ledger: Mutex::default(),
            connections: Connections::default(),
            logins: Logins::default(),
            workloads: Workloads::default(),
            node_reports: Reports::default(),
            secret_users: SecretUsers::default(),
            leading: SetOnce::new(),
            stop: CancellationToken::new(),
        }
    }

    /// Whether the watch filter lets this object through.
    pub fn serves(&self, object: &impl Resource) -> bool {
        self.options
            .watch_filter
            .as_ref()
            .is_none_or(|value| object.labels().get(WATCH_FILTER_LABEL) == Some(value))
    }
}

impl Caches {
    pub async fn caught_up(&self, moment: Instant) {
        let Self {
            hosts,
            libvirt_clusters,
            machines,
            cluster_templates,
            machine_templates,
            claims,
            addresses,
            clusters,
            owners,
            secrets,
        } = self;
        tokio::join!(
            hosts.caught_up(moment),
            libvirt_clusters.caught_up(moment),
            machines.caught_up(moment),
            cluster_templates.caught_up(moment),
            machine_templates.caught_up(moment),
            claims.caught_up(moment),
            addresses.caught_up(moment),
            clusters.caught_up(moment),
            owners.caught_up(moment),
            secrets.caught_up(moment)
        );
    }
}
