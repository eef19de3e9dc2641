//! A test's own Kubernetes namespace, with a Cluster, a controller and hosts that no other test shares.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};

use anyhow::Result;
use kube::Client;
use kube::api::ListParams;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::control_plane::{ADDRESS, PORT, admin_kubeconfig, client_of};
use crate::controller::Controller;
use crate::host::{Host, Mode};
use crate::install::BYPASS_LABEL;
use crate::kubectl::{Reply, kubectl};
use crate::object::{CAPLV, CLUSTER_API, Object, api, merged};
use crate::process::{Daemon, log_of, tail};
use crate::{cluster_api, wait};

/// The name of a namespace's Cluster, LibvirtCluster and first host.
pub const LAB: &str = "lab";

/// Dropping it prints a report, which the test runner shows only for a test that failed.
pub struct Namespace {
    pub name: String,
    pub client: Client,
    pub controller: Controller,
    /// Cluster API's real manager. Without it, the lab plays its part.
    pub(crate) manager: Option<Daemon>,
    hosts: Mutex<Vec<Host>>,
    reports: bool,
    kubeconfig: PathBuf,
    /// Starts the names of its servers' logs.
    log_prefix: String,
}

impl Namespace {
    /// A new namespace with a running controller and a provisioned Cluster, played by the lab.
    pub async fn new() -> Result<Self> {
        let namespace = Self::empty().await?;
        tokio::try_join!(namespace.controller.start(), namespace.add_cluster(LAB, json!({})))?;
        Ok(namespace)
    }

    /// A new namespace with nothing in it, and its controller stopped.
    pub async fn empty() -> Result<Self> {
        static NEXT: AtomicU32 = AtomicU32::new(1);
        let name = format!("t{}-{}", std::process::id(), NEXT.fetch_add(1, Ordering::Relaxed));
        Self::named(&name, &["--namespace", &name]).await
    }

    /// Like [`Self::empty`], with a chosen name and chosen flags for the controller.
    pub async fn named(name: &str, controller_flags: &[&str]) -> Result<Self> {
        Self::on(&admin_kubeconfig(), name, name, controller_flags).await
    }

