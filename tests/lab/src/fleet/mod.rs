//! Many hosts and machines, on an API server of their own that logs caplv's writes.

mod audit;

use std::collections::HashSet;
use std::fs;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::pin::pin;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use futures::{StreamExt, TryStreamExt, stream};
use kube::ResourceExt;
use kube::api::DynamicObject;
use kube::runtime::{WatchStreamExt, watcher};
use serde_json::{Value, json};

pub use self::audit::Writes;
use crate::host::{Host, Mode};
use crate::machine::{EMPTY_CLOUD_CONFIG, bootstrap_secret, machine_manifest, owner_manifest};
use crate::management::ApiServer;
use crate::namespace::{LAB, Namespace, host_manifest, secret};
use crate::object::{CAPLV, CLUSTER_API, api, condition, merged, text};
use crate::paths::{source, state};
use crate::process::Daemon;
use crate::simulator::Simulator;
use crate::wait::{BOOT_DEADLINE, eventually_within};

/// Enough to keep the API server busy.
const AT_ONCE: usize = 16;
const HOSTS_IN_A_RACK: usize = 20;
const SET_LABEL: &str = "cluster.x-k8s.io/set-name";
/// How long a fleet may go with no object changing.
const STALL: Duration = Duration::from_secs(300);

/// The lab plays Cluster API's part. The lab's own API server is the workload cluster.
pub struct Fleet {
    pub namespace: Namespace,
    audit_log: PathBuf,
    controller_account: String,
    machines: AtomicUsize,
    _webhook: Daemon,
    _api_server: ApiServer,
}

pub fn host_name(number: usize) -> String {
    format!("hv{number:04}")
}

/// The label `rack` of the host with this number.
pub fn rack(host: usize) -> String {
    format!("rack{}", host / HOSTS_IN_A_RACK)
}

/// The spec patch for a machine that names the host with this number.
pub fn on_host(number: usize) -> Value {
    json!({"hostRef": {"name": host_name(number)}})
}

impl Fleet {
    /// Starts with a provisioned Cluster. The names of its namespace and logs start with `name`.
    pub async fn start(name: &str) -> Result<Self> {
        let audit_log = state(&format!("logs/{name}-audit.log"));
        fs::write(&audit_log, "")?;
        let flags = format!(
            "--audit-policy-file={} --audit-log-path={} --audit-log-maxsize=10000",
            source("manifests/audit-writes.yaml").display(),
            audit_log.display()
        );
        let api_server = ApiServer::start(name, &flags).await?;
        let (webhook, controller_account) = api_server.install_caplv(name, Vec::new()).await?;
        let fleet = Self {
            namespace: Namespace::on(&api_server.kubeconfig, name, name, &[]).await?,
            audit_log,
            controller_account,
            machines: AtomicUsize::new(0),
            _webhook: webhook,
            _api_server: api_server,
        };
        fleet.namespace.add_kubeconfig(LAB).await?;
        fleet.namespace.add_cluster(LAB, json!({})).await?;
        fleet.start_controller().await?;
        Ok(fleet)
    }

    async fn start_controller(&self) -> Result<()> {
        self.namespace
            .controller
            .start_with(&["--leader-elect"], &[("KUBECONFIG", &self.controller_account)])
            .await
    }

    /// Registers each address of each lab host under the next number, with a Secret of its own,
    /// and waits until all are ready.
    pub async fn add_hosts(&self, hosts: &[(&Host, Vec<SocketAddr>)]) -> Result<()> {
        let mut manifests = Vec::new();
        for (host, addresses) in hosts {
            let key = json!({"ssh-privatekey": fs::read_to_string(host.client_key())?});
            let model = host_manifest("", host, json!({})).await?;
            for address in addresses {
                let (name, rack) = (host_name(manifests.len()), rack(manifests.len()));
                let key = secret(&format!("{name}-ssh"), "kubernetes.io/ssh-auth", key.clone());
                let own = json!({
                    "metadata": {"name": name, "labels": {"rack": rack}},
                    "spec": {"uri": Mode::System.uri(*address), "secretRef": key["metadata"]},
                });
                manifests.push((key, merged(model.clone(), &own)));
            }
        }
        let count = manifests.len();
        let register = async |(key, host)| self.create(key).await.and(self.create(host).await);
        each(AT_ONCE, manifests, register).await?;
        self.wait("LibvirtHost", "rack", count, "True").await
    }

