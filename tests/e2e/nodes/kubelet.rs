//! The checks that need a real kubelet. They share the headline test's boot.

use caplv_lab::kubelet::{CERTIFICATES, Kubelet};
use caplv_lab::object::{api, text};
use caplv_lab::prelude::*;
use caplv_lab::wait::BOOT_DEADLINE;

/// Extends a cloud-config whose last line is `kubeadm join`.
pub fn asking_for_a_serving_certificate(join: &str) -> String {
    let patch = json!({"path": "/etc/patches/kubeletconfiguration+merge.yaml", "content": "serverTLSBootstrap: true"});
    format!("{} --patches /etc/patches\nwrite_files: [{patch}]\n", join.trim_end())
}

/// The machine has joined with `bootstrap`, and has the role `app` among its `nodeLabels`.
pub async fn check(
    namespace: &Namespace,
    host: &Host,
    machine: &Object,
    bootstrap: &str,
) -> Result<()> {
    let kubelet = Kubelet::of(machine).await?;
    let node = namespace.object("Node", &kubelet.name)?;
    machine.condition("NodeLabelled", true).await?;
    assert_eq!(node.get().await?["metadata"]["labels"]["node-role.kubernetes.io/app"], "");

    let requests = api(&namespace.client, CERTIFICATES, "CertificateSigningRequest", None)?;
    let is_issued = |request: &Value| {
        request["spec"]["username"] == kubelet.user()
            && request["spec"]["signerName"] == "kubernetes.io/kubelet-serving"
            && condition(request, "Approved")["reason"] == "LibvirtMachineVerified"
            && request["status"]["certificate"].is_string()
    };
    eventually("the kubelet's serving certificate", async || {
        Ok(requests
            .list(&Default::default())
            .await?
            .iter()
            .map(|request| json!(request))
            .find(is_issued))
    })
    .await?;

    machine.condition("BootstrapDataRemoved", true).await?;
    let token = bootstrap
        .split_whitespace()
        .skip_while(|word| *word != "--token")
        .nth(1)
        .context("no token")?;
    // The guest's own disk has cloud-init's copy.
    let holders = format!(
        "grep -rlF --exclude='*.qcow2' -D skip {token} /var/{{lib,log}}/libvirt /etc/libvirt /run/libvirt || true"
    );
    assert_eq!(host.sh(&holders).await?, "");

    let first_boot = text(&node.get().await?, "/status/nodeInfo/bootID")?.to_owned();
    host.virsh(&format!("reboot {}", kubelet.name)).await?;
    let is_back = |node: &Value| {
        node["status"]["nodeInfo"]["bootID"] != first_boot
            && condition(node, "Ready")["status"] == "True"
    };
    let back = node.within(BOOT_DEADLINE).wait("Ready after a reboot", is_back).await?;
    assert_eq!(
        back["status"]["addresses"][0],
        json!({"type": "InternalIP", "address": kubelet.address})
    );
    Ok(())
}
