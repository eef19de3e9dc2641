//! How soon a new Node has its labels, and a new certificate request its approval.

use anyhow::Result;
use caplv_lab::kubelet::{CERTIFICATES, Kubelet};
use caplv_lab::object::text;
use caplv_lab::prelude::*;

use crate::bench::Figures;
use crate::bench::provision::time;

const ROUNDS: usize = 15;

pub async fn run(figures: &mut Figures) -> Result<()> {
    let namespace = Namespace::new().await?;
    let (_host, _) = tokio::try_join!(namespace.host(), namespace.add_kubeconfig("lab"))?;
    for round in 0..ROUNDS {
        let machine = namespace
            .machine(&format!("m{round}"), json!({"nodeLabels": {"tier": "gold"}}))
            .await?;
        machine.reason("NodeLabelled", "WaitingForNode").await?;
        let kubelet = Kubelet::of(&machine).await?;

        let node = namespace.object("Node", &kubelet.name)?;
        let is_labelled = |node: &Value| node["metadata"]["labels"]["tier"] == "gold";
        let labelled = time(&node, kubelet.register(&namespace, json!({})), is_labelled).await?;
        figures.add_time("node_label_ms", labelled, None);

        let (client, manifest) =
            (kubelet.client().await?, kubelet.serving_request("serving", &[])?);
        let name = text(&manifest, "/metadata/name")?;
        let request =
            Object::new(&namespace.client, CERTIFICATES, "CertificateSigningRequest", None, name)?;
        let is_approved = |request: &Value| condition(request, "Approved")["status"] == "True";
        let approved = time(&request, Object::create(&client, &manifest), is_approved).await?;
        figures.add_time("csr_approve_ms", approved, None);
        machine.remove().await?;
    }
    namespace.close();
    Ok(())
}