    /// Creates machines, each from the name of its set and a patch over its spec, and does not wait.
    /// A machine comes with its owner and bootstrap data, in the fewest requests.
    pub async fn add_machines(&self, machines: Vec<(String, Value)>) -> Result<()> {
        let add = async |(set, patch): (String, Value)| {
            let name = format!("{set}-{:05}", self.machines.fetch_add(1, Ordering::Relaxed));
            let data = bootstrap_secret(&name, json!({"value": EMPTY_CLOUD_CONFIG}));
            let bootstrap = json!({"bootstrap": {"dataSecretName": data["metadata"]["name"]}});
            self.create(data).await?;
            // What a MachineSet puts on its machines, since the controller's caches hold it.
            let labels = json!({SET_LABEL: set, "cluster.x-k8s.io/deployment-name": "workers", "machine-template-hash": "2486125730"});
            let owner =
                merged(owner_manifest(&name, &bootstrap), &json!({"metadata": {"labels": labels}}));
            let uid = self.create(owner).await?.uid();
            let metadata = json!({
                "labels": labels,
                "annotations": {
                    "cluster.x-k8s.io/cloned-from-name": "workers",
                    "cluster.x-k8s.io/cloned-from-groupkind": "LibvirtMachineTemplate.infrastructure.cluster.x-k8s.io",
                },
                "ownerReferences": [{"apiVersion": CLUSTER_API, "kind": "Machine", "name": name, "uid": uid, "controller": true}],
            });
            self.create(merged(machine_manifest(&name, patch), &json!({"metadata": metadata})))
                .await
        };
        each(AT_ONCE, machines, add).await
    }

    /// Takes machines through Cluster API's steps, each a request of its own, until they are ready.
    pub async fn add_machines_by_steps(&self, set: &str, patches: Vec<Value>) -> Result<()> {
        let count = patches.len();
        let add = async |(number, patch): (usize, Value)| {
            let name = format!("{set}-{number}");
            let labels = json!({"metadata": {"labels": {SET_LABEL: set}}});
            self.create(merged(machine_manifest(&name, patch), &labels)).await?;
            let machine = self.namespace.machine_named(&name)?;
            machine.adopt(json!({})).await?;
            let data = machine.write_bootstrap_secret(json!({"value": EMPTY_CLOUD_CONFIG})).await?;
            machine.announce_bootstrap(&data).await
        };
        each(AT_ONCE, patches.into_iter().enumerate(), add).await?;
        self.ready(set, count).await
    }

    /// Waits until this many machines of a set are ready.
    pub async fn ready(&self, set: &str, count: usize) -> Result<()> {
        self.wait("LibvirtMachine", &format!("{SET_LABEL}={set}"), count, "True").await
    }

    /// Waits until this many of the objects that `labels` select have this status of `Ready`.
    pub async fn wait(&self, kind: &str, labels: &str, count: usize, status: &str) -> Result<()> {
        let objects = api(&self.namespace.client, CAPLV, kind, Some(&self.namespace.name))?;
        let changes = watcher(objects, watcher::Config::default().labels(labels));
        let mut changes = pin!(changes.default_backoff().applied_objects());
        let mut done = HashSet::new();
        while done.len() < count {
            let change = tokio::time::timeout(STALL, changes.next()).await.ok().flatten();
            let stalled = || format!("only {} of {count} {kind}s are Ready={status}", done.len());
            if let Ok(object) = change.with_context(stalled)?
                && condition(&object.data, "Ready")["status"] == status
            {
                done.insert(object.name_any());
            }
        }
        Ok(())
    }

    /// Does `work`, and counts the writes that caplv makes for it.
    pub async fn writes_of<T>(&self, work: impl Future<Output = Result<T>>) -> Result<(T, Writes)> {
        audit::writes_of(&self.audit_log, work).await
    }

    /// Restarts the controller, and says how long it took to look at every simulated domain again.
    pub async fn restart(&self, simulator: &Simulator) -> Result<Duration> {
        self.namespace.controller.terminate().await?;
        simulator.forget_inspections();
        let start = Instant::now();
        self.start_controller().await?;
        eventually_within(BOOT_DEADLINE, "a look at every domain", async || {
            simulator.check()?;
            Ok((simulator.inspected_domains() == simulator.running_domains()).then_some(()))
        })
        .await?;
        Ok(start.elapsed())
    }

    async fn create(&self, manifest: Value) -> Result<DynamicObject> {
        let (api_version, kind) = (text(&manifest, "/apiVersion")?, text(&manifest, "/kind")?);
        let objects = api(&self.namespace.client, api_version, kind, Some(&self.namespace.name))?;
        Ok(objects.create(&Default::default(), &serde_json::from_value(manifest)?).await?)
    }
}

/// Does `work` for all items, with this many workers.
pub async fn each<T, U>(
    workers: usize,
    items: impl IntoIterator<Item = T>,
    work: impl AsyncFn(T) -> Result<U>,
) -> Result<()> {
    let outcomes = stream::iter(items).map(|item| work(item)).buffer_unordered(workers);
    outcomes.map_ok(drop).try_collect().await
}
