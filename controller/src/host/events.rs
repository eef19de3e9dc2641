//! Turns a host's libvirt events into topics.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use caplv_libvirt::{Event, Events};
use tokio::sync::Notify;

use crate::watch::{Key, Topic, Topics};

/// Runs until the connection ends, and then wakes the host's worker.
pub(super) struct EventPump {
    inventory_changed: Arc<AtomicBool>,
}

impl EventPump {
    pub fn start(mut events: Events, host: Key, topics: Arc<Topics>, worker: Arc<Notify>) -> Self {
        let inventory_changed = Arc::<AtomicBool>::default();
        let changed = inventory_changed.clone();
        tokio::spawn(async move {
            while let Some(event) = events.next().await {
                if matches!(event, Event::Pool(_) | Event::Network) {
                    changed.store(true, Ordering::Release);
                    worker.notify_one();
                }
                match event {
                    Event::Domain(domain) => {
                        topics.announce(&Topic::Libvirt(domain.uuid));
                        topics
                            .announce(&Topic::DomainName { host: host.clone(), name: domain.name });
                    }
                    Event::Pool(pool) => {
                        topics.announce(&Topic::Libvirt(pool.uuid));
                        topics.announce(&Topic::Pool { host: host.clone(), name: pool.name });
                    }
                    Event::PoolRefreshed(pool) => {
                        topics.announce(&Topic::Volumes { host: host.clone(), pool: pool.name })
                    }
                    Event::Network => {}
                }
            }
            worker.notify_one();
        });
        Self { inventory_changed }
    }

    /// Whether a pool or network has changed since this was last asked.
    pub fn take_inventory_change(&self) -> bool {
        self.inventory_changed.swap(false, Ordering::AcqRel)
    }
}
