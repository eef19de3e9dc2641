//! One client and one set of watches for each workload cluster, alive while a machine holds them.

use std::sync::{Arc, Weak};
use std::time::Duration;

use futures::FutureExt;
use kube::api::ListParams;
use kube::{Api, Client, ResourceExt};
use parking_lot::Mutex;
use tokio::sync::{Semaphore, SetOnce};
use tokio::time::{sleep, sleep_until, timeout};
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;
use weak_table::WeakValueHashMap;

use super::kubeconfig;
use super::node::Node;
use super::report::{Reason, Verdict};
use super::requests::Requests;
use crate::api::in_time;
use crate::context::Context;
use crate::pacing::Backoff;
use crate::text::causes;
use crate::watch::{Cache, Key, Topic, Topics};

/// A watch that has gone silent looks like a quiet cluster, so the cluster is asked this often.
const CHECK_INTERVAL: Duration = Duration::from_secs(60);
const CHECK_DEADLINE: Duration = Duration::from_secs(15);
const WRITES_AT_ONCE: usize = 16;

#[derive(Default)]
pub struct Workloads(Mutex<WeakValueHashMap<Key, Weak<Workload>>>);

pub struct Workload {
    access: Access,
    pub view: Arc<View>,
    _watch: AbortOnDropHandle<()>,
}

#[derive(Clone, PartialEq)]
enum Access {
    /// The controller's own identity.
    Local,
    Kubeconfig {
        secret: Key,
        version: Option<String>,
    },
}

/// What is known of a cluster. Reading it never waits.
pub struct View {
    client: SetOnce<Client>,
    trouble: Mutex<Option<Verdict>>,
    /// Each cluster has its own, so one that hangs holds up no other.
    turns: Semaphore,
    pub nodes: Cache<Node>,
    pub requests: Requests,
}

pub(super) fn kubeconfig_of(cluster: &Key) -> Key {
    cluster.sibling(&format!("{}-kubeconfig", cluster.name))
}

impl Access {
    fn to(context: &Context, cluster: &Key) -> Option<Self> {
        if context.options.local_cluster.as_ref() == Some(cluster) {
            return Some(Self::Local);
        }
        let secret = kubeconfig_of(cluster);
        let version = context.caches.secrets.get(&secret)?.resource_version();
        Some(Self::Kubeconfig { secret, version })
    }
}

impl Workloads {
    /// `None` while there is no way to reach the cluster.
    pub(super) fn get(context: &Arc<Context>, cluster: &Key) -> Option<Arc<Workload>> {
        let mut all = context.workloads.0.lock();
        // Read under the lock, or a slow task could put back an older kubeconfig's client.
        let access = Access::to(context, cluster)?;
        all.get(cluster).filter(|workload| workload.access == access).or_else(|| {
            let workload = Arc::new(Workload::start(context, cluster, access));
            all.insert(cluster.clone(), workload.clone());
            Some(workload)
        })
    }
}

impl Workload {
    fn start(context: &Arc<Context>, cluster: &Key, access: Access) -> Self {
        let view = Arc::new(View {
            client: SetOnce::new(),
            trouble: Mutex::default(),
            turns: Semaphore::new(WRITES_AT_ONCE),
            nodes: Cache::default(),
            requests: Requests::default(),
        });
        let watcher = Watcher {
            topics: context.topics.clone(),
            cluster: cluster.clone(),
            view: view.clone(),
        };
        let span = tracing::error_span!(parent: None, "workload", %cluster);
        let watch = tokio::spawn(watcher.run(context.clone(), access.clone()).instrument(span));
        Self { access, view, _watch: AbortOnDropHandle::new(watch) }
    }
}

impl View {
    /// Why the cluster cannot be used now.
    pub(super) fn trouble(&self) -> Option<Verdict> {
        self.trouble.lock().clone()
    }

    /// Whether a Node that is not in the cache does not exist.
    pub(super) fn knows_its_nodes(&self) -> bool {
        self.nodes.synced().now_or_never().is_some()
    }

    /// Makes one request about objects of the kind `K`, within a deadline.
    pub(super) async fn ask<K, T, F>(&self, request: impl FnOnce(Api<K>) -> F) -> kube::Result<T>
    where
        K: kube::Resource<DynamicType = ()>,
        F: Future<Output = kube::Result<T>>,
    {
        in_time(async {
            let _turn = self.turns.acquire().await;
            request(Api::all(self.client.wait().await.clone())).await
        })
        .await
    }
}

