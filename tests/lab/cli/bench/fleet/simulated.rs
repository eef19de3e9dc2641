//! What the controller's CPU, memory and writes do as a fleet grows, restarts and loses hosts.

use std::fs;
use std::time::{Duration, Instant};

use anyhow::ensure;
use caplv_lab::fleet::{Fleet, on_host, rack};
use caplv_lab::object::merged;
use caplv_lab::prelude::*;
use caplv_lab::process::{cpu_time, megabytes, peak_megabytes};
use caplv_lab::simulator::Simulator;

use crate::bench::Figures;

const MACHINES_ON_A_HOST: usize = 10;
/// Progress is printed after each set of this many machines.
const SET: usize = 1000;
const ROUNDS: usize = 3;

/// A third of the machines name their host, a third select a rack, and a third take any host.
fn spec(number: usize, hosts: usize) -> Value {
    let host = number / 3 % hosts;
    let selecting = |selector| json!({"hostRef": null, "hostSelector": selector});
    worker(match number % 3 {
        0 => on_host(host),
        1 => selecting(json!({"matchLabels": {"rack": rack(host)}})),
        _ => selecting(json!({})),
    })
}

fn worker(placement: Value) -> Value {
    let spec = json!({
        "domain": {"vcpus": 4, "memoryMB": 8192},
        "network": {"gateway": "198.19.255.254", "dns": {"nameservers": ["198.19.255.253"]}},
        "nodeLabels": {"node.cluster.x-k8s.io/pool": "workers"},
    });
    merged(placement, &spec)
}

pub async fn growth(figures: &mut Figures, few: usize, many: usize) -> Result<()> {
    let (fleet, simulator, small) = fill("small", few).await?;
    let specs = Vec::from_iter((0..few * 2).map(|number| spec(number, few)));
    let count = specs.len() as f64;
    let ((), writes) = fleet.writes_of(fleet.add_machines_by_steps("stepwise", specs)).await?;
    eprintln!("lab: writes for {count} machines: {writes:?}");
    let total = writes.values().sum::<usize>() as f64;
    figures.add("api_writes_per_machine", "writes", total / count, None);
    close(fleet, simulator)?;

    let (fleet, simulator, large) = fill("large", many).await?;
    figures.add_time("fleet_growth", large, Some(small));
    let controller = &fleet.namespace.controller;
    let (first_peak, changes) = (peak_megabytes(controller.pid()?)?, simulator.changes());
    let (elapsed, mut writes) = fleet.writes_of(fleet.restart(&simulator)).await?;
    let second_peak = peak_megabytes(controller.pid()?)?;
    eprintln!("lab: the restart peaked at {second_peak:.0} MB, and wrote {writes:?}");
    writes.remove("libvirthosts/status");
    figures.add("restart_s", "s", elapsed.as_secs_f64(), None);
    figures.add("restart_writes", "writes", writes.values().sum::<usize>() as f64, None);
    figures.add("restart_host_changes", "calls", (simulator.changes() - changes) as f64, None);
    figures.add("controller_rss_mb", "MB", first_peak.max(second_peak), None);

    let children = children(controller.pid()?)?;
    let shares = children.iter().map(|pid| megabytes(*pid, "smaps_rollup", "Pss:"));
    figures.add("ssh_pss_mb", "MB", shares.sum::<Result<_>>()?, None);
    figures.add("ssh_processes", "processes", children.len() as f64, None);
    close(fleet, simulator)
}

