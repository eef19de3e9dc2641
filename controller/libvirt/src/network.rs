use bytes::Bytes;
use uuid::Uuid;

use crate::wire::procedure;
use crate::wire::xdr::{Decode, Encode};
use crate::xml::{self, NatNetwork, NetworkDescription};
use crate::{Client, Error, Result};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Network {
    pub name: String,
    pub uuid: Uuid,
}

impl Decode for Network {
    fn decode(input: &mut Bytes) -> Result<Self> {
        Decode::decode(input).map(|(name, uuid)| Self { name, uuid })
    }
}

impl Encode for Network {
    fn encode(&self, out: &mut Vec<u8>) {
        (self.name.as_str(), self.uuid).encode(out);
    }
}

/// The daemon finds a network by its UUID alone.
impl Client {
    /// Every network, with whether it is active.
    pub async fn networks(&self) -> Result<Vec<(Network, bool)>> {
        self.list(procedure::NETWORKS).await
    }

    /// The same, and none if the network driver does not answer.
    pub async fn usable_networks(&self) -> Result<Vec<(Network, bool)>> {
        optional(self.networks().await)
    }

    pub async fn describe_network(&self, network: &Network) -> Result<NetworkDescription> {
        xml::parse(&self.call::<String>(procedure::NETWORK_XML, (network, 0)).await?)
    }

    pub async fn define_network(&self, definition: &NatNetwork) -> Result<()> {
        self.call(procedure::NETWORK_DEFINE, definition.to_xml().as_str()).await
    }

    /// Starts it now and at every boot.
    pub async fn start_network(&self, network: &Network) -> Result<()> {
        self.call::<()>(procedure::NETWORK_SET_AUTOSTART, (network, true)).await?;
        self.call(procedure::NETWORK_START, network).await
    }

    pub async fn stop_network(&self, network: &Network) -> Result<()> {
        self.call(procedure::NETWORK_STOP, network).await
    }

    pub async fn undefine_network(&self, network: &Network) -> Result<()> {
        self.call(procedure::NETWORK_UNDEFINE, network).await
    }
}

/// A host that uses only bridges may have no network driver, or no `virtnetworkd`: it has no networks.
pub(crate) fn optional<T: Default>(result: Result<T>) -> Result<T> {
    match result {
        Err(Error::Daemon { .. }) => Ok(T::default()),
        result => result,
    }
}
