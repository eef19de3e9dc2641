//! Creating and deleting a machine with a blank disk, against one remote command per step.

mod baseline;

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use caplv_lab::machine::EMPTY_CLOUD_CONFIG;
use caplv_lab::namespace::{LAB, host_manifest};
use caplv_lab::object::is_provisioned;
use caplv_lab::prelude::*;

use super::{Figures, settle};
pub(super) use baseline::Baseline;

const ROUNDS: usize = 9;
const FAR: Duration = Duration::from_millis(20);

pub async fn run(figures: &mut Figures) -> Result<()> {
    let namespace = Namespace::new().await?;
    let host = Host::boot().await?;
    let relay = Relay::to(host.ssh_address())?;
    let through_relay = json!({"uri": Mode::System.uri(relay.address())});
    let libvirt_host = namespace.register(LAB, &host, through_relay.clone()).await?;

    // This first machine warms the host, and shows the baseline which VM to build.
    let model = namespace.machine("model", json!({})).await?;
    let baseline = Baseline::like(&host, relay.address(), &model.provisioned().await?).await?;
    model.remove().await?;
    host.log_calls().await?;
    let before = host.snapshot().await?;

    for round in 0..ROUNDS {
        for round_trip in [Duration::ZERO, FAR] {
            relay.set_round_trip(round_trip);
            let (baseline_create, baseline_delete) = baseline.round().await?;

            let suffix = format!("{}ms", round_trip.as_millis());
            let machine =
                namespace.ownerless_machine(&format!("m{round}-{suffix}"), json!({})).await?;
            machine.adopt(json!({})).await?;
            let secret =
                machine.write_bootstrap_secret(json!({"value": EMPTY_CLOUD_CONFIG})).await?;
            let create =
                time(&machine, machine.announce_bootstrap(&secret), is_provisioned).await?;
            figures.add_time(&format!("provision_{suffix}"), create, Some(baseline_create));
            if round_trip.is_zero() {
                let start_call = last_start_call(&host).await?;
                figures.add_time("provision_overhead_ms", create - start_call, None);
                figures.add_time("provision_start_call", start_call, Some(baseline_create));
            }
            let delete = time(&machine, machine.delete(), Value::is_null).await?;
            figures.add_time(&format!("delete_{suffix}"), delete, Some(baseline_delete));
            machine.remove().await?;
        }
    }

    // A host that is registered last is sure to have no connection. Its probe is timed too.
    let registration = host_manifest(LAB, &host, through_relay).await?;
    for round in 0..ROUNDS {
        libvirt_host.delete().await?;
        libvirt_host.gone().await?;
        let (baseline_create, _) = baseline.round().await?;
        let machine = namespace.machine(&format!("m{round}-cold"), json!({})).await?;
        let connections = relay.connections();
        let create = time(&machine, namespace.apply(registration.clone()), is_provisioned).await?;
        ensure!(relay.connections() > connections, "the controller still held a connection");
        figures.add_time("provision_cold", create, Some(baseline_create));
        machine.remove().await?;
    }

    // The baseline's domain writes the model's console log, and has no step that removes it.
    host.sh("rm -f /var/log/libvirt/qemu/*-model-*-console.log").await?;
    let after = host.snapshot().await?;
    ensure!(after == before, "the benchmark left something on the host:\n{after}");
    namespace.close();
    Ok(())
}

/// The time from just before `trigger` until a watch, already open, sees `done`.
pub(super) async fn time<T>(
    object: &Object,
    trigger: impl Future<Output = Result<T>>,
    done: fn(&Value) -> bool,
) -> Result<Duration> {
    let mut watch = object.watch();
    let triggered = async {
        settle().await;
        // The watch has taken the lab's open connection, and a new one's first request stalls 40 ms.
        object.exists().await?;
        let start = Instant::now();
        trigger.await.map(|_| start)
    };
    let seen = async { watch.until("the end of a timed step", done).await.map(|_| Instant::now()) };
    let (start, end) = tokio::try_join!(triggered, seen)?;
    end.checked_duration_since(start).context("the step ended before its trigger")
}

/// How long libvirtd itself spent in the latest call that started a domain.
async fn last_start_call(host: &Host) -> Result<Duration> {
    const DOMAIN_CREATE_WITH_FLAGS: u32 = 196;
    let script = format!(
        "grep ' proc={DOMAIN_CREATE_WITH_FLAGS} ' /run/calls | tail -n 2 | cut -c1-23 | date -f - +%s%3N"
    );
    let stamps = host.sh(&script).await?;
    let (call, reply) = stamps.split_once('\n').context("libvirtd logged no start call")?;
    Ok(Duration::from_millis(reply.parse::<u64>()? - call.parse::<u64>()?))
}
