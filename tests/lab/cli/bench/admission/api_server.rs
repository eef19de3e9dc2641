//! A dry-run create through caplv's hooks, against one through two hooks that admit anything.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use caplv_crds::{LibvirtMachine, defaults, keys};
use caplv_lab::authority;
use caplv_lab::namespace::Namespace;
use caplv_lab::object::{CAPLV, api};
use caplv_lab::paths::state;
use caplv_lab::wait::eventually;
use caplv_lab::webhook::{read_message, register_hooks};
use kube::api::PostParams;
use serde_json::{Value, json};
use tokio::io::{AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Notify;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use tokio_rustls::rustls::{ServerConfig, crypto::aws_lc_rs};

use super::{Figures, MANY, add_hosts, machine};

const PAIRS: usize = 600;

pub async fn run(figures: &mut Figures) -> Result<()> {
    let (ours, blind) = (Namespace::empty().await?, Namespace::empty().await?);
    blind.bypass_admission().await?;
    add_hosts(&ours, 1).await?;
    let plain = machine(MANY, &json!({}));
    // This one needs no patch, which shows how much of the cost is the API server applying ours.
    let mut defaulted = plain.clone();
    defaults::apply::<LibvirtMachine>(&mut defaulted["spec"], None);
    defaulted["metadata"]["finalizers"] = json!([keys::UNPLACED_FINALIZER]);
    let reviewed = Arc::new(Notify::new());
    let configurations = register_hooks(&blind, serve_blind_hooks(reviewed.clone()).await?).await?;
    eventually("the blind hooks to be called", async || {
        create(&blind, &plain).await?;
        Ok(futures::FutureExt::now_or_never(reviewed.notified()))
    })
    .await?;

    for _ in 0..PAIRS {
        for (figure, manifest) in
            [("apiserver_create", &plain), ("apiserver_create_defaulted", &defaulted)]
        {
            let baseline = create(&blind, manifest).await?;
            figures.add_time(figure, create(&ours, manifest).await?, Some(baseline));
        }
    }
    for configuration in configurations {
        configuration.delete().await?;
    }
    ours.close();
    blind.close();
    Ok(())
}

async fn create(namespace: &Namespace, manifest: &Value) -> Result<Duration> {
    let machines = api(&namespace.client, CAPLV, "LibvirtMachine", Some(&namespace.name))?;
    let manifest = serde_json::from_value(manifest.clone())?;
    let start = Instant::now();
    machines.create(&PostParams { dry_run: true, ..PostParams::default() }, &manifest).await?;
    Ok(start.elapsed())
}

async fn serve_blind_hooks(reviewed: Arc<Notify>) -> Result<u16> {
    let folder = state("tmp/blind-hooks");
    authority::issue(vec!["127.0.0.1".into()], &folder)?;
    let tls = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(
            vec![CertificateDer::from_pem_file(folder.join("tls.crt"))?],
            PrivateKeyDer::from_pem_file(folder.join("tls.key"))?,
        )?;
    let (acceptor, listener) =
        (TlsAcceptor::from(Arc::new(tls)), TcpListener::bind("127.0.0.1:0").await?);
    let port = listener.local_addr()?.port();
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(admit_all(acceptor.clone(), stream, reviewed.clone()));
        }
    });
    Ok(port)
}

/// Does not even parse the review: the first `uid` in it is the request's.
async fn admit_all(acceptor: TlsAcceptor, stream: TcpStream, reviewed: Arc<Notify>) -> Result<()> {
    stream.set_nodelay(true)?;
    let mut stream = BufReader::new(acceptor.accept(stream).await?);
    loop {
        let (_, review) = read_message(&mut stream).await?;
        let uid = review.split('"').skip_while(|word| *word != "uid").nth(2).context("no uid")?;
        let body = format!(
            r#"{{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","response":{{"uid":"{uid}","allowed":true}}}}"#
        );
        let head = "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length";
        stream.write_all(format!("{head}: {}\r\n\r\n{body}", body.len()).as_bytes()).await?;
        stream.flush().await?;
        reviewed.notify_one();
    }
}