struct Watcher {
    topics: Arc<Topics>,
    cluster: Key,
    view: Arc<View>,
}

impl Watcher {
    async fn run(self, context: Arc<Context>, access: Access) {
        let (client, advice) = match access {
            Access::Local => (context.client.clone(), "apply deploy/local-cluster".into()),
            Access::Kubeconfig { secret, .. } => match read_client(&context, &secret).await {
                Ok(client) => (client, format!("check the credentials in Secret {}", secret.name)),
                Err(problem) => {
                    let message = format!("the value of Secret {} {problem}", secret.name);
                    return self.set_trouble(Some(Reason::InvalidKubeconfig.because(message)));
                }
            },
        };
        self.view.client.set(client.clone()).ok();
        let mut backoff = Backoff::default();
        loop {
            let mut outcome = check(&client, &advice).await;
            if outcome.is_ok() {
                backoff = Backoff::default();
                self.set_trouble(None);
                // Watches start afresh after an outage, on connections that are known to work.
                outcome = tokio::select! {
                    () = self.follow(&client) => Ok(()),
                    failure = keep_checking(&client, &advice) => failure,
                };
            }
            self.set_trouble(outcome.err());
            sleep_until(backoff.fail()).await;
        }
    }

    async fn follow(&self, client: &Client) {
        let announcer = || {
            let (topics, cluster) = (self.topics.clone(), self.cluster.clone());
            move |name: &str| {
                topics.announce(&Topic::Node { cluster: cluster.clone(), name: name.into() })
            }
        };
        let announce = announcer();
        let nodes = self.view.nodes.follow(Api::all(client.clone()), move |change| {
            if change.touches(Node::essentials) {
                announce(&change.key.name);
            }
        });
        let listed = async {
            self.view.nodes.synced().await;
            self.topics.announce(&Topic::Workload(self.cluster.clone()));
        };
        tokio::join!(nodes, listed, self.view.requests.follow(client, announcer()));
    }

    fn set_trouble(&self, trouble: Option<Verdict>) {
        if std::mem::replace(&mut *self.view.trouble.lock(), trouble.clone()) != trouble {
            match trouble {
                Some(trouble) => tracing::warn!("{}", trouble.message),
                None => tracing::info!("the workload cluster answers again"),
            }
            self.topics.announce(&Topic::Workload(self.cluster.clone()));
        }
    }
}

async fn read_client(context: &Context, secret: &Key) -> Result<Client, String> {
    let mut backoff = Backoff::default();
    let found = loop {
        match context.read_secret(secret).await {
            Ok(found) => break found,
            Err(_) => sleep_until(backoff.fail()).await,
        }
    };
    let text = found.and_then(|secret| secret.data?.remove("value")).unwrap_or_default();
    kubeconfig::client(&text.0).await
}

async fn keep_checking(client: &Client, advice: &str) -> Result<(), Verdict> {
    loop {
        sleep(CHECK_INTERVAL).await;
        check(client, advice).await?;
    }
}

/// No message quotes an answer: the Secret may name any server that the controller can reach.
async fn check(client: &Client, advice: &str) -> Result<(), Verdict> {
    let (nodes, one) = (Api::<Node>::all(client.clone()), ListParams::default().limit(1));
    let problem = match timeout(CHECK_DEADLINE, nodes.list(&one)).await {
        Ok(Ok(_)) => return Ok(()),
        Ok(Err(kube::Error::Api(status))) if matches!(status.code, 401 | 403) => {
            return Err(Reason::WorkloadClusterUnauthorized.because(format!(
                "the workload cluster refuses to list Nodes (HTTP {}); {advice}",
                status.code
            )));
        }
        Ok(Err(kube::Error::Api(status))) => format!("answers with HTTP {}", status.code),
        Ok(Err(kube::Error::Service(error))) => format!("cannot be reached: {}", causes(&*error)),
        Ok(Err(_)) => "does not answer as Kubernetes would".into(),
        Err(_) => format!("did not answer within {} s", CHECK_DEADLINE.as_secs()),
    };
    Err(Reason::WorkloadClusterUnreachable.because(format!("the workload cluster {problem}")))
}
