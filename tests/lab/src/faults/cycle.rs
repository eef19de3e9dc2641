//! One machine, from its creation to its removal.

use anyhow::Result;
use serde_json::Value;
use tokio::time::sleep;

use super::findings::Counter;
use super::order::{Fate, Order};
use super::{Campaign, persist};
use crate::object::condition;
use crate::wait::eventually_within;

impl Campaign {
    pub async fn cycle(&self, order: &Order) -> Result<()> {
        self.create(order).await?;
        self.remove(&order.name).await
    }

    /// Returns once the machine has met its fate, or is stuck.
    pub async fn create(&self, Order { name, manifest, bootstrap, fate }: &Order) -> Result<()> {
        let namespace = &self.rig.namespace;
        let machine = namespace.machine_named(name)?;
        persist(async || namespace.apply(manifest.clone()).await).await?;
        persist(async || machine.adopt_with(bootstrap).await).await?;
        let status = || self.observer.machine(name)["status"].take();
        match *fate {
            Fate::Runs => {
                let runs = async || status()["ready"] == true && self.observer.has_run(name);
                self.expect(name, "run", runs).await
            }
            Fate::Refused(reason) => {
                self.expect(name, "fail", async || status()["failureReason"] == reason).await
            }
            Fate::DeletedAfter(delay) => sleep(delay).await,
        }
        Ok(())
    }

    pub async fn remove(&self, name: &str) -> Result<()> {
        let namespace = &self.rig.namespace;
        let machine = namespace.machine_named(name)?;
        persist(async || machine.delete().await).await?;
        let is_gone = async || {
            self.observer.machine(name).is_null() && machine.exists().await.is_ok_and(|it| !it)
        };
        self.expect(name, "go", is_gone).await;
        let secret = namespace.object("Secret", &format!("{name}-bootstrap"))?;
        persist(async || tokio::try_join!(machine.owner.delete(), secret.delete())).await.map(drop)
    }

    /// No fault is injected while a machine is overdue: the next restart would hide a lost wake-up.
    async fn expect(&self, name: &str, verb: &str, done: impl AsyncFn() -> bool) {
        let within = async |deadline| {
            eventually_within(deadline, verb, async || Ok(done().await.then_some(()))).await.is_ok()
        };
        if within(self.patience).await {
            return;
        }
        let state = || {
            let machine: Value = self.observer.machine(name);
            let (host, ready) = (&machine["spec"]["hostRef"]["name"], condition(&machine, "Ready"));
            format!("on {host}, {}: {}", ready["reason"], ready["message"])
        };
        self.say(&format!("{name} is slow to {verb}: {}", state()));
        self.overdue.update(|count| count + 1);
        if !within(self.patience * 4).await {
            self.record(Counter::Stuck, format!("{name} did not {verb}: {}", state()));
        }
        self.overdue.update(|count| count - 1);
    }
}
