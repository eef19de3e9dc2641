//! The webhook and `caplv validate`, beside 10,000 machines.

mod api_server;
mod reviews;

use std::net::Ipv4Addr;
use std::time::Instant;

use anyhow::{Result, ensure};
use caplv_lab::cases;
use caplv_lab::namespace::{Namespace, in_cluster};
use caplv_lab::object::{CAPLV, api, merged};
use caplv_lab::process::capture;
use caplv_lab::webhook::Webhook;
use futures::{StreamExt, TryStreamExt};
use serde_json::{Value, json};
use tokio::process::Command;

use super::figures::Figures;

const HOSTS: u32 = 100;
const FEW: u32 = 100;
const MANY: u32 = 10_000;
const ROUNDS: usize = 9;

pub async fn run(figures: &mut Figures) -> Result<()> {
    command_line(figures).await?;

    let fleet = Namespace::empty().await?;
    fleet.bypass_admission().await?;
    add_hosts(&fleet, HOSTS).await?;
    add_machines(&fleet, 0..FEW).await?;
    let small = Webhook::start().await?;
    // It goes on with the hundred machines that it has seen.
    small.uplink.cut();
    eprintln!("lab: storing {MANY} machines");
    add_machines(&fleet, FEW..MANY).await?;
    let large = Webhook::start().await?;

    reviews::run(figures, &fleet, &small, &large).await?;
    figures.add("webhook_rss_mb", "MB", large.peak_megabytes()?, None);
    drop((small, large));
    api_server::run(figures).await?;
    // Deleting the machines would take minutes, and the lab ends after this benchmark.
    std::mem::forget(fleet);
    Ok(())
}

fn host(number: u32) -> Value {
    merged(cases::host(&json!({})), &json!({"metadata": {"name": format!("hv{number}")}}))
}

/// A machine with an address of its own, among fifty clusters.
fn machine(number: u32, patch: &Value) -> Value {
    let address = Ipv4Addr::from_bits(Ipv4Addr::new(10, 0, 1, 0).to_bits() + number);
    let spec = json!({
        "hostRef": {"name": format!("hv{}", number % HOSTS)},
        "additionalDisks": [{"name": "data", "size": "100Gi", "storagePool": "vms"}],
        "network": {
            "addresses": [format!("{address}/8")], "gateway": "10.0.0.1",
            "dns": {"nameservers": ["10.0.0.2", "10.0.0.3"], "searchDomains": ["corp.test"]},
        },
    });
    let manifest = cases::machine(&format!("workers-7c9d5-{number:05}"), &merged(spec, patch));
    in_cluster(manifest, &format!("cluster-{}", number % 50))
}

async fn add_hosts(namespace: &Namespace, count: u32) -> Result<()> {
    for number in 0..count {
        namespace.apply(host(number)).await?.patch_status(cases::host_status(&json!({}))).await?;
    }
    Ok(())
}

/// Stores machines as the controller leaves them, so that each holds a UUID and a MAC too.
async fn add_machines(namespace: &Namespace, numbers: std::ops::Range<u32>) -> Result<()> {
    let machines = api(&namespace.client, CAPLV, "LibvirtMachine", Some(&namespace.name))?;
    let create = async |number| {
        let uuid = format!("be7c0000-0000-4000-8000-{number:012}");
        let placed = json!({
            "domain": {"uuid": uuid},
            "allocation": {"vcpus": 4, "memoryMB": 8192},
            "providerID": format!("libvirt:///{uuid}"),
        });
        machines
            .create(&Default::default(), &serde_json::from_value(machine(number, &placed))?)
            .await?;
        anyhow::Ok(())
    };
    futures::stream::iter(numbers).map(create).buffer_unordered(16).try_collect().await
}

/// One machine in a hundred has a mistake, so lines are looked up too.
async fn command_line(figures: &mut Figures) -> Result<()> {
    let size = |number| if number % 100 == 0 { "20GB" } else { "20Gi" };
    let machines = (HOSTS..MANY).map(|n| machine(n, &json!({"rootDisk": {"size": size(n)}})));
    let objects: Vec<_> = (0..HOSTS).map(host).chain(machines).collect();
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, serde_saphyr::to_string_multiple(&objects)?)?;
    for _ in 0..ROUNDS {
        let start = Instant::now();
        let output = capture(Command::new("caplv").arg("validate").arg(file.path()), b"").await?;
        figures.add("validate_10k_s", "s", start.elapsed().as_secs_f64(), None);
        ensure!(
            output.stdout.ends_with(b"10000 caplv objects: 99 errors, 0 warnings\n"),
            "{output:?}"
        );
    }
    Ok(())
}
