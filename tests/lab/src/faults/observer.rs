//! What only shows while it lasts: a host with too much on it, and a machine that exists twice.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Write;
use std::time::Duration;

use anyhow::{Result, bail};
use futures::StreamExt;
use kube::ResourceExt;
use kube::runtime::watcher::{self, Event, watcher};
use serde_json::{Value, json};
use tokio::time::sleep;

use super::findings::Counter;
use super::order::TMPFS_MB;
use super::site::{MAX_MACHINES, ROOM_MB};
use super::{Campaign, NAMESPACE};
use crate::object::{CAPLV, api};
use crate::process::log_of;

/// Well under the time that QEMU takes to start.
const INTERVAL: Duration = Duration::from_millis(150);

#[derive(Default)]
pub(super) struct Observer {
    machines: RefCell<BTreeMap<String, Value>>,
    /// For each machine, every host and UUID that a QEMU process of its name has had.
    guests: RefCell<BTreeMap<String, BTreeSet<String>>>,
}

impl Observer {
    /// Null if it does not exist.
    pub fn machine(&self, name: &str) -> Value {
        self.machines.borrow().get(name).cloned().unwrap_or_default()
    }

    pub fn has_run(&self, name: &str) -> bool {
        self.guests.borrow().contains_key(name)
    }
}

impl Campaign {
    /// Runs `work` while the API server and the hosts are watched.
    pub async fn observing<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::select! {
            outcome = work => outcome,
            Err(error) = self.follow_machines() => Err(error),
            Err(error) = self.follow_guests() => Err(error),
        }
    }

    /// Also keeps every status in a log, which is searched for secrets with the others.
    async fn follow_machines(&self) -> Result<()> {
        let history = log_of(&format!("{}-statuses", self.rig.name));
        let mut history = File::options().create(true).append(true).open(history)?;
        let machines = api(&self.rig.namespace.client, CAPLV, "LibvirtMachine", Some(NAMESPACE))?;
        let mut events = watcher(machines, watcher::Config::default()).boxed();
        let (known, mut listed) = (&self.observer.machines, BTreeMap::new());
        while let Some(event) = events.next().await {
            if let Ok(Event::Apply(machine) | Event::InitApply(machine)) = &event {
                let line = format!("{} {}\n", machine.name_any(), machine.data["status"]);
                history.write_all(line.as_bytes())?;
            }
            match event {
                Ok(Event::Init) => listed.clear(),
                Ok(Event::InitApply(each)) => _ = listed.insert(each.name_any(), each.data),
                Ok(Event::InitDone) => _ = known.replace(std::mem::take(&mut listed)),
                Ok(Event::Apply(each)) => _ = known.borrow_mut().insert(each.name_any(), each.data),
                Ok(Event::Delete(each)) => _ = known.borrow_mut().remove(&each.name_any()),
                Err(_) => sleep(INTERVAL).await,
            }
            self.check_placements();
        }
        bail!("the watch ended")
    }

    /// By the sizes that were ordered, and not by what the controller says that it has charged.
    fn check_placements(&self) {
        let machines = self.observer.machines.borrow();
        for site in &self.rig.sites {
            let placed = machines.iter().filter_map(|(name, machine)| {
                let spec = &machine["spec"];
                let tmpfs_mb = if spec["rootDisk"]["ephemeralPool"] == true { TMPFS_MB } else { 0 };
                let memory_mb = spec["domain"]["memoryMB"].as_u64()? + tmpfs_mb;
                (spec["allocation"].is_object() && spec["hostRef"] == json!({"name": site.name}))
                    .then_some((name.as_str(), memory_mb))
            });
            self.check_room(site.name, "was given", placed.collect());
        }
    }

    async fn follow_guests(&self) -> Result<()> {
        loop {
            for site in &self.rig.sites {
                let guests = site.guests()?;
                for guest in &guests {
                    let mut seen = self.observer.guests.borrow_mut();
                    let places = seen.entry(guest.machine.clone()).or_default();
                    places.insert(format!("{} on {}", guest.uuid, site.name));
                    let at_once = guests.iter().filter(|other| other.machine == guest.machine);
                    if places.len() > 1 || at_once.count() > 1 {
                        let what = format!("{} ran twice, as {places:?}", guest.machine);
                        self.record(Counter::Duplicated, what);
                    }
                }
                let sizes = guests.iter().map(|guest| (guest.machine.as_str(), guest.memory_mb));
                self.check_room(site.name, "ran", sizes.collect());
            }
            sleep(INTERVAL).await;
        }
    }

    fn check_room(&self, host: &str, verb: &str, machines: BTreeMap<&str, u64>) {
        if machines.len() > MAX_MACHINES || machines.values().sum::<u64>() > ROOM_MB {
            self.record(Counter::Overbooked, format!("host {host} {verb} {machines:?} MiB"));
        }
    }
}
