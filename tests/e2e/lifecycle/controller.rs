//! The controller as a process.

use caplv_lab::controller::Controller;
use caplv_lab::machine::{EMPTY_CLOUD_CONFIG, machine_manifest};
use caplv_lab::namespace::manifest;
use caplv_lab::object::CAPLV;
use caplv_lab::prelude::*;

use super::{assert_says, lab, running};

async fn ssh_sessions_end(host: &Host) -> Result<()> {
    let open = async || host.sh("pgrep -c virt-ssh-helper || true").await;
    eventually("the SSH session to end", async || Ok((open().await? == "0").then_some(()))).await
}

#[tokio::test]
async fn no_ssh_outlives_the_controller_and_no_key_outlives_the_login() -> Result<()> {
    let (namespace, host) = lab().await?;
    let key = std::fs::read_to_string(host.client_key())?;
    let distinctive = key.lines().nth(4).context("a short key")?;
    let mut grep = tokio::process::Command::new("grep");
    assert_eq!(
        grep.args(["-rlsFD", "skip", "-e", distinctive, "/dev/shm"]).output().await?.stdout,
        b""
    );

    namespace.controller.kill();
    ssh_sessions_end(&host).await?;
    namespace.controller.start().await?;
    running(&namespace, "worker", json!({})).await?;
    assert!(namespace.controller.terminate().await?.success());
    ssh_sessions_end(&host).await
}

#[tokio::test]
async fn a_restart_writes_nothing_to_a_settled_machine() -> Result<()> {
    let (namespace, _host) = lab().await?;
    let settled = namespace.ownerless_machine("settled", json!({})).await?;
    let mut watch = settled.watch();
    watch.until("its creation", Value::is_object).await?;
    settled.adopt_with(EMPTY_CLOUD_CONFIG).await?;
    // The first version that is ready must be the last.
    let mut ready = watch.until("Ready", |machine| machine["status"]["ready"] == true).await?;
    let version = ready["metadata"]["resourceVersion"].take();
    namespace.controller.start().await?;
    running(&namespace, "later", json!({})).await?;
    assert_eq!(settled.get().await?["metadata"]["resourceVersion"], version);
    Ok(())
}

#[tokio::test]
async fn only_the_leader_works_and_a_standby_takes_over() -> Result<()> {
    let (namespace, host) = lab().await?;
    namespace.controller.start_with(&["--leader-elect"], &[]).await?;
    let machine = running(&namespace, "worker", json!({})).await?;
    let standby = Controller::new(
        &format!("{}-standby", namespace.name),
        &["--namespace", &namespace.name, "--leader-elect=true"],
    );
    standby.start().await?;
    running(&namespace, "second", json!({})).await?;
    assert!(!standby.log()?.contains("reconciling"));
    assert_eq!(host.sh("pgrep -c virt-ssh-helper").await?, "1");

    namespace.controller.kill();
    machine.remove().await
}

#[tokio::test]
async fn a_controller_keeps_to_its_namespace_and_its_watch_filter() -> Result<()> {
    let ((namespace, _host), elsewhere) = tokio::try_join!(lab(), Namespace::empty())?;
    namespace.controller.start_with(&["--watch-filter", "blue"], &[]).await?;
    let label = json!({"metadata": {"labels": {"cluster.x-k8s.io/watch-filter": "blue"}}});
    let outside = elsewhere.ownerless_machine("outside", json!({})).await?;
    outside.patch(label.clone()).await?;
    let cluster =
        namespace.apply(manifest(CAPLV, "LibvirtCluster", "unlabelled", json!({}))).await?;
    let stamp = json!({"template": {"spec": machine_manifest("any", json!({}))["spec"]}});
    let template =
        namespace.apply(manifest(CAPLV, "LibvirtMachineTemplate", "unlabelled", stamp)).await?;
    let (unlabelled, labelled) = (
        namespace.machine("unlabelled", json!({})).await?,
        namespace.machine("labelled", json!({})).await?,
    );
    labelled.patch(label.clone()).await?;
    assert_says(&labelled.reason("Ready", "HostUnreachable").await?, &["watch-filter"]);
    namespace.object("LibvirtHost", "lab")?.patch(label).await?;
    labelled.ready().await?;
    for object in [&*outside, &*unlabelled, &cluster, &template] {
        assert_eq!(object.get().await?["status"], Value::Null);
    }
    Ok(())
}

#[tokio::test]
async fn transitions_are_recorded_as_events() -> Result<()> {
    let (namespace, host) = lab().await?;
    let machine = running(&namespace, "worker", json!({})).await?;
    host.virsh(&format!("destroy {}", machine.domain_name())).await?;
    eventually("the events", async || {
        let columns = "custom-columns=:involvedObject.name,:type,:reason";
        let events = namespace.kubectl(&format!("get events -o {columns}")).await?.ok()?;
        let events = events.split_whitespace().collect::<Vec<_>>().join(" ");
        let expected =
            ["lab Normal Ready", "worker Normal Running", "worker Warning DomainStopped"];
        Ok(expected.iter().all(|event| events.contains(event)).then_some(()))
    })
    .await
}
