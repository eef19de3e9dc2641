//! With the webhook out of the way, the controller refuses what it would have, in its words.

use anyhow::ensure;
use caplv_lab::machine::machine_manifest;
use caplv_lab::object::text;
use caplv_lab::prelude::*;

use super::cases::{by_command, each_case};
use super::store;

/// Waits until Ready is false with exactly these findings, in any order.
async fn refused_with(object: &Object, findings: &[String]) -> Result<()> {
    let refused = |object: &Value| {
        let ready = condition(object, "Ready");
        let message = ready["message"].as_str().unwrap_or_default();
        ready["status"] == "False"
            && message.len() == findings.join("; ").len()
            && findings.iter().all(|finding| message.contains(finding))
    };
    object.wait(&format!("{findings:?}"), refused).await.map(drop)
}

#[tokio::test]
async fn it_gives_each_refused_case_the_same_messages() -> Result<()> {
    each_case(async |case| {
        let (others, subject) = case.objects()?;
        // The schema needs no webhook, a host's status is the controller's to write, and a machine
        // that has started is looked after whatever its spec says.
        let has_started = subject["spec"]["providerID"].is_string();
        if case.errors.is_empty() || case.by_schema || case.host_status.is_some() || has_started {
            return Ok(());
        }
        // A template has no conditions; the objects that are made from it do.
        if case.template.is_some() {
            return Ok(());
        }
        let namespace = Namespace::empty().await?;
        tokio::try_join!(namespace.bypass_admission(), namespace.controller.start())?;
        let outcome = async {
            for other in others {
                store(&namespace, other).await?;
            }
            let errors = by_command(case, &namespace.name).await?.errors.into_iter();
            let findings: Vec<_> =
                errors.map(|(field, message)| format!("{field}: {message}")).collect();
            refused_with(&store(&namespace, subject).await?, &findings).await
        };
        let outcome = outcome.await;
        namespace.close();
        outcome
    })
    .await
}

#[tokio::test]
async fn it_touches_no_host_for_what_admission_refuses() -> Result<()> {
    let namespace = Namespace::new().await?;
    let host = namespace.host().await?;
    let before = host.snapshot().await?;
    let mut refusals = Vec::new();
    for (name, patch) in [
        ("size", json!({"rootDisk": {"size": "1GB"}})),
        ("pool", json!({"rootDisk": {"storagePool": "fast"}})),
        ("base", json!({"rootDisk": {"baseImagePool": "golden"}})),
        ("network", json!({"network": {"type": "network", "name": "routed"}})),
    ] {
        let manifest = machine_manifest(name, patch.clone()).to_string();
        let printed = eventually("the webhook to see the inventory", async || {
            let reply = namespace.kubectl_with("create --dry-run=server -f -", &manifest).await?;
            Ok(reply.refusal().ok())
        })
        .await?;
        let (_, finding) = printed.split_once(" is invalid: ").context(printed.clone())?;
        refusals.push((name, patch, finding.to_owned()));
    }

    namespace.bypass_admission().await?;
    for (name, patch, finding) in refusals {
        let machine = namespace.machine(name, patch).await?;
        refused_with(&machine, &[finding]).await?;
        ensure!(text(&machine.get().await?, "/spec/domain/uuid").is_err(), "{name} was placed");
    }
    assert_eq!(host.snapshot().await?, before);

    let relay = Relay::to(host.ssh_address())?;
    let reachable = json!({"uri": Mode::System.uri(relay.address()), "firmwarePath": "code.fd"});
    namespace.register("invalid", &host, reachable).await?.reason("Ready", "InvalidSpec").await?;
    assert_eq!(relay.connections(), 0);
    Ok(())
}