    /// The same on the API server that `kubeconfig` leads to.
    pub async fn on(
        kubeconfig: &Path,
        log_prefix: &str,
        name: &str,
        controller_flags: &[&str],
    ) -> Result<Self> {
        let client = client_of(kubeconfig).await?;
        Object::apply(
            &client,
            &json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}),
        )
        .await?;
        let controller = Controller::new(&format!("{log_prefix}-controller"), controller_flags);
        Ok(Self {
            name: name.to_owned(),
            client,
            controller,
            manager: None,
            hosts: Mutex::default(),
            reports: true,
            kubeconfig: kubeconfig.to_owned(),
            log_prefix: log_prefix.to_owned(),
        })
    }

    /// Starts the controller and Cluster API's real manager in an empty namespace, and has them provision a Cluster.
    pub async fn with_cluster_api(mut self) -> Result<Self> {
        let (manager, ()) = tokio::try_join!(
            cluster_api::start_manager(&self.client, &self.name),
            self.controller.start()
        )?;
        self.manager = Some(manager);
        self.add_kubeconfig(LAB).await?;
        self.add_cluster(LAB, json!({})).await?;
        Ok(self)
    }

    /// Adds a provisioned Cluster. Returns its LibvirtCluster, with `patch` over its spec.
    pub async fn add_cluster(&self, name: &str, patch: Value) -> Result<Object> {
        let reference = |group, kind| json!({"apiGroup": format!("{group}.cluster.x-k8s.io"), "kind": kind, "name": name});
        let mut control_plane =
            manifest("controlplane.cluster.x-k8s.io/v1alpha1", "LabControlPlane", name, json!({}));
        control_plane["status"] = json!({"initialization": {"controlPlaneInitialized": true}, "externalManagedControlPlane": true});
        self.apply(control_plane).await?;

        let spec = merged(json!({"controlPlaneEndpoint": {"host": ADDRESS, "port": PORT}}), &patch);
        let infrastructure =
            self.apply(in_cluster(manifest(CAPLV, "LibvirtCluster", name, spec), name)).await?;
        let spec = json!({
            "infrastructureRef": reference("infrastructure", "LibvirtCluster"),
            "controlPlaneRef": reference("controlplane", "LabControlPlane"),
        });
        let cluster = self.apply(manifest(CLUSTER_API, "Cluster", name, spec)).await?;

        if self.manager.is_some() {
            cluster
                .wait("provisioned", |cluster| cluster["status"]["phase"] == "Provisioned")
                .await?;
        } else {
            let owner = merged(cluster.as_owner().await?, &json!({"controller": null}));
            infrastructure.patch(json!({"metadata": {"ownerReferences": [owner]}})).await?;
            let initialization =
                json!({"infrastructureProvisioned": true, "controlPlaneInitialized": true});
            cluster.patch_status(json!({"initialization": initialization})).await?;
        }
        Ok(infrastructure)
    }

    /// Makes the lab's API server the workload cluster of the Cluster `cluster`.
    pub async fn add_kubeconfig(&self, cluster: &str) -> Result<Object> {
        let data = json!({"value": fs::read_to_string(admin_kubeconfig())?});
        self.apply(in_cluster(
            secret(&format!("{cluster}-kubeconfig"), "cluster.x-k8s.io/secret", data),
            cluster,
        ))
        .await
    }

    /// Boots a host, registers it as the LibvirtHost `lab`, and waits until it is ready.
    pub async fn host(&self) -> Result<Host> {
        let host = Host::boot().await?;
        self.register(LAB, &host, json!({})).await?.ready().await?;
        Ok(host)
    }

    /// Applies a Secret `<name>-ssh` and a LibvirtHost, with `patch` over its spec, and does not wait.
    pub async fn register(&self, name: &str, host: &Host, patch: Value) -> Result<Object> {
        self.hosts.lock().push(host.clone());
        let key = json!({"ssh-privatekey": fs::read_to_string(host.client_key())?});
        self.apply(secret(&format!("{name}-ssh"), "kubernetes.io/ssh-auth", key)).await?;
        self.apply(host_manifest(name, host, patch).await?).await
    }

    /// Applies a manifest in this namespace, through the API.
    pub async fn apply(&self, mut manifest: Value) -> Result<Object> {
        manifest["metadata"]["namespace"] = json!(self.name);
        Object::apply(&self.client, &manifest).await
    }

    /// A handle on an object of caplv, of Cluster API's core group, or of Kubernetes' core group.
    pub fn object(&self, kind: &str, name: &str) -> Result<Object> {
        let api_version = match kind {
            _ if kind.starts_with("Libvirt") => CAPLV,
            _ if kind.starts_with("Machine") || kind.starts_with("Cluster") => CLUSTER_API,
            _ => "v1",
        };
        let namespace = (!["Namespace", "Node"].contains(&kind)).then_some(self.name.as_str());
        Object::new(&self.client, api_version, kind, namespace, name)
    }

    /// Runs kubectl in this namespace. The arguments are split at white space.
    pub async fn kubectl(&self, arguments: &str) -> Result<Reply> {
        self.kubectl_with(arguments, "").await
    }

    pub async fn kubectl_with(&self, arguments: &str, input: &str) -> Result<Reply> {
        let kubeconfig = self.kubeconfig.to_string_lossy();
        let arguments: Vec<_> = ["--kubeconfig", &kubeconfig, "--namespace", &self.name]
            .into_iter()
            .chain(arguments.split_whitespace())
            .collect();
        kubectl(&arguments, input).await
    }

    pub async fn kubectl_apply(&self, manifest: &Value) -> Result<Reply> {
        self.kubectl_with("apply -f -", &manifest.to_string()).await
    }

    /// From now on, objects here are stored as if caplv's webhooks had been removed.
    pub async fn bypass_admission(&self) -> Result<()> {
        self.object("Namespace", &self.name)?
            .patch(json!({"metadata": {"labels": {BYPASS_LABEL: ""}}}))
            .await?;
        // The API server reads the label from a cache.
        let refusable = manifest(
            CAPLV,
            "LibvirtHost",
            "probe",
            json!({"uri": "-", "secretRef": {"name": "none"}}),
        );
        wait::eventually("the webhooks to be bypassed", async || {
            let reply =
                self.kubectl_with("create --dry-run=server -f -", &refusable.to_string()).await?;
            Ok(reply.succeeded.then_some(()))
        })
        .await
    }

    /// Drops it without a report.
    pub fn close(mut self) {
        self.reports = false;
    }

    /// Prints the report, and deletes the machines, so that admission lets others have their claims.
    async fn finish(&self) -> Result<()> {
        // The test's runtime, which drives the usual client, is blocked meanwhile.
        let client = client_of(&self.kubeconfig).await?;
        let objects = |api_version, kind| api(&client, api_version, kind, Some(&self.name));
        if self.reports {
            let first_few = ListParams::default().limit(30);
            let kinds =
                ["LibvirtHost", "LibvirtCluster", "LibvirtMachine"].map(|kind| (CAPLV, kind));
            for (api_version, kind) in kinds.into_iter().chain([(CLUSTER_API, "Machine")]) {
                for mut object in objects(api_version, kind)?.list(&first_few).await? {
                    object.metadata.managed_fields = None;
                    eprintln!("---- {kind}\n{}", serde_saphyr::to_string(&object)?);
                }
            }
            let servers =
                ["controller"].into_iter().chain(self.manager.as_ref().map(|_| "cluster-api"));
            for server in servers {
                eprintln!(
                    "---- {server}\n{}",
                    tail(&log_of(&format!("{}-{server}", self.log_prefix)))
                );
            }
            let hosts = self.hosts.lock().clone();
            for host in hosts {
                eprintln!(
                    "---- host {}\n{}",
                    host.address(),
                    host.report().await.unwrap_or_else(|error| error.to_string())
                );
            }
        }
        // Any other API server ends with its test.
        if self.kubeconfig == admin_kubeconfig() {
            objects(CAPLV, "LibvirtMachine")?
                .delete_collection(&Default::default(), &Default::default())
                .await?;
        }
        Ok(())
    }
}

