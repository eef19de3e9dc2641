//! The lab's certificate authority, which stands in for cert-manager.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, Issuer, KeyPair};

use crate::paths::state;

/// The authority's own certificate, as `SSL_CERT_FILE` wants it.
pub fn certificate() -> PathBuf {
    state("authority.crt")
}

/// The same, as a webhook configuration wants it.
pub fn bundle() -> Result<String> {
    Ok(BASE64_STANDARD.encode(fs::read(certificate())?))
}

pub(crate) fn create() -> Result<()> {
    let key = KeyPair::generate()?;
    fs::write(certificate(), parameters().self_signed(&key)?.pem())?;
    Ok(fs::write(state("authority.key"), key.serialize_pem())?)
}

/// Writes a new serving pair for these names or addresses, in the layout of cert-manager's Secret.
pub fn issue(names: Vec<String>, directory: &Path) -> Result<()> {
    let issuer =
        Issuer::new(parameters(), KeyPair::from_pem(&fs::read_to_string(state("authority.key"))?)?);
    let key = KeyPair::generate()?;
    fs::create_dir_all(directory)?;
    fs::copy(certificate(), directory.join("ca.crt"))?;
    fs::write(directory.join("tls.key"), key.serialize_pem())?;
    Ok(fs::write(
        directory.join("tls.crt"),
        CertificateParams::new(names)?.signed_by(&key, &issuer)?.pem(),
    )?)
}

fn parameters() -> CertificateParams {
    let mut parameters = CertificateParams::default();
    parameters.distinguished_name.push(DnType::CommonName, "lab");
    parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    parameters
}
