//! Stands in for an IPAM provider, behind Cluster API's real IPAM CRDs.
//!
//! It hands out the first free address, does nothing while the Cluster is paused, and frees an
//! address as soon as its claim is marked for deletion.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use kube::Client;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::task::JoinHandle;

use crate::namespace::manifest;
use crate::object::{CLUSTER_API, Object, api, text};

pub const IPAM: &str = "ipam.cluster.x-k8s.io/v1beta2";
const FINALIZER: &str = "ipam.cluster.x-k8s.io/ReleaseAddress";
const INTERVAL: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub struct Pool {
    pub addresses: Vec<IpAddr>,
    pub prefix: u8,
    pub gateway: Option<IpAddr>,
}

/// A reference to the pool of this name. No object stands behind it.
pub fn pool_ref(name: &str) -> Value {
    json!({"apiGroup": "ipam.cluster.x-k8s.io", "kind": "LabIPPool", "name": name})
}

/// Serves one namespace until it is dropped.
pub struct Ipam {
    provider: Arc<Provider>,
    task: JoinHandle<()>,
}

struct Provider {
    client: Client,
    namespace: String,
    pools: Mutex<BTreeMap<String, Pool>>,
}

impl Ipam {
    pub fn start(client: &Client, namespace: &str) -> Self {
        let (client, namespace) = (client.clone(), namespace.to_owned());
        let provider = Arc::new(Provider { client, namespace, pools: Mutex::default() });
        let serving = provider.clone();
        let task = tokio::spawn(async move {
            let mut failing = false;
            loop {
                let served = serving.serve().await;
                if let (Err(error), false) = (&served, failing) {
                    eprintln!("IPAM will try again: {error:#}");
                }
                failing = served.is_err();
                tokio::time::sleep(INTERVAL).await;
            }
        });
        Self { provider, task }
    }

    /// Creates a pool, or replaces it.
    pub fn set_pool(&self, name: &str, pool: Pool) {
        self.provider.pools.lock().insert(name.to_owned(), pool);
    }

    pub async fn claims(&self) -> Result<Vec<Value>> {
        self.provider.list(IPAM, "IPAddressClaim").await
    }

    /// The addresses that are handed out, in order.
    pub async fn taken(&self) -> Result<Vec<IpAddr>> {
        self.provider.taken().await
    }
}

impl Drop for Ipam {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Provider {
    async fn list(&self, api_version: &str, kind: &str) -> Result<Vec<Value>> {
        let objects = api(&self.client, api_version, kind, Some(&self.namespace))?;
        Ok(objects.list(&Default::default()).await?.iter().map(|object| json!(object)).collect())
    }

    fn object(&self, kind: &str, name: &str) -> Result<Object> {
        Object::new(&self.client, IPAM, kind, Some(&self.namespace), name)
    }

    async fn taken(&self) -> Result<Vec<IpAddr>> {
        let mut taken = Vec::new();
        for address in self.list(IPAM, "IPAddress").await? {
            taken.push(text(&address, "/spec/address")?.parse()?);
        }
        taken.sort();
        Ok(taken)
    }

    async fn serve(&self) -> Result<()> {
        let is_deleting = |claim: &Value| !claim["metadata"]["deletionTimestamp"].is_null();
        let mut claims = self.list(IPAM, "IPAddressClaim").await?;
        claims.retain(|claim| is_deleting(claim) || claim["status"]["addressRef"].is_null());
        for claim in claims {
            let paused = self.list(CLUSTER_API, "Cluster").await?.iter().any(|cluster| {
                cluster["metadata"]["name"] == claim["spec"]["clusterName"]
                    && cluster["spec"]["paused"] == true
            });
            let name = text(&claim, "/metadata/name")?;
            // Named unlike its claim, as the contract allows.
            let address = self.object("IPAddress", &format!("for-{name}"))?;
            let handle = self.object("IPAddressClaim", name)?;
            if paused {
                continue;
            } else if is_deleting(&claim) {
                address.delete().await?;
                handle.patch(json!({"metadata": {"finalizers": null}})).await?;
            } else if address.exists().await? || self.allocate(&claim, &handle, &address).await? {
                let answer = json!({"addressRef": {"name": address.name}, "conditions": null});
                handle.patch_status(answer).await?;
            }
        }
        Ok(())
    }

    async fn allocate(&self, claim: &Value, handle: &Object, address: &Object) -> Result<bool> {
        let pool = self.pools.lock().get(text(claim, "/spec/poolRef/name")?).cloned();
        let Some(Pool { addresses, prefix, gateway }) = pool else { return Ok(false) };
        let taken = self.taken().await?;
        let Some(free) = addresses.iter().find(|address| !taken.contains(address)) else {
            let exhausted = json!({
                "type": "Ready", "status": "False", "reason": "PoolExhausted",
                "message": "no address is free",
                "lastTransitionTime": claim["metadata"]["creationTimestamp"],
            });
            handle.patch_status(json!({"conditions": [exhausted]})).await?;
            return Ok(false);
        };
        handle.patch(json!({"metadata": {"finalizers": [FINALIZER]}})).await?;
        let mut spec = json!({
            "claimRef": {"name": handle.name}, "poolRef": claim["spec"]["poolRef"],
            "address": free, "prefix": prefix,
        });
        if let Some(gateway) = gateway {
            spec["gateway"] = json!(gateway);
        }
        let mut answer = manifest(IPAM, "IPAddress", &address.name, spec);
        answer["metadata"]["namespace"] = json!(self.namespace);
        answer["metadata"]["ownerReferences"] = json!([handle.as_owner().await?]);
        Object::apply(&self.client, &answer).await.and(Ok(true))
    }
}
