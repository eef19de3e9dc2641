//! A `caplv webhook` of a test's own, spoken to directly, as the API server would.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio_rustls::rustls::pki_types::{CertificateDer, pem::PemObject};
use tokio_rustls::rustls::{ClientConfig, RootCertStore, client::Resumption, crypto::aws_lc_rs};
use tokio_rustls::{TlsConnector, client::TlsStream};

use crate::control_plane::{ADDRESS, PORT};
use crate::install::{caplv, kubeconfig_of, shipped, webhooks_of};
use crate::namespace::Namespace;
use crate::object::{Object, merged};
use crate::paths::state;
use crate::process::{Daemon, free_port, log_of, peak_megabytes};
use crate::relay::Relay;
use crate::{authority, wait};

const LOOPBACK: &str = "127.0.0.1";

pub struct Webhook {
    pub process: Daemon,
    /// Its only way to the API server.
    pub uplink: Relay,
    /// Holds its `tls.crt` and `tls.key`.
    pub certificates: PathBuf,
    pub port: u16,
    pub health_port: u16,
    name: String,
    connector: TlsConnector,
}

impl Webhook {
    pub async fn start() -> Result<Self> {
        let mut webhook = Self::start_cut_off()?;
        webhook.uplink.restore();
        webhook.process.ready_on(webhook.health_port).await?;
        Ok(webhook)
    }

    /// Starts it with its uplink cut, and does not wait.
    pub fn start_cut_off() -> Result<Self> {
        let (port, health_port) = (free_port(), free_port());
        let name = format!("webhook-{port}");
        let certificates = state("tmp").join(&name);
        authority::issue(vec![LOOPBACK.into()], &certificates)?;

        let uplink = Relay::to(format!("{ADDRESS}:{PORT}").parse()?)?;
        uplink.cut();
        let mut config: Value = serde_json::from_slice(&fs::read(kubeconfig_of("caplv-webhook"))?)?;
        config["clusters"][0]["cluster"]["server"] = json!(format!("https://{}", uplink.address()));
        config["clusters"][0]["cluster"]["tls-server-name"] = json!("kubernetes");
        let kubeconfig = certificates.join("kubeconfig");
        fs::write(&kubeconfig, config.to_string())?;

        let mut command = caplv("webhook", health_port);
        command.env("KUBECONFIG", kubeconfig).arg(format!("--webhook-port={port}"));
        let process = Daemon::start(&name, command.arg("--webhook-cert-path").arg(&certificates))?;

        let mut roots = RootCertStore::empty();
        roots.add(CertificateDer::from_pem_file(authority::certificate())?)?;
        let mut tls = ClientConfig::builder_with_provider(aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots)
            .with_no_client_auth();
        // A resumed session would show the certificate of the first.
        tls.resumption = Resumption::disabled();
        let connector = Arc::new(tls).into();
        Ok(Self { process, uplink, certificates, port, health_port, name, connector })
    }

    pub async fn tcp(&self) -> std::io::Result<TcpStream> {
        TcpStream::connect((LOOPBACK, self.port)).await
    }

    pub async fn connect(&self) -> Result<Connection> {
        let stream = self.tcp().await?;
        stream.set_nodelay(true)?;
        Ok(Connection(BufReader::new(self.connector.connect(LOOPBACK.try_into()?, stream).await?)))
    }

    /// The validating hook's response to the creation of `object`.
    pub async fn review(&self, object: &Value) -> Result<Value> {
        let mut connection = self.connect().await?;
        let (status, body) = connection.post("/validate", review_of(object).as_bytes()).await?;
        ensure!(status == 200, "{status}: {body}");
        Ok(serde_json::from_str::<Value>(&body)?["response"].take())
    }

    pub fn log(&self) -> Result<String> {
        Ok(fs::read_to_string(log_of(&self.name))?)
    }

    /// The most memory that it has had resident.
    pub fn peak_megabytes(&self) -> Result<f64> {
        peak_megabytes(self.process.pid())
    }
}

