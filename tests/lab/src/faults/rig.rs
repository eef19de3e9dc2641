//! All that a campaign runs on. The lab plays Cluster API, and nothing collects garbage.

use std::fs;
use std::net::Ipv4Addr;

use anyhow::Result;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::NAMESPACE;
use super::replicas::Replicas;
use super::site::Site;
use crate::host::Mode;
use crate::ipam::{Ipam, Pool};
use crate::management::ApiServer;
use crate::namespace::{LAB, Namespace, secret};
use crate::process::Daemon;
use crate::servers::{PASSWORD, USERNAME, Web};

/// The cluster whose machines' image is staged, and that image's volume.
pub const STAGED: &str = "staged";
pub const STAGED_VOLUME: &str = "staged.raw";
/// The cluster that has a managed network, which has this name too, and the one host that it is on.
pub const PRIVATE: &str = "private";
pub const PRIVATE_HOST: &str = "a";
pub const ADDRESS_POOL: &str = "blank";
pub const HOSTS: [(&str, Mode); 3] =
    [(PRIVATE_HOST, Mode::System), ("b", Mode::System), ("c", Mode::Session)];

pub struct Rig {
    /// Starts the names of its logs.
    pub(super) name: String,
    pub replicas: Replicas,
    pub namespace: Namespace,
    pub sites: Vec<Site>,
    pub(super) ipam: Ipam,
    pub(super) image: Vec<u8>,
    /// The controllers' kubeconfig.
    pub(super) account: String,
    _servers: (Web, Daemon),
    pub(super) api_server: ApiServer,
}

impl Rig {
    pub(super) async fn start(name: &str) -> Result<Self> {
        let (api_server, web) = tokio::try_join!(ApiServer::start(name, ""), Web::start())?;
        let (webhook, account) = api_server.install_caplv(name, Vec::new()).await?;
        let namespace = Namespace::on(&api_server.kubeconfig, name, NAMESPACE, &[]).await?;
        let replicas = Replicas::start(name, &namespace.client, &account).await?;
        let opened = HOSTS.map(|(name, mode)| Site::open(&namespace, name, mode));
        let sites = futures::future::try_join_all(opened).await?;

        let mut image = vec![0; 4 << 20];
        fastrand::Rng::with_seed(0).fill(&mut image);
        fs::write(web.file(STAGED_VOLUME), &image)?;
        let login = json!({"username": USERNAME, "password": PASSWORD});
        namespace.apply(secret("login", "kubernetes.io/basic-auth", login)).await?;
        let source = json!({"type": "HTTPS", "https": {
            "url": web.url(&format!("private/{STAGED_VOLUME}")),
            "sha256": hex::encode(Sha256::digest(&image)),
            "credentialsSecretRef": {"name": "login"},
        }});
        let base_image = json!({"pool": "default", "volumeName": STAGED_VOLUME, "source": source});
        let network = json!({"name": PRIVATE, "subnet": "10.42.0.0/24"});
        tokio::try_join!(
            namespace.add_cluster(LAB, json!({})),
            namespace.add_cluster(STAGED, json!({"baseImage": base_image})),
            namespace.add_cluster(PRIVATE, json!({"managedNetwork": network})),
        )?;

        let ipam = Ipam::start(&namespace.client, NAMESPACE);
        let addresses = (10..40).map(|last| Ipv4Addr::new(203, 0, 113, last).into()).collect();
        ipam.set_pool(ADDRESS_POOL, Pool { addresses, prefix: 24, gateway: None });
        let (name, _servers) = (name.to_owned(), (web, webhook));
        Ok(Self { name, replicas, namespace, sites, ipam, image, account, _servers, api_server })
    }
}
