//! Many real domains at once on four hosts: by caplv, by the baseline, and only their starts.

use std::time::{Duration, Instant};

use anyhow::ensure;
use caplv_lab::fleet::{Fleet, each, host_name, on_host};
use caplv_lab::object::{CAPLV, api, text};
use caplv_lab::prelude::*;
use caplv_lab::simulator::admit_crowds;
use futures::future::try_join_all;

use crate::bench::Figures;
use crate::bench::provision::Baseline;

const HOSTS: usize = 4;
const BASELINE_WORKERS: usize = 50;
/// As many starts as caplv has in progress on four hosts.
const STARTS_AT_ONCE: usize = 16;

pub async fn run(figures: &mut Figures, count: usize) -> Result<()> {
    let fleet = Fleet::start("burst").await?;
    let hosts = try_join_all((0..HOSTS).map(|_| Host::boot())).await?;
    try_join_all(hosts.iter().map(admit_crowds)).await?;
    let addresses = hosts.iter().map(|host| (host, vec![host.ssh_address()]));
    fleet.add_hosts(&Vec::from_iter(addresses)).await?;

    let machines = (0..count).map(|number| ("burst".into(), on_host(number % HOSTS))).collect();
    let build =
        async { tokio::try_join!(fleet.add_machines(machines), fleet.ready("burst", count)) };
    let ours = time("caplv", &hosts, count, build).await?;

    // The other two start the very domains that caplv built.
    let stored = api(&fleet.namespace.client, CAPLV, "LibvirtMachine", None)?;
    let (mut domains, mut baselines) = (Vec::new(), Vec::new());
    for machine in stored.list(&Default::default()).await? {
        let machine = json!(machine);
        let is_own = |number: &usize| machine["spec"]["hostRef"]["name"] == host_name(*number);
        let host = &hosts[(0..HOSTS).find(is_own).context("a machine has no host")?];
        domains.push((host, text(&machine, "/status/artifacts/domainName")?.to_owned()));
        baselines.push(Baseline::like(host, host.ssh_address(), &machine).await?);
    }
    fleet.namespace.close();

    let start = async |(host, name): (&Host, String)| host.virsh(&format!("start {name}")).await;
    let floor =
        time("the starts alone", &hosts, count, each(STARTS_AT_ONCE, domains, start)).await?;

    let clear = "virsh list --all --name | xargs -rn1 virsh undefine
        rm /var/lib/libvirt/images/burst-*; virsh pool-refresh default";
    try_join_all(hosts.iter().map(|host| host.sh(clear))).await?;
    let build = each(BASELINE_WORKERS, &baselines, Baseline::create);
    let baseline = time("the baseline", &hosts, count, build).await?;

    for (figure, value) in [("burst_100", ours), ("burst_100_floor", floor)] {
        figures.add(figure, "s", value.as_secs_f64(), Some(baseline.as_secs_f64()));
    }
    Ok(())
}

/// Times `work`, sees that it left `count` domains running, and stops them.
async fn time<T>(
    who: &str,
    hosts: &[Host],
    count: usize,
    work: impl Future<Output = Result<T>>,
) -> Result<Duration> {
    let start = Instant::now();
    work.await?;
    let elapsed = start.elapsed();
    eprintln!("lab: {who}: {count} domains in {elapsed:.1?}");
    let stop = "virsh list --name | xargs -r -n1 -P4 virsh destroy | grep -c destroyed";
    let stopped = try_join_all(hosts.iter().map(|host| host.sh(stop))).await?;
    let running = stopped.iter().map(|count| count.parse::<usize>()).sum::<Result<usize, _>>()?;
    ensure!(running == count, "{who} left {running} of {count} domains running");
    Ok(elapsed)
}
