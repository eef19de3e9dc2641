//! What is left once every machine is gone.

use std::fs;

use anyhow::Result;

use super::findings::Counter::{ForeignTouched, Leaked, SecretsInLogs};
use super::findings::Finding;
use super::rig::{Rig, STAGED_VOLUME};
use super::site::Site;
use super::{Campaign, NAMESPACE, persist};
use crate::object::text;
use crate::wait::eventually_within;

impl Campaign {
    /// Claims and processes take a moment to go, so only what stays is counted.
    pub async fn audit(&self) -> Result<()> {
        let mut found = Vec::new();
        let clean = eventually_within(self.patience, "a clean audit", async || {
            found = persist(async || self.rig.leftovers().await).await?;
            found.retain(|finding| !self.findings.has(finding));
            Ok(found.is_empty().then_some(()))
        });
        if let Err(error) = clean.await
            && found.is_empty()
        {
            return Err(error);
        }
        let secrets = self.rig.secrets_in_logs().await?;
        for (counter, what) in
            found.into_iter().chain(secrets.into_iter().map(|it| (SecretsInLogs, it)))
        {
            self.record(counter, what);
        }
        Ok(())
    }

    /// Counts a finding, and shows what the controllers last logged of the machines that it names.
    pub(super) fn record(&self, counter: super::Counter, what: String) {
        if self.findings.has(&(counter, what.clone())) {
            return;
        }
        let is_machine =
            |word: &&str| word.strip_prefix('m').is_some_and(|n| n.parse::<u32>().is_ok());
        let logs: String = self.rig.replicas.controllers().flat_map(|it| it.log()).collect();
        for name in what.split(|c: char| !c.is_alphanumeric()).filter(is_machine) {
            let object = format!("object={NAMESPACE}/{name}}}");
            let mut lines: Vec<_> = logs.lines().filter(|line| line.contains(&object)).collect();
            lines.sort_unstable();
            eprintln!("{}", lines[lines.len().saturating_sub(30)..].join("\n"));
        }
        self.findings.add(counter, what);
    }
}

impl Rig {
    async fn leftovers(&self) -> Result<Vec<Finding>> {
        let mut found = Vec::new();
        for site in &self.sites {
            found.extend(site.leftovers(&self.image).await?);
        }
        for claim in self.ipam.claims().await? {
            found.push((Leaked, format!("claim {}", text(&claim, "/metadata/name")?)));
        }
        found.extend(
            self.key_files().await?.iter().map(|file| (Leaked, format!("key file {file}"))),
        );

        // A leader has one `ssh` for each host.
        let is_up = self.replicas.controllers().any(|controller| controller.is_running());
        let helpers = self.replicas.helpers()?;
        if helpers.len() > if is_up { self.sites.len() } else { 0 } {
            found.push((Leaked, format!("some of the processes {helpers:?}")));
        }
        Ok(found)
    }
}

impl Site {
    async fn leftovers(&self, image: &[u8]) -> Result<Vec<Finding>> {
        let (mut holdings, strangers) = tokio::try_join!(self.holdings(), self.strangers())?;
        // A staged image outlives its machines, but only whole and with the marker that says so.
        let staged = format!("{}/{STAGED_VOLUME}", self.mode.pool_path());
        let is_marker = |line: &String| line.contains("/caplv-") && line.contains(".sha256-");
        if holdings.iter().any(is_marker)
            && fs::read(self.host.path(&staged)?).is_ok_and(|content| content == image)
        {
            holdings.retain(|line| !is_marker(line) && !line.ends_with(&staged));
        }
        // A daemon that dies in a destroy can leave this file of its own with no domain behind it.
        // What runs is counted by its process.
        holdings.retain(|line| !line.starts_with("running ") || self.furnished.contains(line));
        let guests = self.guests()?;
        let guests = guests.iter().map(|guest| format!("QEMU of {}", guest.machine));
        let new = holdings.difference(&self.furnished).cloned().chain(guests);
        let lost =
            self.furnished.difference(&holdings).chain(self.untouched.difference(&strangers));
        let leaked = new.map(|what| (Leaked, format!("{what} on host {}", self.name)));
        let touched = lost.map(|what| (ForeignTouched, format!("host {} had {what}", self.name)));
        Ok(leaked.chain(touched).collect())
    }
}