/// Adds copies of the shipped configurations that send one namespace to a loopback port.
pub async fn register_hooks(namespace: &Namespace, port: u16) -> Result<Vec<Object>> {
    let mut registered = Vec::new();
    for mut object in shipped().await?.into_iter().filter(|object| object.get("webhooks").is_some())
    {
        let patch = json!({
            "clientConfig": {"service": null, "url": format!("https://127.0.0.1:{port}"), "caBundle": authority::bundle()?},
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace.name}},
        });
        webhooks_of(&mut object).for_each(|webhook| *webhook = merged(webhook.take(), &patch));
        let object = merged(object, &json!({"metadata": {"name": namespace.name}}));
        registered.push(Object::apply(&namespace.client, &object).await?);
    }
    Ok(registered)
}

/// The AdmissionReview for the creation of `object`.
pub fn review_of(object: &Value) -> String {
    let group = "infrastructure.cluster.x-k8s.io";
    let kind = json!({"group": group, "version": "v1alpha1", "kind": object["kind"]});
    let plural = format!("{}s", object["kind"].as_str().unwrap_or_default().to_lowercase());
    let resource = json!({"group": group, "version": "v1alpha1", "resource": plural});
    let request = json!({
        "uid": "7d3f1c52-9a41-4c0e-b6de-2f8a5e90c1b7", "operation": "CREATE", "dryRun": false,
        "kind": kind, "requestKind": kind, "resource": resource, "requestResource": resource,
        "name": object["metadata"]["name"], "namespace": object["metadata"]["namespace"],
        "userInfo": {"username": "kubernetes-admin", "groups": ["system:authenticated"]},
        "options": {"apiVersion": "meta.k8s.io/v1", "kind": "CreateOptions"},
        "object": object, "oldObject": null,
    });
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request})
        .to_string()
}

/// Bare HTTP/1.1, so that a test can stop halfway and a benchmark times little but the server.
pub struct Connection(BufReader<TlsStream<TcpStream>>);

impl Connection {
    pub async fn post(&mut self, path: &str, body: &[u8]) -> Result<(u16, String)> {
        self.send(&[head(path, body.len()).as_bytes(), body].concat()).await?;
        self.reply().await
    }

    pub async fn send(&mut self, bytes: &[u8]) -> Result<()> {
        self.0.write_all(bytes).await?;
        Ok(self.0.flush().await?)
    }

    pub async fn reply(&mut self) -> Result<(u16, String)> {
        let (first_line, body) =
            tokio::time::timeout(wait::DEADLINE, read_message(&mut self.0)).await??;
        Ok((first_line.split(' ').nth(1).context("no status")?.parse()?, body))
    }

    /// Waits until the server hangs up.
    pub async fn closed(&mut self) -> Result<()> {
        // An error is a hang-up without TLS's farewell.
        tokio::time::timeout(wait::DEADLINE, self.0.read_to_end(&mut Vec::new())).await?.ok();
        Ok(())
    }

    pub fn certificate(&self) -> Option<CertificateDer<'static>> {
        self.0.get_ref().get_ref().1.peer_certificates()?.first().cloned()
    }
}

/// The head of a POST with a body of `length` bytes.
pub fn head(path: &str, length: usize) -> String {
    format!("POST {path}?timeout=10s HTTP/1.1\r\nHost: caplv\r\nContent-Length: {length}\r\n\r\n")
}

/// The first line and the body of a request or a reply.
pub async fn read_message(stream: &mut (impl AsyncBufRead + Unpin)) -> Result<(String, String)> {
    let (mut first_line, mut header, mut length) = (String::new(), String::new(), 0);
    ensure!(stream.read_line(&mut first_line).await? > 0, "the connection was closed");
    while stream.read_line(&mut header).await? > "\r\n".len() {
        if let Some(value) = header.to_ascii_lowercase().strip_prefix("content-length:") {
            length = value.trim().parse()?;
        }
        header.clear();
    }
    let mut body = vec![0; length];
    stream.read_exact(&mut body).await?;
    Ok((first_line, String::from_utf8(body)?))
}
