//! Leader election through a Lease in the controller's own namespace.

use std::time::Duration;

use k8s_openapi::api::coordination::v1::Lease;
use kube::Api;
use kube_lease_manager::{LeaseManager, LeaseManagerBuilder, LeaseManagerError};
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use crate::context::Context;
use crate::identity::derived_uuid;
use crate::{Error, Options};

const LEASE_SECONDS: u64 = 15;
const RENEW_SECONDS_AHEAD: u64 = 11;
/// A leader that has seen no renewal for this long stops, before another can take the lease.
const UNRENEWED_LIMIT: Duration = Duration::from_secs(12);

pub struct Election {
    leading: watch::Receiver<bool>,
    task: JoinHandle<Result<LeaseManager, LeaseManagerError>>,
    leases: Api<Lease>,
    name: String,
}

/// Controllers that serve different objects do not compete.
fn lease_name(options: &Options) -> String {
    let Options { namespace, watch_filter, .. } = options;
    match (namespace, watch_filter) {
        (None, None) => "caplv-controller".into(),
        _ => {
            let scope = [namespace, watch_filter].map(|part| part.as_deref().unwrap_or_default());
            format!("caplv-controller-{}", derived_uuid(&scope).simple())
        }
    }
}

impl Election {
    pub async fn enter(context: &Context) -> Result<Self, Error> {
        let (client, name) = (context.client.clone(), lease_name(&context.options));
        let manager = LeaseManagerBuilder::new(client.clone(), &name)
            .with_namespace(client.default_namespace())
            .with_duration(LEASE_SECONDS)
            .with_grace(RENEW_SECONDS_AHEAD)
            .build()
            .await
            .map_err(|error| Error::Election(error.into()))?;
        tracing::info!(lease = name, "waiting to lead");
        let (leading, task) = manager.watch().await;
        Ok(Self { leading, task, leases: Api::default_namespaced(client), name })
    }

    pub async fn won(&mut self) -> Result<(), Error> {
        self.leading.wait_for(|leading| *leading).await.map(drop).map_err(|_| Error::Deposed)
    }

    pub async fn lost(&mut self) -> Error {
        tokio::select! {
            _ = self.leading.wait_for(|leading| !leading) => {}
            () = unrenewed(&self.leases, &self.name) => {}
        }
        Error::Deposed
    }

    /// Gives the lease up, so that a successor need not wait for it to expire.
    pub async fn resign(self) {
        drop(self.leading);
        timeout(Duration::from_secs(5), self.task).await.ok();
    }
}

/// The lease manager goes on leading while it cannot reach the API server. Hosts may still be in reach.
async fn unrenewed(leases: &Api<Lease>, name: &str) {
    let (mut renewal, mut deadline) = (None, Instant::now() + UNRENEWED_LIMIT);
    while let Ok(lease) = timeout_at(deadline, async {
        sleep(Duration::from_secs(1)).await;
        leases.get(name).await
    })
    .await
    {
        let seen = lease.ok().and_then(|lease| lease.spec?.renew_time);
        if seen.is_some() && seen != renewal {
            (renewal, deadline) = (seen, Instant::now() + UNRENEWED_LIMIT);
        }
    }
}
