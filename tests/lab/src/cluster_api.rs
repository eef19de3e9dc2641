//! Cluster API's real CRDs and core manager.

use std::fs;

use anyhow::Result;
use kube::Client;
use serde_json::{Value, json};
use tokio::process::Command;

use crate::authority;
use crate::install::{apply_all, webhooks_of};
use crate::kubectl::documents;
use crate::object::text;
use crate::paths::{cached, source, state};
use crate::process::{Daemon, free_port};

/// The core CRDs, and the one that stands in for a control plane provider.
pub fn crds() -> Result<Vec<Value>> {
    let mut crds = Vec::new();
    for file in [cached("cluster-api/crds.yaml"), source("manifests/control-plane-crd.yaml")] {
        crds.extend(documents(&fs::read_to_string(file)?)?);
    }
    // Older versions would need a conversion webhook that is always up.
    for versions in crds.iter_mut().filter_map(|crd| crd["spec"]["versions"].as_array_mut()) {
        versions.retain(|version| version["storage"] == true);
    }
    Ok(crds)
}

/// Runs the core manager and its webhooks for one namespace, so that tests in others can play its part.
pub async fn start_manager(client: &Client, namespace: &str) -> Result<Daemon> {
    let name = format!("{namespace}-cluster-api");
    let certificates = state("tmp").join(&name);
    let ca_bundle = authority::bundle()?;
    authority::issue(vec!["127.0.0.1".to_owned()], &certificates)?;
    let (port, health) = (free_port(), free_port());
    let flags = format!(
        "--namespace={namespace} --webhook-port={port} --health-addr=127.0.0.1:{health} --diagnostics-address=0
         --skip-crd-migration-phases=StorageVersionMigration,CleanupManagedFields --feature-gates=ClusterTopology=true"
    );
    let mut command = Command::new(cached("cluster-api/bin/cluster-api"));
    command.args(flags.split_whitespace()).arg("--webhook-cert-dir").arg(certificates);
    let mut manager = Daemon::start(&name, &mut command)?;
    manager.ready_on(health).await?;

    let mut configurations = documents(&fs::read_to_string(cached("cluster-api/webhooks.yaml"))?)?;
    for configuration in &mut configurations {
        configuration["metadata"]["name"] = json!(name);
        for webhook in webhooks_of(configuration) {
            let url =
                format!("https://127.0.0.1:{port}{}", text(webhook, "/clientConfig/service/path")?);
            webhook["clientConfig"] = json!({"url": url, "caBundle": ca_bundle});
            webhook["namespaceSelector"] =
                json!({"matchLabels": {"kubernetes.io/metadata.name": namespace}});
        }
    }
    apply_all(client, configurations).await?;
    Ok(manager)
}
