use bytes::Bytes;
use uuid::Uuid;

use crate::wire::procedure;
use crate::wire::xdr::Decode;
use crate::{Client, Error, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Network {
    pub name: String,
    pub uuid: Uuid,
}

impl Decode for Network {
    fn decode(input: &mut Bytes) -> Result<Self> {
        Decode::decode(input).map(|(name, uuid)| Self { name, uuid })
    }
}

impl Client {
    /// Every network, with whether it is active.
    pub async fn networks(&self) -> Result<Vec<(Network, bool)>> {
        optional(self.list(procedure::NETWORKS).await)
    }
}

/// A host that uses only bridges may have no network driver, or no `virtnetworkd`: it has no networks.
pub(crate) fn optional<T: Default>(result: Result<T>) -> Result<T> {
    match result {
        Err(Error::Daemon { .. }) => Ok(T::default()),
        result => result,
    }
}
