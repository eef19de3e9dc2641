//! What tmpfs pools and session mode cost, how soon a dead VM is noticed, and what idling writes.

use std::time::{Duration, Instant};

use anyhow::ensure;
use caplv_lab::machine::EMPTY_CLOUD_CONFIG;
use caplv_lab::namespace::LAB;
use caplv_lab::object::is_provisioned;
use caplv_lab::prelude::*;
use caplv_lab::wait::BOOT_DEADLINE;
use futures::future::try_join_all;

use super::provision::time;
use super::{Figures, settle};

const ROUNDS: usize = 7;
const IDLE_MACHINES: usize = 50;
const IDLE_TIME: Duration = Duration::from_secs(60);

pub async fn run(figures: &mut Figures) -> Result<()> {
    let namespace = Namespace::new().await?;
    let host = namespace.host().await?;
    host.install_caplv_host().await?;
    let session =
        namespace.register("session", &host, json!({"uri": host.uri(Mode::Session)})).await?;
    session.ready().await?;

    // The first round only warms the two daemons.
    round(&namespace, &host, &mut Figures::default()).await?;
    for _ in 0..ROUNDS {
        round(&namespace, &host, figures).await?;
    }
    session.delete().await?;
    session.gone().await?;

    figures.add("idle_api_writes", "writes", idle_writes(&namespace).await?, None);
    namespace.close();
    Ok(())
}

async fn round(namespace: &Namespace, host: &Host, figures: &mut Figures) -> Result<()> {
    let (machine, plain) = provision(namespace, json!({})).await?;
    figures.add_time("vm_death_ms", death(host, &machine).await?, None);
    machine.remove().await?;

    let tmpfs = json!({"rootDisk": {"ephemeralPool": true, "ephemeralPoolSize": "64M"}});
    let session = json!({"hostRef": {"name": "session"}});
    for (figure, patch) in [("provision_ephemeral", tmpfs), ("provision_session", session)] {
        let (machine, elapsed) = provision(namespace, patch).await?;
        figures.add_time(figure, elapsed, Some(plain));
        machine.remove().await?;
    }
    Ok(())
}

async fn provision(namespace: &Namespace, mut patch: Value) -> Result<(Machine<'_>, Duration)> {
    // A restart would race the deletion that follows a kill.
    patch["restartPolicy"] = json!("Never");
    let machine = namespace.ownerless_machine("timed", patch).await?;
    machine.adopt(json!({})).await?;
    let secret = machine.write_bootstrap_secret(json!({"value": EMPTY_CLOUD_CONFIG})).await?;
    let elapsed = time(&machine, machine.announce_bootstrap(&secret), is_provisioned).await?;
    Ok((machine, elapsed))
}

async fn death(host: &Host, machine: &Machine<'_>) -> Result<Duration> {
    machine.ready().await?;
    let kill = format!("kill -9 $(</run/libvirt/qemu/{}.pid)", machine.domain_name());
    time(machine, host.sh(&kill), |machine| condition(machine, "Ready")["status"] == "False").await
}

/// From one health check to a later one, so that no stamp falls on the edge of the count.
async fn idle_writes(namespace: &Namespace) -> Result<f64> {
    let names: Vec<_> = (0..IDLE_MACHINES).map(|index| format!("idle{index}")).collect();
    let machines =
        try_join_all(names.iter().map(|name| namespace.machine(name, json!({})))).await?;
    let all_ready =
        || try_join_all(machines.iter().map(async |each| each.within(BOOT_DEADLINE).ready().await));
    all_ready().await?;

    let host = namespace.object("LibvirtHost", LAB)?;
    let changed = host.patch(json!({"spec": {"healthCheckIntervalSeconds": 30}})).await?;
    let generation = &changed["metadata"]["generation"];
    let mut watch = host.watch();
    let mut last = watch
        .until("a check", |host| condition(host, "Ready")["observedGeneration"] == *generation)
        .await?;
    settle().await;

    let (before, start, mut stamps) = (writes(namespace).await?, Instant::now(), 0.0);
    while start.elapsed() < IDLE_TIME {
        let next = watch.until("a write", |_| true).await?;
        let stamp = &next["status"]["lastChecked"];
        let earlier = std::mem::replace(&mut last["status"]["lastChecked"], stamp.clone());
        stamps += f64::from(earlier != *stamp && last["status"] == next["status"]);
        last = next;
        settle().await;
    }
    let counted = writes(namespace).await? - before;
    ensure!(stamps > 0.0 && counted >= stamps, "the API server did not count the host's stamps");
    all_ready().await?;
    Ok(counted - stamps)
}

/// The API server's count of write requests by anyone, even refused ones and ones that changed
/// nothing. Only the Lease that it renews for itself is left out.
async fn writes(namespace: &Namespace) -> Result<f64> {
    let metrics = namespace.kubectl("get --raw /metrics").await?.ok()?;
    let reads = ["GET", "LIST", "WATCH"].map(|verb| format!("verb=\"{verb}\""));
    metrics
        .lines()
        .filter_map(|line| line.strip_prefix("apiserver_request_total{")?.split_once("} "))
        .filter(|(labels, _)| !reads.iter().any(|read| labels.contains(read)))
        .filter(|(labels, _)| !labels.contains("resource=\"leases\""))
        .map(|(_, count)| Ok(count.parse::<f64>()?))
        .sum()
}
