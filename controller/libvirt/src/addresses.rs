//! The addresses that libvirt's networks have leased to a running domain.

use std::net::IpAddr;

use uuid::Uuid;

use crate::domain::handle;
use crate::wire::procedure;
use crate::{Client, Result};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct InterfaceAddress {
    /// In lower case.
    pub mac: String,
    pub address: IpAddr,
}

impl Client {
    pub async fn leases(&self, uuid: Uuid) -> Result<Vec<InterfaceAddress>> {
        const FROM_LEASES: u32 = 0;
        type Interface = (String, Option<String>, Vec<(i32, String, u32)>);
        let interfaces: Vec<Interface> =
            self.call(procedure::DOMAIN_ADDRESSES, (handle(uuid), FROM_LEASES, 0)).await?;
        let addresses = interfaces.into_iter().flat_map(|(_device, mac, addresses)| {
            // Bounded, since it is copied for each address.
            let mac = mac.filter(|mac| mac.len() == "00:00:00:00:00:00".len());
            addresses.into_iter().filter_map(move |(_family, address, _prefix)| {
                Some(InterfaceAddress { mac: mac.clone()?, address: address.parse().ok()? })
            })
        });
        Ok(addresses.collect())
    }
}
