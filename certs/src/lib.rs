//! Serving TLS for caplv's webhook: a key pair from files that follows their renewal, or a
//! self-signed one for development.

mod expiry;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::RwLock;
use rustls::ServerConfig;
use rustls::crypto::aws_lc_rs;
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;

/// The Issuers and Certificates with which cert-manager makes the pair.
pub const MANIFESTS: &str = include_str!("../certificate.yaml");

/// The kubelet swaps a Secret's files through a symlink, which polling follows and inotify on a
/// file does not.
const POLL_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}: {cause}", path.display())]
    Read { path: PathBuf, cause: std::io::Error },
    #[error("the certificate is not valid PEM: {0}")]
    Certificate(pem::Error),
    /// Without the parser's own message, which can quote a line of the key.
    #[error("the key file holds no private key in PEM")]
    Key,
    #[error("the certificate and key cannot be served: {0}")]
    Pair(#[from] rustls::Error),
    #[error("cannot make a self-signed certificate: {0}")]
    SelfSigned(#[from] rcgen::Error),
}

/// Where a certificate chain and its key are, both in PEM.
#[derive(Clone, Debug)]
pub struct Files {
    pub certificate: PathBuf,
    pub key: PathBuf,
}

impl Files {
    async fn load(&self) -> Result<CertifiedKey, Error> {
        let read = async |path: &PathBuf| {
            tokio::fs::read(path).await.map_err(|cause| Error::Read { path: path.clone(), cause })
        };
        parse(&read(&self.certificate).await?, &read(&self.key).await?)
    }
}

fn parse(certificate: &[u8], key: &[u8]) -> Result<CertifiedKey, Error> {
    let chain = CertificateDer::pem_slice_iter(certificate).collect::<Result<_, _>>();
    let key = PrivateKeyDer::from_pem_slice(key).map_err(|_| Error::Key)?;
    let provider = aws_lc_rs::default_provider();
    Ok(CertifiedKey::from_der(chain.map_err(Error::Certificate)?, key, &provider)?)
}

/// The key pair that new connections get. Open connections keep the one they started with.
#[derive(Debug)]
pub struct ServingCert {
    current: RwLock<Arc<CertifiedKey>>,
    files: Option<Files>,
}

impl ServingCert {
    pub async fn from_files(files: Files) -> Result<Arc<Self>, Error> {
        Ok(Self::new(files.load().await?, Some(files)))
    }

    /// A pair for `localhost`, which no API server trusts.
    pub fn self_signed() -> Result<Arc<Self>, Error> {
        let made = rcgen::generate_simple_self_signed(["localhost".into()])?;
        let pair = parse(made.cert.pem().as_bytes(), made.signing_key.serialize_pem().as_bytes())?;
        Ok(Self::new(pair, None))
    }

    fn new(pair: CertifiedKey, files: Option<Files>) -> Arc<Self> {
        Arc::new(Self { current: RwLock::new(pair.into()), files })
    }

    pub fn server_config(self: &Arc<Self>) -> Result<ServerConfig, Error> {
        let mut config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_cert_resolver(self.clone());
        config.alpn_protocols = vec![b"http/1.1".into()];
        Ok(config)
    }

    /// When the certificate in use expires.
    pub fn expiry(&self) -> Option<jiff::Timestamp> {
        expiry::not_after(self.current.read().cert.first()?)
    }

    /// Takes up each renewal of the files, and keeps the pair in use while they are broken.
    pub async fn follow_renewals(self: Arc<Self>) {
        let Some(files) = &self.files else { return };
        let mut reported = None;
        loop {
            tokio::time::sleep(POLL_INTERVAL).await;
            let fault = files.load().await.map(|pair| self.replace(pair)).err();
            let fault = fault.map(|error| error.to_string());
            if let Some(error) = fault.as_ref().filter(|_| fault != reported) {
                tracing::warn!(%error, "keeping the certificate in use");
            }
            reported = fault;
        }
    }

    fn replace(&self, pair: CertifiedKey) {
        if self.current.read().cert != pair.cert {
            *self.current.write() = pair.into();
            tracing::info!("serving the renewed certificate");
        }
    }
}

impl ResolvesServerCert for ServingCert {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        Some(self.current.read().clone())
    }
}
