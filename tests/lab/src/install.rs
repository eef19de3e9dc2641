//! Installs the shipped manifests and runs the webhook, in place of cert-manager and a kubelet.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use futures::future::try_join_all;
use kube::Client;
use serde_json::{Value, json};
use tokio::process::Command;

use crate::authority;
use crate::control_plane::{ADDRESS, PORT};
use crate::kubectl::{documents, kubectl};
use crate::object::{Object, text};
use crate::paths::{checkout, state};
use crate::process::{Daemon, free_port};

/// Namespaces with this label are not sent to caplv's webhooks.
pub const BYPASS_LABEL: &str = "lab.caplv.test/bypass-admission";

/// The Service's port, since the lab routes Service addresses straight to its own processes.
pub const WEBHOOK_PORT: u16 = 443;

const NAMESPACE: &str = "caplv-system";

/// Holds the webhook's `tls.crt`, `tls.key` and `ca.crt`, as its mounted Secret would.
pub fn webhook_certificates() -> PathBuf {
    state("webhook")
}

/// The kubeconfig of a shipped ServiceAccount: `caplv-webhook` or `caplv-controller`.
pub fn kubeconfig_of(account: &str) -> PathBuf {
    state(&format!("kubernetes/{account}.conf"))
}

/// The objects that `deploy/` installs.
pub async fn shipped() -> Result<Vec<Value>> {
    documents(&kubectl(&["kustomize", &checkout("deploy").to_string_lossy()], "").await?.ok()?)
}

/// Applies the shipped objects, and returns the running webhook.
pub async fn install(client: &Client, mut objects: Vec<Value>) -> Result<Daemon> {
    let names = objects.iter().find_map(|object| object.pointer("/spec/dnsNames"));
    authority::create()?;
    authority::issue(
        serde_json::from_value(names.context("no Certificate is shipped")?.clone())?,
        &webhook_certificates(),
    )?;
    let ca_bundle = authority::bundle()?;
    objects.retain(|object| object["apiVersion"] != "cert-manager.io/v1");
    for webhook in objects.iter_mut().flat_map(webhooks_of) {
        webhook["clientConfig"]["caBundle"] = json!(ca_bundle);
        let selectors = &mut webhook["namespaceSelector"]["matchExpressions"];
        let shipped = selectors.as_array().cloned().unwrap_or_default();
        *selectors = shipped
            .into_iter()
            .chain([json!({"key": BYPASS_LABEL, "operator": "DoesNotExist"})])
            .collect();
    }
    apply_all(client, objects).await?;
    tokio::try_join!(
        write_kubeconfig(client, "caplv-webhook"),
        write_kubeconfig(client, "caplv-controller")
    )?;

    let health = free_port();
    let mut command = caplv("webhook", health);
    command
        .arg(format!("--webhook-port={WEBHOOK_PORT}"))
        .arg("--webhook-cert-path")
        .arg(webhook_certificates());
    let mut webhook = Daemon::start("webhook", &mut command)?;
    fs::write(state("webhook.pid"), webhook.pid().to_string())?;
    webhook.ready_on(health).await?;
    Ok(webhook)
}

/// `caplv webhook` or `caplv controller` under its ServiceAccount, with probes on a loopback port.
pub fn caplv(role: &str, health: u16) -> Command {
    let mut command = Command::new("caplv");
    command.arg(role).arg(format!("--health-probe-bind-address=127.0.0.1:{health}"));
    command.env("KUBECONFIG", kubeconfig_of(&format!("caplv-{role}"))).env("NO_COLOR", "1");
    command
}

/// Applies Namespaces and then the rest, and waits until the CRDs among them are served.
pub async fn apply_all(client: &Client, objects: Vec<Value>) -> Result<()> {
    let (namespaces, rest): (Vec<_>, Vec<_>) =
        objects.into_iter().partition(|object| object["kind"] == "Namespace");
    for manifests in [namespaces, rest] {
        try_join_all(manifests.iter().map(async |manifest| {
            let object = Object::apply(client, manifest).await?;
            if manifest["kind"] == "CustomResourceDefinition" {
                object.condition("Established", true).await?;
            }
            anyhow::Ok(())
        }))
        .await?;
    }
    Ok(())
}

/// The webhooks of a webhook configuration; none for any other object.
pub fn webhooks_of(object: &mut Value) -> impl Iterator<Item = &mut Value> {
    object.get_mut("webhooks").and_then(Value::as_array_mut).into_iter().flatten()
}

/// Sends a webhook's requests to a loopback port, in place of its Service.
pub fn route_to(webhook: &mut Value, port: u16) -> Result<()> {
    let url = format!("https://127.0.0.1:{port}{}", text(webhook, "/clientConfig/service/path")?);
    webhook["clientConfig"] = json!({"url": url, "caBundle": authority::bundle()?});
    Ok(())
}

async fn write_kubeconfig(client: &Client, account: &str) -> Result<()> {
    Ok(fs::write(kubeconfig_of(account), account_kubeconfig(client, account, PORT).await?)?)
}

pub(crate) async fn account_token(client: &Client, account: &str) -> Result<String> {
    const MONTH: u32 = 30 * 24 * 3600;
    let accounts = crate::object::api(client, "v1", "ServiceAccount", Some(NAMESPACE))?;
    let request = json!({"spec": {"expirationSeconds": MONTH}});
    let reply: Value =
        accounts.create_subresource("token", account, &Default::default(), &request).await?;
    Ok(text(&reply, "/status/token")?.to_owned())
}

/// A kubeconfig for a shipped ServiceAccount of the API server on `port`, which `client` leads to.
pub async fn account_kubeconfig(client: &Client, account: &str, port: u16) -> Result<String> {
    let server = format!("https://{ADDRESS}:{port}");
    let kubeconfig = json!({
        "apiVersion": "v1", "kind": "Config", "current-context": "lab",
        "clusters": [{"name": "lab", "cluster": {"server": server, "certificate-authority": state("kubernetes/ca.crt")}}],
        "users": [{"name": account, "user": {"token": account_token(client, account).await?}}],
        "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": account, "namespace": NAMESPACE}}],
    });
    Ok(kubeconfig.to_string())
}
