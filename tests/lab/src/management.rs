//! Management clusters of a test's own.
//!
//! `clusterctl move` needs two. MachineDeployments need one, because Cluster API 1.14.2 cannot
//! reconcile them when it is limited to a namespace.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use kube::Client;
use parking_lot::Mutex;
use serde_json::Value;

use crate::authority;
use crate::cluster_api::{self, Manager};
use crate::control_plane::{self, PORT, admin_kubeconfig};
use crate::install::{self, account_kubeconfig, apply_all, route_to, webhooks_of};
use crate::namespace::Namespace;
use crate::paths::state;
use crate::process::{Daemon, free_port};

/// An empty API server, which shares only etcd's process and the keys with the lab's.
pub struct ApiServer {
    pub client: Client,
    /// The administrator's.
    pub kubeconfig: PathBuf,
    pub port: u16,
    name: String,
    more_flags: String,
    process: Mutex<Option<Daemon>>,
}

impl ApiServer {
    pub async fn start(name: &str, more_flags: &str) -> Result<Self> {
        let (port, kubeconfig) = (free_port(), state(&format!("tmp/{name}.conf")));
        let first = fs::read_to_string(admin_kubeconfig())?;
        fs::write(&kubeconfig, first.replace(&format!(":{PORT}"), &format!(":{port}")))?;
        let client = control_plane::client_of(&kubeconfig).await?;
        let (name, more_flags) = (format!("{name}-apiserver"), more_flags.into());
        let server = Self { client, kubeconfig, port, name, more_flags, process: Mutex::default() };
        server.restart().await.and(Ok(server))
    }

    /// Kills it, starts it again on the same store, and waits until it serves.
    pub async fn restart(&self) -> Result<()> {
        let Self { name, port, more_flags, client, process, .. } = self;
        process.lock().take();
        let started = control_plane::start_api_server(name, *port, more_flags, client).await?;
        *process.lock() = Some(started);
        Ok(())
    }

    /// Installs caplv and Cluster API's CRDs. Returns the webhook, and the controller's kubeconfig.
    pub async fn install_caplv(
        &self,
        name: &str,
        more_crds: Vec<Value>,
    ) -> Result<(Daemon, String)> {
        let Self { client, port, .. } = self;
        let (webhook_port, health) = (free_port(), free_port());
        let mut objects = install::shipped().await?;
        objects.retain(|object| object["apiVersion"] != "cert-manager.io/v1");
        for webhook in objects.iter_mut().flat_map(webhooks_of) {
            route_to(webhook, webhook_port)?;
        }
        objects.extend(cluster_api::crds()?.into_iter().chain(more_crds));
        apply_all(client, objects).await?;

        let directory = state("tmp").join(name);
        authority::issue(vec!["127.0.0.1".to_owned()], &directory)?;
        let account = async |account: &str| {
            let file = directory.join(account);
            fs::write(&file, account_kubeconfig(client, account, *port).await?)?;
            anyhow::Ok(file.display().to_string())
        };
        let mut command = install::caplv("webhook", health);
        command.env("KUBECONFIG", account("caplv-webhook").await?);
        command.arg(format!("--webhook-port={webhook_port}"));
        command.arg("--webhook-cert-path").arg(&directory);
        // The lab's own webhook has the default names.
        for (flag, usual, own) in [("name", "tls.crt", "chain.pem"), ("key", "tls.key", "key.pem")]
        {
            fs::rename(directory.join(usual), directory.join(own))?;
            command.arg(format!("--webhook-cert-{flag}={own}"));
        }
        let mut webhook = Daemon::start(&format!("{name}-webhook"), &mut command)?;
        webhook.ready_on(health).await?;
        Ok((webhook, account("caplv-controller").await?))
    }
}

/// An API server with caplv and Cluster API's core and kubeadm bootstrap managers.
pub struct Management {
    /// It is empty, and its controller runs.
    pub namespace: Namespace,
    name: String,
    servers: Vec<Daemon>,
    pub api_server: ApiServer,
}

impl Management {
    /// The names of its logs start with `name`.
    pub async fn start(name: &str, namespace: &str) -> Result<Self> {
        let api_server = ApiServer::start(name, "").await?;
        let ApiServer { client, kubeconfig, .. } = &api_server;
        let (webhook, controller_account) =
            api_server.install_caplv(name, cluster_api::bootstrap_crds()?).await?;
        let collector =
            control_plane::start_garbage_collector(&format!("{name}-collector"), kubeconfig)?;

        let mut namespace = Namespace::on(kubeconfig, name, namespace, &[]).await?;
        let trusted = authority::certificate().display().to_string();
        let environment =
            [("KUBECONFIG", controller_account.as_str()), ("SSL_CERT_FILE", &trusted)];
        let (core, bootstrap, ()) = tokio::try_join!(
            Manager::Core.start(name, client, kubeconfig, None),
            Manager::KubeadmBootstrap.start(name, client, kubeconfig, None),
            namespace.controller.start_with(&[], &environment),
        )?;
        namespace.manager = Some(core);
        let servers = vec![bootstrap, collector, webhook];
        Ok(Self { namespace, name: name.into(), servers, api_server })
    }

    /// Adds the kubeadm control plane provider.
    pub async fn with_control_planes(mut self) -> Result<Self> {
        let ApiServer { client, kubeconfig, .. } = &self.api_server;
        apply_all(client, cluster_api::control_plane_crds()?).await?;
        let manager = Manager::KubeadmControlPlane.start(&self.name, client, kubeconfig, None);
        self.servers.push(manager.await?);
        Ok(self)
    }
}
