//! etcd, kube-apiserver and kube-controller-manager as plain processes that a kubelet can join.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use kube::config::Kubeconfig;
use kube::{Client, Config};
use tokio::process::Command;

use crate::paths::{require_lab, source, state};
use crate::process::{Daemon, run, run_with_input};

/// The lab's own address on the bridge that it shares with hosts and guests.
pub const ADDRESS: &str = "192.0.2.1";
pub const PORT: u16 = 6443;

pub fn admin_kubeconfig() -> PathBuf {
    state("kubernetes/super-admin.conf")
}

/// A client with the administrator's rights.
pub async fn client() -> Result<Client> {
    client_of(&admin_kubeconfig()).await
}

pub async fn client_of(kubeconfig: &Path) -> Result<Client> {
    require_lab()?;
    let kubeconfig = Kubeconfig::read_from(kubeconfig)?;
    Ok(Config::from_custom_kubeconfig(kubeconfig, &Default::default()).await?.try_into()?)
}

/// Starts etcd and the API server, and waits until they serve.
pub async fn start() -> Result<[Daemon; 2]> {
    require_lab()?;
    let etcd = Daemon::start(
        "etcd",
        &mut server("etcd", "--data-dir=etcd --heartbeat-interval=10 --election-timeout=50"),
    )?;

    let directory = state("kubernetes").display().to_string();
    let config = format!("{}certificatesDir: {directory}\n", kubeadm_config().await?);
    for phase in ["certs ca", "certs apiserver", "kubeconfig super-admin --kubeconfig-dir=."] {
        kubeadm(&format!("init phase {phase}"), &config).await?;
    }
    // kubeadm's phase for this key takes no configuration, and so asks the internet for a version.
    let token_key = rcgen::KeyPair::generate()?;
    fs::write(state("kubernetes/sa.key"), token_key.serialize_pem())?;
    fs::write(state("kubernetes/sa.pub"), token_key.public_key_pem())?;

    Ok([etcd, start_api_server("kube-apiserver", PORT, "", &client().await?).await?])
}

/// Starts an API server with a store of its own, and waits until it serves `client`.
pub async fn start_api_server(
    name: &str,
    port: u16,
    more_flags: &str,
    client: &Client,
) -> Result<Daemon> {
    let flags = format!(
        "--etcd-servers=http://127.0.0.1:2379 --etcd-prefix=/{name} --advertise-address={ADDRESS} --secure-port={port}
         --tls-cert-file=apiserver.crt --tls-private-key-file=apiserver.key --client-ca-file=ca.crt
         --service-account-issuer=https://kubernetes.default.svc --service-account-key-file=sa.pub
         --service-account-signing-key-file=sa.key --service-cluster-ip-range=10.96.0.0/12
         --authorization-mode=Node,RBAC --enable-admission-plugins=NodeRestriction,OwnerReferencesPermissionEnforcement
         --enable-bootstrap-token-auth {more_flags}"
    );
    let mut api_server = Daemon::start(name, &mut server("kube-apiserver", &flags))?;
    let readyz = kube::core::Request::new("").get("readyz", &Default::default())?;
    api_server.ready_when(async || client.request_text(readyz.clone()).await.is_ok()).await?;
    Ok(api_server)
}

/// Start this after the CRDs are in, or its garbage collector takes half a minute to find them.
pub fn start_controller_manager() -> Result<Daemon> {
    let flags = "--kubeconfig=super-admin.conf --leader-elect=false --secure-port=0
         --cluster-signing-cert-file=ca.crt --cluster-signing-key-file=ca.key
         --controllers=bootstrapsigner,clusterrole-aggregation,csrapproving,csrsigning,garbagecollector,namespace,nodelifecycle";
    Daemon::start("kube-controller-manager", &mut server("kube-controller-manager", flags))
}

/// The same for another API server, which needs only the garbage collector.
pub fn start_garbage_collector(name: &str, kubeconfig: &Path) -> Result<Daemon> {
    let flags = "--leader-elect=false --secure-port=0 --controllers=garbagecollector --kubeconfig";
    Daemon::start(name, server("kube-controller-manager", flags).arg(kubeconfig))
}

/// A cloud-config that joins a guest to this control plane with kubeadm.
pub async fn join_config() -> Result<String> {
    // These phases publish the configuration, so it keeps the guest's certificate directory.
    let config = kubeadm_config().await?;
    for phase in ["upload-config all", "bootstrap-token"] {
        kubeadm(&format!("init phase {phase} --kubeconfig=super-admin.conf"), &config).await?;
    }
    let join =
        kubeadm("token create --print-join-command --kubeconfig=super-admin.conf", &config).await?;
    Ok(format!("#cloud-config\nruncmd:\n  - {join}\n"))
}

async fn kubeadm_config() -> Result<String> {
    // With no version named, kubeadm would ask the internet for one.
    let version = run(&mut server("kubeadm", "version --output=short")).await?;
    Ok(format!(
        "{}kubernetesVersion: {version}\n",
        fs::read_to_string(source("manifests/kubeadm.yaml"))?
    ))
}

async fn kubeadm(arguments: &str, config: &str) -> Result<String> {
    run_with_input(server("kubeadm", arguments).arg("--config=/dev/stdin"), config.as_bytes()).await
}

/// A Kubernetes program, run in the directory of the certificates.
fn server(program: &str, arguments: &str) -> Command {
    let mut command = Command::new(program);
    command.args(arguments.split_whitespace()).current_dir(state("kubernetes"));
    command
}
