//! A second management cluster, for `clusterctl move`.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use kube::config::Kubeconfig;
use kube::{Client, Config};

use crate::authority;
use crate::cluster_api::{self, Manager};
use crate::control_plane::{self, PORT, admin_kubeconfig};
use crate::controller::Controller;
use crate::install::{self, account_kubeconfig, apply_all, route_to, webhooks_of};
use crate::paths::state;
use crate::process::{Daemon, free_port};

/// An API server with Cluster API and caplv, which shares only etcd's process and the keys with the first.
pub struct MoveTarget {
    pub client: Client,
    /// The administrator's.
    pub kubeconfig: PathBuf,
    pub controller: Controller,
    _servers: Vec<Daemon>,
}

impl MoveTarget {
    /// Its Cluster API managers serve `namespace`, which it does not create.
    pub async fn start(namespace: &str) -> Result<Self> {
        let (name, port) = (format!("{namespace}-target"), free_port());
        let directory = state("tmp").join(&name);
        authority::issue(vec!["127.0.0.1".to_owned()], &directory)?;
        let kubeconfig = directory.join("admin.conf");
        let first = fs::read_to_string(admin_kubeconfig())?;
        fs::write(&kubeconfig, first.replace(&format!(":{PORT}"), &format!(":{port}")))?;
        let config = Kubeconfig::read_from(&kubeconfig)?;
        let client =
            Client::try_from(Config::from_custom_kubeconfig(config, &Default::default()).await?)?;
        let api_server =
            control_plane::start_api_server(&format!("{name}-apiserver"), port, &client).await?;

        let (webhook_port, health) = (free_port(), free_port());
        let mut objects = install::shipped().await?;
        objects.retain(|object| object["apiVersion"] != "cert-manager.io/v1");
        for webhook in objects.iter_mut().flat_map(webhooks_of) {
            route_to(webhook, webhook_port)?;
        }
        objects.extend(cluster_api::crds()?.into_iter().chain(cluster_api::bootstrap_crds()?));
        apply_all(&client, objects).await?;
        let account = async |account: &str| {
            let file = directory.join(account);
            fs::write(&file, account_kubeconfig(&client, account, port).await?)?;
            anyhow::Ok(file.display().to_string())
        };

        let mut command = install::caplv("webhook", health);
        command.env("KUBECONFIG", account("caplv-webhook").await?);
        command.arg(format!("--webhook-port={webhook_port}"));
        command.arg("--webhook-cert-path").arg(&directory);
        let mut webhook = Daemon::start(&format!("{name}-webhook"), &mut command)?;
        let collector =
            control_plane::start_garbage_collector(&format!("{name}-collector"), &kubeconfig)?;
        let controller = Controller::new(&format!("{name}-controller"), &[]);
        let controller_account = account("caplv-controller").await?;
        let environment = [("KUBECONFIG", controller_account.as_str())];
        let (core, bootstrap, (), ()) = tokio::try_join!(
            Manager::Core.start(&name, &client, &kubeconfig, namespace),
            Manager::KubeadmBootstrap.start(&name, &client, &kubeconfig, namespace),
            controller.start_with(&[], &environment),
            webhook.ready_on(health),
        )?;
        let _servers = vec![core, bootstrap, collector, webhook, api_server];
        Ok(Self { client, kubeconfig, controller, _servers })
    }
}
