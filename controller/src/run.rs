//! The controller's life: fill the caches, win the election, work, and leave nothing running.

use std::sync::Arc;

use kube::Client;

use crate::context::{Context, Options};
use crate::leader::Election;
use crate::metrics::Metrics;
use crate::ssh::KeyDirectory;
use crate::wiring;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("failed to make a directory for SSH keys in /dev/shm")]
    KeyDirectory(#[source] std::io::Error),
    #[error("leader election failed")]
    Election(#[source] Box<kube_lease_manager::LeaseManagerError>),
    #[error("lost the leader lease")]
    Deposed,
}

/// Reconciles until `shutdown`. Calls `synced` once the caches are full, leader or not.
///
/// Work in progress is dropped, not drained: every step is safe to interrupt.
pub async fn run(
    client: Client,
    options: Options,
    synced: impl FnOnce(Metrics),
    shutdown: impl Future<Output = ()>,
) -> Result<(), Error> {
    let keys = KeyDirectory::create().map_err(Error::KeyDirectory)?;
    let context = Arc::new(Context::new(client, options, keys));
    let mut election = None;
    let lead = async {
        context.caches.synced().await;
        synced(Metrics(context.clone()));
        if context.options.leader_elect {
            election.insert(Election::enter(&context).await?).won().await?;
        }
        tracing::info!("reconciling");
        context.leading.set(()).ok();
        match &mut election {
            Some(election) => Err(election.lost().await),
            None => std::future::pending().await,
        }
    };
    let result = tokio::select! {
        () = wiring::watch_everything(&context) => Ok(()),
        () = shutdown => Ok(()),
        result = lead => result,
    };
    context.stop.cancel();
    context.keys.erase();
    if let Some(election) = election {
        election.resign().await;
    }
    result
}
