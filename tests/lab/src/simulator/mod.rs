//! A simulated libvirt behind a real sshd, for fleets too large to boot.
//!
//! One lab host answers for many addresses. Its `virt-ssh-helper` leads from each to a daemon of
//! that address's own, in this process. The host's own address still leads to its real libvirt.

mod connection;
mod daemon;
mod xdr;

use std::collections::BTreeSet;
use std::fs::{self, Permissions};
use std::net::{Ipv4Addr, SocketAddr};
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;

use anyhow::{Result, ensure};
use parking_lot::Mutex;
use tokio::net::UnixListener;
use tokio::process::Command;
use tokio::task::JoinSet;

use self::daemon::Daemon;
pub use self::daemon::POOL_REFRESH_EVENT;
use crate::host::Host;
use crate::paths::source;
use crate::process::run;

/// Each lab host has a network of this many addresses in 172.16.0.0/12.
const MOST_HOSTS: usize = 1 << 12;

pub struct Simulator {
    pub host: Host,
    /// Where each simulated host has its SSH server.
    pub addresses: Vec<SocketAddr>,
    daemons: Vec<Arc<Mutex<Daemon>>>,
    faults: Arc<Mutex<Vec<anyhow::Error>>>,
    _listeners: JoinSet<()>,
}

impl Simulator {
    pub async fn start(hosts: usize) -> Result<Self> {
        ensure!(hosts <= MOST_HOSTS, "the simulator has addresses for {MOST_HOSTS} hosts");
        rlimit::increase_nofile_limit(4 * MOST_HOSTS as u64)?;
        let host = Host::boot().await?;
        admit_crowds(&host).await?;
        let first = Ipv4Addr::new(172, 16, 0, 0).to_bits()
            + u32::from(host.address().octets()[3]) * MOST_HOSTS as u32;
        let network = format!("{}/20", Ipv4Addr::from_bits(first));
        let script = fs::read_to_string(source("host/simulate.sh"))?;
        run(host.command(&script)?.env("network", &network)).await?;
        let route = ["route", "replace", &network, "via", &host.address().to_string()];
        run(Command::new("ip").args(route)).await?;

        let (mut addresses, mut daemons, mut listeners) = (Vec::new(), Vec::new(), JoinSet::new());
        let faults = Arc::<Mutex<Vec<anyhow::Error>>>::default();
        for address in (first..).take(hosts).map(Ipv4Addr::from_bits) {
            let socket = host.path(&format!("/run/simulator/{address}"))?;
            let (listener, daemon) =
                (UnixListener::bind(&socket)?, Arc::<Mutex<Daemon>>::default());
            fs::set_permissions(socket, Permissions::from_mode(0o666))?;
            addresses.push((address, 22).into());
            daemons.push(daemon.clone());
            let faults = faults.clone();
            listeners.spawn(async move {
                while let Ok((stream, _)) = listener.accept().await {
                    let (daemon, faults) = (daemon.clone(), faults.clone());
                    tokio::spawn(async move {
                        let outcome = connection::serve(stream, &daemon).await;
                        faults.lock().extend(outcome.err());
                    });
                }
            });
        }
        Ok(Self { host, addresses, daemons, faults, _listeners: listeners })
    }

    /// Fails if caplv has asked for anything that is not simulated.
    pub fn check(&self) -> Result<()> {
        self.faults.lock().pop().map_or(Ok(()), Err)
    }

    pub fn running_domains(&self) -> usize {
        self.sum(Daemon::running)
    }

    /// How many calls have asked any host for a change.
    pub fn changes(&self) -> usize {
        self.sum(|daemon| daemon.changes)
    }

    /// The numbers of the procedures that were called, or sent as events.
    pub fn procedures(&self) -> BTreeSet<u32> {
        self.daemons.iter().flat_map(|daemon| daemon.lock().procedures.clone()).collect()
    }

    /// How many domains' states were asked for since [`Self::forget_inspections`].
    pub fn inspected_domains(&self) -> usize {
        self.sum(|daemon| daemon.inspected.len())
    }

    pub fn forget_inspections(&self) {
        self.daemons.iter().for_each(|daemon| daemon.lock().inspected.clear());
    }

    fn sum(&self, count: fn(&Daemon) -> usize) -> usize {
        self.daemons.iter().map(|daemon| count(&daemon.lock())).sum()
    }
}

/// By default, sshd begins to turn logins away when ten are in progress.
pub async fn admit_crowds(host: &Host) -> Result<()> {
    host.sh(&fs::read_to_string(source("host/admit-crowds.sh"))?).await.map(drop)
}
