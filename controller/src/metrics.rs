//! The controller's metrics. Events are counted where they happen; states are read from the caches
//! at each scrape. No label holds an object's name, so the number of series is fixed.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use caplv_crds::host::Capacity;
use caplv_crds::{LibvirtHost, LibvirtMachine};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use crate::api::is_deleting;
use crate::condition::{self, CLEANUP_STALLED, REACHABLE, READY};
use crate::context::Context;
use crate::watch::Change;

type Labels<const N: usize> = [(&'static str, &'static str); N];

static RECONCILES: LazyLock<Family<Labels<2>, Counter>> = LazyLock::new(Family::default);
static PROVISION_SECONDS: LazyLock<Histogram> =
    LazyLock::new(|| Histogram::new(exponential_buckets(1.0, 2.0, 13)));
pub static STAGED_BYTES: LazyLock<Counter> = LazyLock::new(Counter::default);

/// What became of one pass.
pub fn reconciled<T>(reconciler: &'static str, outcome: &kube::Result<T>) {
    let result = match outcome {
        Ok(_) => "success",
        Err(error) if crate::api::is_race(error) => "conflict",
        Err(_) => "error",
    };
    RECONCILES.get_or_create(&[("reconciler", reconciler), ("result", result)]).inc();
}

pub fn machine_changed(context: &Context, change: &Change<LibvirtMachine>) {
    if let (Some(old), Some(new)) = (change.old, change.new)
        && !old.spec.is_provisioned()
        && new.spec.is_provisioned()
        && context.leading.initialized()
        && context.serves(new)
        && let Some(created) = &new.metadata.creation_timestamp
    {
        let age = jiff::Timestamp::now().duration_since(created.0);
        PROVISION_SECONDS.observe(Duration::try_from(age).unwrap_or_default().as_secs_f64());
    }
}

pub struct Metrics(pub(crate) Arc<Context>);

impl Metrics {
    pub fn describe(&self, registry: &mut Registry) {
        let context = &self.0;
        let leading = ConstGauge::new(i64::from(context.leading.initialized()));
        registry.register("leader", "1 if this process reconciles", leading);
        registry.register("reconciles", "Passes over objects", RECONCILES.clone());
        let help = "Time from a LibvirtMachine's creation to its VM's first start";
        registry.register("provision_seconds", help, PROVISION_SECONDS.clone());
        let help = "Bytes of images and boot files sent to hosts";
        registry.register("staged_bytes", help, STAGED_BYTES.clone());

        let machines = context.caches.machines.filter(|_, machine| context.serves(machine));
        let states = machines.iter().map(|machine| (machine_state(machine), 1));
        registry.register("machines", "LibvirtMachines", sums("state", &MACHINE_STATES, states));
        let stalled = machines.iter().filter_map(|machine| machine.status.as_ref());
        let stalled = stalled.filter(|status| is(&status.conditions, CLEANUP_STALLED, "True"));
        let help = "Machines whose deletion cannot go on";
        registry.register("stalled_cleanups", help, ConstGauge::new(stalled.count()));

        let hosts = context.caches.hosts.filter(|_, host| context.serves(host));
        let states = hosts.iter().map(|host| (host_state(host), 1));
        registry.register("hosts", "LibvirtHosts", sums("state", &HOST_STATES, states));
        let ready = hosts.iter().filter_map(|host| host.status.as_ref().filter(|it| it.ready));
        let capacities: Vec<_> = ready.filter_map(|status| status.capacity).collect();
        let summed = |amounts: fn(&Capacity) -> [i64; 4]| {
            let shares = capacities.iter().flat_map(|it| SHARES.into_iter().zip(amounts(it)));
            sums("share", &SHARES, shares)
        };
        let vcpus =
            summed(|it| [it.total_vcpus, it.available_vcpus, it.allocated_vcpus, it.foreign_vcpus]);
        registry.register("capacity_vcpus", "CPUs of the ready hosts", vcpus);
        let memory = summed(|it| {
            [
                it.total_memory_mb,
                it.available_memory_mb,
                it.allocated_memory_mb,
                it.foreign_memory_mb,
            ]
            .map(|mebibytes| mebibytes.saturating_mul(1 << 20))
        });
        registry.register("capacity_memory_bytes", "Memory of the ready hosts", memory);
    }
}

const SHARES: [&str; 4] = ["total", "available", "allocated", "foreign"];
const HOST_STATES: [&str; 5] = ["ready", "cordoned", "reclaimed", "unreachable", "unready"];
const MACHINE_STATES: [&str; 6] =
    ["running", "pending", "stopped", "unknown", "failed", "deleting"];

fn host_state(host: &LibvirtHost) -> &'static str {
    let Some(status) = &host.status else { return "unready" };
    let reason = condition::find(&status.conditions, READY).map(|ready| ready.reason.as_str());
    match status.ready {
        true if host.spec.unschedulable => "cordoned",
        true => "ready",
        false if reason == Some("Reclaimed") => "reclaimed",
        false if is(&status.conditions, REACHABLE, "False") => "unreachable",
        false => "unready",
    }
}

fn machine_state(machine: &LibvirtMachine) -> &'static str {
    match &machine.status {
        _ if is_deleting(machine) => "deleting",
        Some(status) if status.ready => "running",
        Some(status) if status.failure_reason.is_some() => "failed",
        _ if !machine.spec.is_provisioned() => "pending",
        Some(status) if is(&status.conditions, READY, "False") => "stopped",
        _ => "unknown",
    }
}

fn is(conditions: &[Condition], kind: &str, status: &str) -> bool {
    condition::find(conditions, kind).is_some_and(|condition| condition.status == status)
}

/// One gauge for each of `values`, even where nothing adds to it.
fn sums(
    label: &'static str,
    values: &[&'static str],
    amounts: impl Iterator<Item = (&'static str, i64)>,
) -> Family<Labels<1>, Gauge> {
    let gauges = Family::<_, Gauge>::default();
    for (value, amount) in values.iter().map(|value| (*value, 0)).chain(amounts) {
        gauges.get_or_create(&[(label, value)]).inc_by(amount);
    }
    gauges
}
