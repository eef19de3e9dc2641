//! Where machines find their host's connection.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::RwLock;

use super::{Facts, Fault, Link};
use crate::context::Context;
use crate::watch::{Key, Topic};

#[derive(Clone)]
pub enum Connection {
    /// A host that can start no machine can still watch and delete them.
    Up {
        link: Arc<Link>,
        facts: Result<Arc<Facts>, Fault>,
    },
    Down(Fault),
}

impl Connection {
    pub fn fault(&self) -> Option<&Fault> {
        match self {
            Self::Up { facts, .. } => facts.as_ref().err(),
            Self::Down(fault) => Some(fault),
        }
    }
}

#[derive(Default)]
pub struct Connections(RwLock<HashMap<Key, Connection>>);

impl Connections {
    /// `None` while nothing is known: the host is idle, or is being connected to.
    pub fn get(&self, host: &Key) -> Option<Connection> {
        self.0.read().get(host).cloned()
    }
}

/// A host's entry in [`Connections`], withdrawn when this is dropped.
pub(super) struct Publication {
    context: Arc<Context>,
    host: Key,
}

impl Publication {
    pub fn new(context: &Arc<Context>, host: &Key) -> Self {
        Self { context: context.clone(), host: host.clone() }
    }

    pub fn set(&self, connection: Connection) {
        self.context.connections.0.write().insert(self.host.clone(), connection);
        self.context.topics.announce(&Topic::Link(self.host.clone()));
    }
}

impl Drop for Publication {
    fn drop(&mut self) {
        self.context.connections.0.write().remove(&self.host);
    }
}
