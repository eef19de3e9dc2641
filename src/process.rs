//! What the subcommands share: logging, signals and listening sockets.

use std::io::IsTerminal;
use std::net::{Ipv4Addr, Ipv6Addr};

use anyhow::Context;
use caplv_webhook::exporter::Exporter;
use caplv_webhook::probes::Readiness;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tracing_subscriber::EnvFilter;
use tracing_subscriber::filter::LevelFilter;

/// kube logs every failed request as an error, even to a new cluster that is still booting. Its
/// callers say what the failure means.
const QUIET_CLIENT: &str = "kube_client::client::builder=off";

#[derive(clap::Args)]
pub struct ProcessFlags {
    /// Where /healthz and /readyz are served, as [HOST]:PORT; 0 turns them off
    #[arg(long, value_name = "ADDRESS", default_value = ":8081")]
    health_probe_bind_address: String,
    /// Where /metrics is served, as [HOST]:PORT; 0 turns it off
    #[arg(long, value_name = "ADDRESS", default_value = "0")]
    metrics_bind_address: String,
    /// How log lines are written; RUST_LOG chooses which
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    logging_format: LogFormat,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

pub struct Process {
    /// What /readyz reports.
    pub readiness: Readiness,
    pub exporter: Exporter,
    /// Cancelled by SIGTERM or SIGINT.
    pub stop: CancellationToken,
}

impl ProcessFlags {
    /// Starts logging, as RUST_LOG says, and the health probes.
    pub async fn start(&self) -> anyhow::Result<Process> {
        let chosen = EnvFilter::builder().with_default_directive(LevelFilter::INFO.into());
        let filter = chosen.from_env_lossy().add_directive(QUIET_CLIENT.parse()?);
        let log = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr);
        match self.logging_format {
            LogFormat::Text => log.with_ansi(std::io::stderr().is_terminal()).init(),
            LogFormat::Json => log.json().flatten_event(true).with_span_list(false).init(),
        }
        let unless_off = async |address: &str| match address {
            "0" => Ok(None),
            _ => listen(address).await.map(Some),
        };
        let exporter = Exporter(unless_off(&self.metrics_bind_address).await?);
        let process = Process { readiness: Readiness::default(), exporter, stop: stop_signal()? };
        if let Some(listener) = unless_off(&self.health_probe_bind_address).await? {
            process.readiness.serve(listener);
        }
        Ok(process)
    }
}

/// A token that SIGTERM or SIGINT cancels.
pub fn stop_signal() -> anyhow::Result<CancellationToken> {
    let stop = CancellationToken::new();
    for kind in [SignalKind::terminate(), SignalKind::interrupt()] {
        let (mut signals, stop) = (signal(kind)?, stop.clone());
        tokio::spawn(async move {
            signals.recv().await;
            stop.cancel();
        });
    }
    Ok(stop)
}

/// Listens on `HOST:PORT`, or for `:PORT` on every address, in IPv6 too where there is any.
pub async fn listen(address: &str) -> anyhow::Result<TcpListener> {
    let listener = match address.strip_prefix(':').and_then(|port| port.parse::<u16>().ok()) {
        Some(port) => {
            let everywhere = [Ipv6Addr::UNSPECIFIED.into(), Ipv4Addr::UNSPECIFIED.into()];
            TcpListener::bind(&everywhere.map(|ip| std::net::SocketAddr::new(ip, port))[..]).await
        }
        None => TcpListener::bind(address).await,
    };
    listener.with_context(|| format!("cannot listen on {address}"))
}

/// A client from KUBECONFIG, ~/.kube/config or the pod's ServiceAccount.
pub async fn kube_client() -> anyhow::Result<kube::Client> {
    kube::Client::try_default().await.context("cannot find a Kubernetes cluster; set KUBECONFIG")
}
