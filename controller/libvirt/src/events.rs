use tokio::sync::mpsc;

use crate::wire::packet::Packet;
use crate::wire::procedure::{self, DOMAIN_EVENT, NETWORK_EVENT, POOL_EVENT};
use crate::wire::xdr::Decode;
use crate::{Client, Domain, Result};

/// Something was defined, started, stopped or removed. Events say where to look, not what is there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    Domain(Domain),
    Pool,
    Network,
}

impl Event {
    pub(crate) fn parse(mut packet: Packet) -> Result<Option<Self>> {
        Ok(match packet.header.procedure {
            DOMAIN_EVENT => {
                let (_callback, domain): (i32, Domain) = Decode::decode(&mut packet.payload)?;
                Some(Self::Domain(domain))
            }
            POOL_EVENT => Some(Self::Pool),
            NETWORK_EVENT => Some(Self::Network),
            _ => None,
        })
    }
}

/// The events that [`Client::subscribe`] asked for.
pub struct Events(pub(crate) mpsc::Receiver<Event>);

impl Events {
    /// `None` once the connection has ended.
    pub async fn next(&mut self) -> Option<Event> {
        self.0.recv().await
    }
}

impl Client {
    /// Asks for the life-cycle events of every domain, pool and network.
    pub async fn subscribe(&self) -> Result<()> {
        const LIFECYCLE_OF_ANY: (i32, Option<()>) = (0, None);
        let (domains, pools, networks) = tokio::join!(
            self.call::<()>(procedure::WATCH_DOMAINS, LIFECYCLE_OF_ANY),
            self.call::<()>(procedure::WATCH_POOLS, LIFECYCLE_OF_ANY),
            self.call::<()>(procedure::WATCH_NETWORKS, LIFECYCLE_OF_ANY),
        );
        domains.and(pools).and(crate::network::optional(networks))
    }
}
