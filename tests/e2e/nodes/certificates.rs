use caplv_lab::kubelet::{Kubelet, client_as};
use caplv_lab::machine::machine_manifest;
use caplv_lab::namespace::in_cluster;
use caplv_lab::object::merged;
use caplv_lab::prelude::*;

use super::{join, lab};

const BOOTSTRAPPER: &str =
    "system:serviceaccount:openshift-machine-config-operator:node-bootstrapper";
const BOOTSTRAPPER_GROUPS: [&str; 2] =
    ["system:serviceaccounts", "system:serviceaccounts:openshift-machine-config-operator"];

/// Lets `user` make requests, and makes this one.
async fn submit(
    namespace: &Namespace,
    user: &str,
    groups: &[&str],
    request: Value,
) -> Result<Object> {
    let binding = json!({
        "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRoleBinding",
        "metadata": {"name": format!("lab-requester:{user}")},
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "system:node-bootstrapper"},
        "subjects": [{"kind": "User", "name": user}],
    });
    Object::apply(&namespace.client, &binding).await?;
    let client = client_as(user, groups).await?;
    eventually("the right to make requests", async || {
        match Object::create(&client, &request).await {
            Err(error) if format!("{error:#}").contains("cannot create") => Ok(None),
            outcome => outcome.map(Some),
        }
    })
    .await
}

/// Waits until the controller has left the request pending for this reason.
pub async fn stays_pending(namespace: &Namespace, request: &Object, why: &str) -> Result<()> {
    let name = format!("\"{}\"", request.name);
    eventually(&format!("{request} to be left because {why}"), async || {
        assert!(condition(&request.get().await?, "Approved").is_null(), "{request} was approved");
        let log = namespace.controller.log()?;
        Ok(log.lines().any(|line| line.contains(&name) && line.contains(why)).then_some(()))
    })
    .await
}

#[tokio::test]
async fn a_serving_certificate_is_approved_only_for_the_machines_own_kubelet_and_addresses()
-> Result<()> {
    let (namespace, _host) = lab().await?;
    let machine = namespace.machine("worker", json!({})).await?;
    let neighbour = Kubelet::of(&*namespace.machine("neighbour", json!({})).await?).await?;
    let kubelet = Kubelet::of(&machine).await?;
    let (user, nodes) = (kubelet.user(), &["system:nodes"][..]);
    let early = submit(&namespace, &user, nodes, kubelet.serving_request("early", &[])?).await?;
    stays_pending(&namespace, &early, "not linked").await?;
    join(&namespace, &machine).await?;
    early.wait("a certificate", |request| request["status"]["certificate"].is_string()).await?;

    let theirs = neighbour.address.as_deref().context("no address")?;
    let with = |name, spec| {
        anyhow::Ok(merged(kubelet.serving_request(name, &[])?, &json!({"spec": spec})))
    };
    let mut refused = Vec::new();
    for (user, groups, request, why) in [
        (&*user, nodes, kubelet.serving_request("address", &[theirs])?, "names an address"),
        (
            &user,
            nodes,
            kubelet.serving_request("name", &["kubernetes.default"])?,
            "names an address",
        ),
        (
            &user,
            nodes,
            kubelet.request("empty", "kubelet-serving", "server auth", &[])?,
            "no address",
        ),
        (&user, &["system:others"], with("group", json!({}))?, "requester"),
        ("someone", nodes, with("requester", json!({}))?, "requester"),
        (
            &user,
            nodes,
            with("usage", json!({"usages": ["digital signature", "server auth", "client auth"]}))?,
            "usages",
        ),
        (
            &user,
            nodes,
            with("lifetime", json!({"expirationSeconds": 368 * 24 * 3600}))?,
            "367 days",
        ),
        (&user, nodes, with("signer", json!({"signerName": "example.com/other"}))?, "signer"),
    ] {
        let request = submit(&namespace, user, groups, request).await?;
        stays_pending(&namespace, &request, why).await?;
        refused.push(request);
    }

    // A machine of another cluster is no business of this cluster's requests.
    namespace.add_cluster("other", json!({})).await?;
    namespace.apply(in_cluster(machine_manifest("foreign", json!({})), "other")).await?;
    let foreign = namespace.machine_named("foreign")?;
    foreign.adopt_with("#cloud-config\n").await?;
    let foreign = Kubelet::of(&foreign).await?;
    foreign.register(&namespace, json!({"spec": {"providerID": foreign.provider_id()}})).await?;
    refused.push(
        submit(&namespace, &foreign.user(), nodes, foreign.serving_request("foreign", &[])?)
            .await?,
    );

    let last = submit(&namespace, &user, nodes, kubelet.serving_request("renewal", &[])?).await?;
    assert_eq!(last.condition("Approved", true).await?["reason"], "LibvirtMachineVerified");
    for request in refused {
        assert!(request.get().await?["status"]["conditions"].is_null(), "{request}");
    }
    Ok(())
}

#[tokio::test]
async fn a_first_client_certificate_is_approved_only_until_the_machine_has_joined() -> Result<()> {
    let (namespace, _host) = lab().await?;
    let machine = namespace.machine("worker", json!({})).await?;
    let kubelet = Kubelet::of(&machine).await?;
    let ask = async |name, user, groups, names| {
        let request =
            kubelet.request(name, "kube-apiserver-client-kubelet", "client auth", names)?;
        submit(&namespace, user, groups, request).await
    };
    let groups = &BOOTSTRAPPER_GROUPS[..];
    stays_pending(
        &namespace,
        &ask("requester", "someone", groups, &[]).await?,
        "bootstrap identity",
    )
    .await?;
    stays_pending(
        &namespace,
        &ask("group", BOOTSTRAPPER, &["others"], &[]).await?,
        "bootstrap identity",
    )
    .await?;
    stays_pending(
        &namespace,
        &ask("name", BOOTSTRAPPER, groups, &["worker"]).await?,
        "names an address",
    )
    .await?;
    let first = ask("first", BOOTSTRAPPER, groups, &[]).await?;
    first.wait("a certificate", |request| request["status"]["certificate"].is_string()).await?;

    let (_, node) = join(&namespace, &machine).await?;
    let second = ask("second", BOOTSTRAPPER, groups, &[]).await?;
    stays_pending(&namespace, &second, "joined already").await?;

    // Cluster API's record outlasts the Node. The later machine shows that the controller has seen it.
    machine.owner.patch_status(json!({"nodeRef": {"name": node.name}})).await?;
    namespace.machine("later", json!({})).await?.ready().await?;
    node.delete().await?;
    machine.reason("NodeLinked", "WaitingForNode").await?;
    stays_pending(&namespace, &ask("third", BOOTSTRAPPER, groups, &[]).await?, "joined already")
        .await
}
