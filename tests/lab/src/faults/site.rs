//! A host of the campaign: small, shared with strangers, and behind a link that can fail.

use std::collections::BTreeSet;
use std::fs;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::NAMESPACE;
use crate::host::{Host, Mode};
use crate::namespace::Namespace;
use crate::paths::source;
use crate::relay::Relay;

/// Each of the two limits is at times the one that binds.
pub const MAX_MACHINES: usize = 3;
pub const ROOM_MB: u64 = 448;

pub struct Site {
    /// Its LibvirtHost's.
    pub name: &'static str,
    pub mode: Mode,
    pub host: Host,
    pub(super) relay: Relay,
    /// What [`Self::holdings`] and [`Self::strangers`] were before the first machine.
    pub(super) furnished: BTreeSet<String>,
    pub(super) untouched: BTreeSet<String>,
}

/// A QEMU process, as the host's kernel shows it.
pub(super) struct Guest {
    pub machine: String,
    pub uuid: String,
    pub memory_mb: u64,
}

impl Site {
    pub(super) async fn open(
        namespace: &Namespace,
        name: &'static str,
        mode: Mode,
    ) -> Result<Self> {
        let host = Host::boot().await?;
        host.install_caplv_host().await?;
        let relay = Relay::to(host.ssh_address())?;
        let (furnished, untouched) = Default::default();
        let mut site = Self { name, mode, host, relay, furnished, untouched };
        site.run("furnish").await?;
        (site.furnished, site.untouched) = (site.holdings().await?, site.strangers().await?);

        let total =
            site.host.sh("awk '/^MemTotal/ { print int($2 / 1024) }' /proc/meminfo").await?;
        let spec = json!({
            "uri": mode.uri(site.relay.address()),
            "maxMachines": MAX_MACHINES,
            "reservedResources": {"memoryMB": total.parse::<u64>()? - ROOM_MB},
        });
        let object = namespace.register(name, &site.host, spec).await?;
        let offers_the_room = |host: &Value| {
            let status = &host["status"];
            status["ready"] == true && status["capacity"]["availableMemoryMB"] == ROOM_MB
        };
        object.wait("ready, with its room", offers_the_room).await?;
        Ok(site)
    }

    /// Runs a function of `faults/host.sh`, with its arguments.
    pub(super) async fn run(&self, call: &str) -> Result<String> {
        let script = fs::read_to_string(source("faults/host.sh"))?;
        let mode = format!("{:?}", self.mode).to_lowercase();
        let output = self.host.sh(&format!("set -- {mode} {call}\n{script}")).await;
        output.with_context(|| format!("running {call} on host {}", self.name))
    }

    pub(super) async fn holdings(&self) -> Result<BTreeSet<String>> {
        let (snapshot, extras) = tokio::try_join!(self.host.snapshot(), self.run("extras"))?;
        Ok(snapshot.lines().chain(extras.lines()).map(Into::into).collect())
    }

    pub(super) async fn strangers(&self) -> Result<BTreeSet<String>> {
        Ok(self.run("strangers").await?.lines().map(Into::into).collect())
    }

    /// The guests that are not a stranger's.
    pub(super) fn guests(&self) -> Result<Vec<Guest>> {
        // Listed first, so that all of them were alive at one moment.
        let processes: Vec<_> = fs::read_dir(self.host.path("/proc")?)?.flatten().collect();
        let commands = processes.iter().map(|each| fs::read_to_string(each.path().join("cmdline")));
        Ok(commands.flatten().filter_map(|command| Guest::parse(&command)).collect())
    }
}

impl Guest {
    fn parse(command: &str) -> Option<Self> {
        let words = || command.split('\0');
        let after = |flag| words().skip_while(|word| *word != flag).nth(1);
        let domain = after("-name")?.strip_prefix("guest=")?.split(',').next()?;
        let machine = domain.strip_prefix(NAMESPACE)?.rsplit('-').next()?;
        let memory = words().find(|word| word.contains(r#""id":"pc.ram""#))?;
        let memory_mb = serde_json::from_str::<Value>(memory).ok()?["size"].as_u64()? >> 20;
        let guest = Self { machine: machine.into(), uuid: after("-uuid")?.into(), memory_mb };
        (machine != "theirs").then_some(guest)
    }
}
