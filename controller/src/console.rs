//! Fetches a machine's serial console from its host, with the caller's own rights.

use caplv_crds::{LibvirtHost, LibvirtMachine, ValidHost};
use kube::{Api, Client};

use crate::api::{Namespaced, in_time};
use crate::host::{self, Fault, Link};
use crate::machine::{ConsoleLog, Footprint};
use crate::ssh::KeyDirectory;
use crate::watch::Key;

#[derive(Debug, thiserror::Error)]
pub enum ConsoleError {
    /// In the API server's words.
    #[error("{0}")]
    Refused(String),
    #[error("a request to the API server failed")]
    Api(#[source] kube::Error),
    #[error("the VM of LibvirtMachine {0} has not started, so it has no console log")]
    NotStarted(Key),
    #[error("LibvirtHost {host} cannot be used: {problem}")]
    Host { host: Key, problem: String },
    #[error("failed to make a directory for the SSH key in /dev/shm")]
    KeyDirectory(#[from] std::io::Error),
    #[error("failed to read the log on the host")]
    Read(#[from] host::Error),
}

impl From<kube::Error> for ConsoleError {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) => Self::Refused(status.message),
            error => Self::Api(error),
        }
    }
}

/// What the guest has written, as far as its host has kept it.
pub async fn console(client: &Client, key: &Key) -> Result<Vec<u8>, ConsoleError> {
    let machine: LibvirtMachine = read(client, key).await?;
    let not_started = || ConsoleError::NotStarted(key.clone());
    let (footprint, host) =
        Footprint::of(&machine).zip(machine.spec.host_name()).ok_or_else(not_started)?;

    let host = key.sibling(host);
    let unusable = |problem| ConsoleError::Host { host: host.clone(), problem };
    let faulty = |fault: Fault| unusable(fault.message);
    let spec = ValidHost::parse(&read::<LibvirtHost>(client, &host).await?)
        .map_err(|findings| unusable(findings.to_string()))?;
    let route = host::route(client, &key.namespace, &spec).await?.map_err(faulty)?;
    let keys = KeyDirectory::create()?;
    let (link, _events) = Link::open(&keys, &route, spec.uri.mode).await.map_err(faulty)?;
    ConsoleLog::of(&footprint).read(&link, u32::MAX).await?.ok_or_else(not_started)
}

async fn read<K: Namespaced>(client: &Client, key: &Key) -> kube::Result<K> {
    in_time(Api::namespaced(client.clone(), &key.namespace).get(&key.name)).await
}
