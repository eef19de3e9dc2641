//! `caplv webhook`

use std::path::PathBuf;

use caplv_certs::{Files, ServingCert};
use caplv_webhook::Webhook;

use crate::process::{self, ProcessFlags};

#[derive(clap::Args)]
pub struct Flags {
    /// The port for TLS, on every address
    #[arg(long, value_name = "PORT", default_value_t = 9443)]
    webhook_port: u16,
    /// The folder with the certificate and key; without it, a self-signed pair for development
    #[arg(long, value_name = "DIR")]
    webhook_cert_path: Option<PathBuf>,
    /// The certificate's file in that folder
    #[arg(long, value_name = "FILE", default_value = "tls.crt")]
    webhook_cert_name: PathBuf,
    /// The key's file in that folder
    #[arg(long, value_name = "FILE", default_value = "tls.key")]
    webhook_cert_key: PathBuf,
    #[command(flatten)]
    process: ProcessFlags,
}

// Reviews take microseconds, so handing them between threads would cost more than it gives.
#[tokio::main(flavor = "current_thread")]
pub async fn run(flags: Flags) -> anyhow::Result<()> {
    let process = flags.process.start().await?;
    let certificate = match flags.webhook_cert_path {
        Some(folder) => {
            let certificate = folder.join(flags.webhook_cert_name);
            let key = folder.join(flags.webhook_cert_key);
            ServingCert::from_files(Files { certificate, key }).await?
        }
        None => {
            tracing::warn!("no --webhook-cert-path: serving a self-signed certificate");
            ServingCert::self_signed()?
        }
    };
    let webhook = Webhook {
        client: process::kube_client().await?,
        listener: process::listen(&format!(":{}", flags.webhook_port)).await?,
        certificate,
        readiness: process.readiness,
        exporter: process.exporter,
    };
    Ok(webhook.run(process.stop).await?)
}
