//! The fields of Cluster API's IPAM objects that we read and write.

use std::net::IpAddr;

use caplv_crds::ip_pool::IpPoolRef;
use caplv_crds::value::ip;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::{CustomResource, ResourceExt};
use serde::{Deserialize, Serialize};

use crate::watch::Key;

#[derive(CustomResource, Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[kube(
    group = "ipam.cluster.x-k8s.io",
    version = "v1beta2",
    kind = "IPAddressClaim",
    root = "Claim",
    namespaced,
    status = "ClaimStatus",
    schema = "disabled"
)]
#[serde(default, rename_all = "camelCase")]
pub struct ClaimSpec {
    pub cluster_name: String,
    pub pool_ref: IpPoolRef,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClaimStatus {
    pub address_ref: Option<Named>,
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct Named {
    pub name: String,
}

#[derive(CustomResource, Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[kube(
    group = "ipam.cluster.x-k8s.io",
    version = "v1beta2",
    kind = "IPAddress",
    plural = "ipaddresses",
    root = "Address",
    namespaced,
    schema = "disabled"
)]
#[serde(default, rename_all = "camelCase")]
pub struct AddressSpec {
    claim_ref: Named,
    address: String,
    prefix: i64,
    gateway: String,
}

impl Address {
    pub fn claim(&self) -> Key {
        Key::new(&self.namespace().unwrap_or_default(), &self.spec.claim_ref.name)
    }

    pub fn ip(&self) -> Result<IpAddr, String> {
        self.parse(&self.spec.address)
    }

    /// As a NIC's `addresses` spell it.
    pub fn with_prefix(&self) -> String {
        format!("{}/{}", self.spec.address, self.spec.prefix)
    }

    pub fn gateway(&self) -> Result<Option<IpAddr>, String> {
        Some(&self.spec.gateway).filter(|it| !it.is_empty()).map(|it| self.parse(it)).transpose()
    }

    fn parse(&self, text: &str) -> Result<IpAddr, String> {
        ip::reachable(text).map_err(|fault| format!("IPAddress {}: {fault}", self.name_any()))
    }
}
