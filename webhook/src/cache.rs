//! Keeps what the rules ask about current, from three watches.

use std::collections::HashSet;
use std::fmt::Debug;
use std::mem;
use std::pin::pin;
use std::sync::Arc;

use caplv_crds::{Kind, Known, Lean, LibvirtCluster, LibvirtHost, LibvirtMachine, ObjectKey};
use futures::StreamExt;
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Client};
use parking_lot::{RwLock, RwLockReadGuard};
use tokio::sync::oneshot;

/// A parsed page, not the index, sets the peak of memory.
const PAGE_SIZE: u32 = 200;

type Forget = fn(&mut Known, &ObjectKey);

#[derive(Default)]
pub(crate) struct Cache(RwLock<Known>);

impl Cache {
    /// Starts the watches, and returns once each has listed its kind.
    pub async fn synced(client: &Client) -> Arc<Self> {
        let cache = Arc::<Self>::default();
        futures::future::join_all([
            cache.watch::<LibvirtHost>(client, |known, key| drop(known.hosts.remove(key))),
            cache.watch::<LibvirtCluster>(client, |known, key| known.clusters.remove(key)),
            cache.watch::<LibvirtMachine>(client, |known, key| drop(known.claims.remove(key))),
        ])
        .await;
        cache
    }

    pub fn read(&self) -> RwLockReadGuard<'_, Known> {
        self.0.read()
    }

    fn watch<K: Kind + Debug>(
        self: &Arc<Self>,
        client: &Client,
        forget: Forget,
    ) -> oneshot::Receiver<()> {
        let (listed, synced) = oneshot::channel();
        tokio::spawn(self.clone().follow::<K>(Api::all(client.clone()), forget, listed));
        synced
    }

    async fn follow<K: Kind + Debug>(
        self: Arc<Self>,
        api: Api<Lean<K>>,
        forget: Forget,
        listed: oneshot::Sender<()>,
    ) {
        let config = watcher::Config::default().page_size(PAGE_SIZE);
        let mut events = pin!(watcher(api, config).default_backoff());
        let mut listed = Some(listed);
        // A new list is applied in place. What it did not mention was deleted in the meantime.
        let (mut present, mut unmentioned) = (HashSet::new(), HashSet::new());
        while let Some(event) = events.next().await {
            match event {
                Ok(watcher::Event::Init) => unmentioned.extend(present.drain()),
                Ok(
                    watcher::Event::Apply(Lean(mut object))
                    | watcher::Event::InitApply(Lean(mut object)),
                ) => {
                    let key = ObjectKey::of(&object);
                    unmentioned.remove(&key);
                    present.insert(key);
                    object.meta_mut().annotations = None;
                    object.add_to(&mut self.0.write());
                }
                Ok(watcher::Event::Delete(object)) => {
                    let key = ObjectKey::of(&object);
                    present.remove(&key);
                    forget(&mut self.0.write(), &key);
                }
                Ok(watcher::Event::InitDone) => {
                    for key in mem::take(&mut unmentioned) {
                        forget(&mut self.0.write(), &key);
                    }
                    listed.take().map(|listed| listed.send(()));
                }
                Err(error) => {
                    tracing::warn!(kind = %K::kind(&()), %error, "watch failed; retrying")
                }
            }
        }
    }
}
