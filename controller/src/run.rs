//! The controller's life: fill the caches, win the election, work, and leave nothing running.

use std::sync::Arc;

use kube::Client;
use tokio::time::Instant;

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
    let (started, mut election) = (Instant::now(), None);
    let begin = || {
        tracing::info!("reconciling");
        context.leading.set(()).ok();
        std::future::pending()
    };
    let lead = async {
        context.caches.caught_up(started).await;
        synced(Metrics(context.clone()));
        if !context.options.leader_elect {
            return begin().await;
        }
        let election = election.insert(Election::enter(&context).await?);
        election.won().await?;
        let succeed = async {
            // Or it might build a machine that the last leader deleted, or give its room away twice.
            context.caches.caught_up(Instant::now()).await;
            begin().await
        };
        tokio::select! {
            never = succeed => never,
            lost = election.lost() => Err(lost),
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
