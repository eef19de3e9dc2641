//! Two controllers under leader election, and the kubelet's part in keeping them running.

use std::cell::Cell;
use std::fs;

use anyhow::{Result, ensure};
use kube::Client;
use serde_json::json;

use super::persist;
use crate::authority;
use crate::controller::Controller;
use crate::object::Object;
use crate::process::{log_of, tail};
use crate::wait::eventually;

pub struct Replicas {
    all: [Replica; 2],
    lease: Object,
}

pub struct Replica {
    pub controller: Controller,
    kubeconfig: String,
    /// Where the log of the current process begins.
    log_start: Cell<usize>,
}

impl Replica {
    async fn start(&self) -> Result<()> {
        self.log_start.set(self.controller.log().map_or(0, |log| log.len()));
        let authority = authority::certificate().display().to_string();
        let environment = [
            ("KUBECONFIG", self.kubeconfig.as_str()),
            ("SSL_CERT_FILE", &authority),
            // More is logged than by default, and so more is searched for secrets.
            ("RUST_LOG", "info,caplv=debug"),
        ];
        self.controller.start_with(&[], &environment).await
    }

    fn has_logged(&self, text: &str) -> Result<bool> {
        Ok(self.controller.log()?.split_off(self.log_start.get()).contains(text))
    }

    /// The only good reason to exit is that the API server was away.
    async fn revive(&self) -> Result<()> {
        if self.controller.is_running() {
            return Ok(());
        }
        ensure!(
            self.has_logged("lost the leader lease")?
                || self.has_logged("leader election failed")?,
            "a controller ended:\n{}",
            tail(&log_of(self.controller.name()))
        );
        self.start().await
    }
}

impl Replicas {
    pub(super) async fn start(name: &str, client: &Client, kubeconfig: &str) -> Result<Self> {
        let all = ["first", "second"].map(|which| Replica {
            controller: Controller::new(&format!("{name}-{which}"), &["--leader-elect"]),
            kubeconfig: kubeconfig.into(),
            log_start: Cell::default(),
        });
        for replica in &all {
            replica.start().await?;
        }
        let (group, namespace) = ("coordination.k8s.io/v1", Some("caplv-system"));
        Ok(Self { all, lease: Object::new(client, group, "Lease", namespace, "caplv-controller")? })
    }

    pub fn controllers(&self) -> impl Iterator<Item = &Controller> {
        self.all.iter().map(|replica| &replica.controller)
    }

    /// Starts those that have exited.
    pub(super) async fn revive(&self) -> Result<()> {
        for replica in &self.all {
            replica.revive().await?;
        }
        Ok(())
    }

    /// Waits until one leads.
    pub async fn leader(&self) -> Result<&Replica> {
        eventually("a leader", async || {
            self.revive().await?;
            Ok(self.all.iter().find(|each| each.has_logged("reconciling").unwrap_or_default()))
        })
        .await
    }

    /// The Lease is cleared and not waited out, so the dead leader's calls may still be under way.
    pub(super) async fn kill_leader(&self) -> Result<()> {
        let leader = self.leader().await?;
        leader.controller.kill();
        let free = json!({"spec": {
            "holderIdentity": null, "acquireTime": null, "renewTime": null, "leaseDurationSeconds": null,
        }});
        persist(async || self.lease.patch(free.clone()).await).await?;
        leader.start().await
    }

    /// The old leader comes back only once the standby has taken over.
    pub(super) async fn hand_over(&self) -> Result<()> {
        let leader = self.leader().await?;
        let [first, second] = &self.all;
        let standby = if std::ptr::eq(leader, first) { second } else { first };
        leader.controller.terminate().await?;
        eventually("the standby to lead", async || {
            standby.revive().await?;
            Ok(standby.has_logged("reconciling")?.then_some(()))
        })
        .await?;
        leader.start().await
    }

    /// Their children, and those that an earlier process left in its working directory.
    pub(super) fn helpers(&self) -> Result<Vec<String>> {
        let own: Vec<_> = self.controllers().flat_map(Controller::pid).collect();
        let describe = |process: fs::DirEntry| {
            let pid: u32 = process.file_name().to_str()?.parse().ok()?;
            let status = fs::read_to_string(process.path().join("status")).ok()?;
            let is_child = own.iter().any(|parent| status.contains(&format!("PPid:\t{parent}\n")));
            let directory = fs::read_link(process.path().join("cwd")).unwrap_or_default();
            let is_heir = self.controllers().any(|controller| controller.home() == directory);
            let program = status.split_whitespace().nth(1)?;
            ((is_child || is_heir) && !own.contains(&pid)).then(|| format!("{program} {pid}"))
        };
        Ok(fs::read_dir("/proc")?.flatten().filter_map(describe).collect())
    }
}
