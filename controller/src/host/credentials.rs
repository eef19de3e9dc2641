//! From a host's spec and Secrets to the way there.

use caplv_crds::keys::HOST_FINALIZER;
use caplv_crds::{Fingerprint, Kind, SshAddress, ValidHost};
use kube::{Client, ResourceExt};

use super::{Fault, Pass, Reason};
use crate::api::{is_deleting, read_secret};
use crate::ssh::{Credentials, Endpoint, Route};
use crate::watch::{Key, Topic};

const PRIVATE_KEY: &str = "ssh-privatekey";
const CERTIFICATE: &str = "ssh-certificate";

pub(super) type SecretVersions = Vec<Option<String>>;

/// Puts the finalizer on the host's Secrets, since deleting a machine needs them.
pub(super) async fn keep_secrets(pass: &Pass<'_>) -> kube::Result<SecretVersions> {
    let cache = &pass.context.caches.secrets;
    let mut versions = Vec::new();
    for name in pass.host.secret_names() {
        let key = pass.key.sibling(name);
        pass.interests.add(Topic::Secret(key.clone()));
        let secret = match cache.get(&key) {
            Some(secret) if !is_deleting(&*secret) => {
                Some(pass.context.set_finalizer(cache, secret, HOST_FINALIZER, true).await?)
            }
            other => other,
        };
        versions.push(secret.and_then(|secret| secret.resource_version()));
    }
    Ok(versions)
}

pub async fn route(
    client: &Client,
    namespace: &str,
    host: &ValidHost,
) -> kube::Result<Result<Route, Fault>> {
    let target =
        endpoint(client, namespace, host.uri.address.clone(), host.fingerprint, &host.secret_name)
            .await?;
    let jump = match &host.jump_host {
        Some(jump) => Some(
            endpoint(
                client,
                namespace,
                jump.address.clone(),
                Some(jump.fingerprint),
                &jump.secret_name,
            )
            .await?,
        ),
        None => None,
    };
    Ok(target.and_then(|target| Ok(Route { jump: jump.transpose()?, target })))
}

async fn endpoint(
    client: &Client,
    namespace: &str,
    address: SshAddress,
    pin: Option<Fingerprint>,
    secret_name: &str,
) -> kube::Result<Result<Endpoint, Fault>> {
    let Some(secret) = read_secret(client, &Key::new(namespace, secret_name)).await? else {
        return Ok(Err(Reason::SecretNotFound
            .because(format!("Secret {secret_name} does not exist in this namespace"))));
    };
    let mut data = secret.data.unwrap_or_default();
    let mut take = |key| data.remove(key).map(|value| value.0).filter(|value| !value.is_empty());
    let Some(private_key) = take(PRIVATE_KEY) else {
        return Ok(Err(
            Reason::InvalidSSHKey.because(format!("Secret {secret_name} has no key {PRIVATE_KEY}"))
        ));
    };
    let credentials = Credentials { private_key, certificate: take(CERTIFICATE) };
    Ok(Ok(Endpoint::new(address, pin, credentials)))
}
