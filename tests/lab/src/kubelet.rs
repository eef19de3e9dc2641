//! What a kubelet sends to its cluster, for tests that boot none.

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use kube::{Client, Config};
use rcgen::{CertificateParams, DistinguishedName, DnType, KeyPair};
use serde_json::{Value, json};

use crate::namespace::{Namespace, manifest};
use crate::object::{Object, merged, text};

pub const CERTIFICATES: &str = "certificates.k8s.io/v1";

/// Who a provisioned machine's kubelet is.
#[derive(Clone)]
pub struct Kubelet {
    pub name: String,
    pub uuid: String,
    /// Its first address, unless that comes from DHCP and is not known yet.
    pub address: Option<String>,
}

impl Kubelet {
    /// Waits until the machine is provisioned.
    pub async fn of(machine: &Object) -> Result<Self> {
        let machine = machine.provisioned().await?;
        let mut addresses = machine["status"]["addresses"].as_array().into_iter().flatten();
        let address = addresses.find(|address| address["type"] == "InternalIP");
        Ok(Self {
            name: text(&machine, "/status/artifacts/domainName")?.into(),
            uuid: text(&machine, "/spec/domain/uuid")?.into(),
            address: address.and_then(|address| address["address"].as_str()).map(Into::into),
        })
    }

    pub fn provider_id(&self) -> String {
        format!("libvirt:///{}", self.uuid)
    }

    pub fn user(&self) -> String {
        format!("system:node:{}", self.name)
    }

    /// Creates its Node, with `patch` over the whole object.
    pub async fn register(&self, namespace: &Namespace, patch: Value) -> Result<Object> {
        let mut node = manifest("v1", "Node", &self.name, json!({}));
        node["status"] = json!({"nodeInfo": {"systemUUID": self.uuid}});
        Object::create(&namespace.client, &merged(node, &patch)).await
    }

    /// Its request for a serving certificate with its name, its address and `more`.
    pub fn serving_request(&self, name: &str, more: &[&str]) -> Result<Value> {
        let names = [&self.name].into_iter().chain(&self.address).map(String::as_str);
        let names: Vec<_> = names.chain(more.iter().copied()).collect();
        self.request(name, "kubelet-serving", "server auth", &names)
    }

    /// A CertificateSigningRequest with a new key, named after the Node and `name`.
    pub fn request(&self, name: &str, signer: &str, usage: &str, names: &[&str]) -> Result<Value> {
        let mut parameters =
            CertificateParams::new(Vec::from_iter(names.iter().map(ToString::to_string)))?;
        parameters.distinguished_name = DistinguishedName::new();
        parameters.distinguished_name.push(DnType::OrganizationName, "system:nodes");
        parameters.distinguished_name.push(DnType::CommonName, self.user());
        let request = parameters.serialize_request(&KeyPair::generate()?)?.pem()?;
        let spec = json!({
            "request": BASE64_STANDARD.encode(request),
            "signerName": format!("kubernetes.io/{signer}"),
            "usages": ["digital signature", usage],
        });
        Ok(manifest(
            CERTIFICATES,
            "CertificateSigningRequest",
            &format!("{}-{name}", self.name),
            spec,
        ))
    }

    /// A client with the identity of its client certificate.
    pub async fn client(&self) -> Result<Client> {
        client_as(&self.user(), &["system:nodes"]).await
    }
}

/// A client whose requests the API server takes for this user's.
pub async fn client_as(user: &str, groups: &[&str]) -> Result<Client> {
    let mut config = Config::infer().await?;
    config.auth_info.impersonate = Some(user.into());
    config.auth_info.impersonate_groups = Some(groups.iter().map(ToString::to_string).collect());
    Ok(config.try_into()?)
}