impl Drop for Namespace {
    fn drop(&mut self) {
        self.controller.kill();
        let finish = || {
            tokio::runtime::Builder::new_current_thread()
                .enable_all()
                .build()?
                .block_on(self.finish())
        };
        if let Ok(Err(error)) = std::thread::scope(|scope| scope.spawn(finish).join()) {
            eprintln!("could not close namespace {}: {error:#}", self.name);
        }
    }
}

pub fn manifest(api_version: &str, kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec})
}

pub fn secret(name: &str, r#type: &str, data: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "type": r#type, "stringData": data})
}

/// Labels a manifest as part of a Cluster.
pub fn in_cluster(mut manifest: Value, cluster: &str) -> Value {
    manifest["metadata"]["labels"]["cluster.x-k8s.io/cluster-name"] = json!(cluster);
    manifest
}

/// A correct LibvirtHost for the system daemon of `host`, with `patch` over its spec.
pub async fn host_manifest(name: &str, host: &Host, patch: Value) -> Result<Value> {
    let spec = json!({
        "uri": host.uri(Mode::System),
        "secretRef": {"name": format!("{name}-ssh")},
        "hostKeyFingerprint": host.fingerprint("ed25519").await?,
        "virtualization": "emulated",
        "reservedResources": {"vcpus": 0, "memoryMB": 0},
        "overcommit": {"cpuPercent": 0},
    });
    Ok(manifest(CAPLV, "LibvirtHost", name, merged(spec, &patch)))
}