/// Builds a fleet, and gives the controller's CPU time for each machine, its host's share included.
async fn fill(name: &str, hosts: usize) -> Result<(Fleet, Simulator, Duration)> {
    let (fleet, simulator) = tokio::try_join!(Fleet::start(name), Simulator::start(hosts))?;
    let pid = fleet.namespace.controller.pid()?;
    let (start, idle) = (Instant::now(), cpu_time(pid)?);
    let progress = |what: String| {
        let (cpu, peak) = (cpu_time(pid)?, peak_megabytes(pid)?);
        let elapsed = start.elapsed();
        eprintln!("lab: {what} after {elapsed:.0?}; the controller: {cpu:?} of CPU, {peak:.0} MB");
        simulator.check()
    };
    fleet.add_hosts(&[(&simulator.host, simulator.addresses.clone())]).await?;
    progress(format!("{hosts} hosts"))?;
    let total = hosts * MACHINES_ON_A_HOST;
    for first in (0..total).step_by(SET) {
        let (set, numbers) = (format!("workers-{}", first / SET), first..total.min(first + SET));
        let machines = numbers.clone().map(|number| (set.clone(), spec(number, hosts)));
        fleet.add_machines(machines.collect()).await?;
        simulator.check()?;
        fleet.ready(&set, numbers.len()).await?;
        progress(format!("{} machines", numbers.end))?;
    }
    ensure!(simulator.running_domains() == total, "some ready machine has no running domain");
    let each = (cpu_time(pid)? - idle) / u32::try_from(total)?;
    Ok((fleet, simulator, each))
}

fn children(pid: u32) -> Result<Vec<u32>> {
    let mut all = Vec::new();
    for thread in fs::read_dir(format!("/proc/{pid}/task"))? {
        let listed = fs::read_to_string(thread?.path().join("children"))?;
        all.extend(listed.split_whitespace().flat_map(str::parse::<u32>));
    }
    Ok(all)
}

fn close(fleet: Fleet, simulator: Simulator) -> Result<()> {
    fleet.namespace.close();
    simulator.check()
}

/// Every tenth host is behind a relay, which is open for the baseline.
pub async fn silence(figures: &mut Figures, hosts: usize) -> Result<()> {
    let (fleet, simulator) = tokio::try_join!(Fleet::start("silence"), Simulator::start(hosts))?;
    let (mut addresses, mut relays) = (simulator.addresses.clone(), Vec::new());
    for address in addresses.iter_mut().step_by(10) {
        let relay = Relay::to(*address)?;
        *address = relay.address();
        relays.push(relay);
    }
    fleet.add_hosts(&[(&simulator.host, addresses)]).await?;
    let batch = |name| Batch { fleet: &fleet, name, hosts };

    batch("warm".into()).time(&relays, false).await?;
    let mut baseline = Duration::ZERO;
    for round in 0..ROUNDS {
        baseline = batch(format!("open{round}")).time(&relays, false).await?;
        let beside_dead = batch(format!("silent{round}")).time(&relays, true).await?;
        figures.add_time("healthy_beside_dead", beside_dead, Some(baseline));
    }

    // By now the controller has given those connections up, and keeps trying to log in.
    relays.iter().for_each(Relay::black_hole);
    fleet.wait("LibvirtHost", "rack", relays.len(), "False").await?;
    let beside_lost = batch("lost".into()).time(&relays, true).await?;
    figures.add_time("healthy_beside_unreachable", beside_lost, Some(baseline));
    close(fleet, simulator)
}

/// Two machines for each host. Those with a relay get theirs only when silent, so that the same
/// machines are built either way.
struct Batch<'a> {
    fleet: &'a Fleet,
    name: String,
    hosts: usize,
}

impl Batch<'_> {
    /// How long the machines of the hosts with no relay take. The others follow untimed.
    async fn time(&self, relays: &[Relay], silent: bool) -> Result<Duration> {
        let Self { fleet, name, hosts } = self;
        let [direct, relayed] = ["direct", "relayed"].map(|way| format!("{name}-{way}"));
        let machines =
            (0..*hosts).chain(0..*hosts).filter(|host| silent || host % 10 != 0).map(|host| {
                let set = if host % 10 == 0 { &relayed } else { &direct };
                (set.clone(), worker(on_host(host)))
            });
        relays.iter().filter(|_| silent).for_each(Relay::black_hole);
        let start = Instant::now();
        let ready = fleet.ready(&direct, 2 * (hosts - relays.len()));
        tokio::try_join!(fleet.add_machines(machines.collect()), ready)?;
        let elapsed = start.elapsed();
        eprintln!("lab: batch {name} took {elapsed:.1?}");
        relays.iter().for_each(Relay::restore);
        fleet.ready(&relayed, if silent { 2 * relays.len() } else { 0 }).await?;
        // The hosts' totals follow a second later.
        tokio::time::sleep(Duration::from_millis(1500)).await;
        Ok(elapsed)
    }
}
