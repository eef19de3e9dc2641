//! A controller whose watch of machines has fallen behind, as it does when an API server restarts.

use std::fs;

use caplv_lab::controller::Controller;
use caplv_lab::install::kubeconfig_of;
use caplv_lab::machine::EMPTY_CLOUD_CONFIG;
use caplv_lab::paths::state;
use caplv_lab::prelude::*;
use caplv_lab::process::{Daemon, free_port};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::process::Command;
use tokio::sync::watch;

#[derive(Clone, Copy, PartialEq)]
enum Flow {
    Free,
    /// The next placement is stored, but its answer is lost. From then on it is `Stalled`.
    LosingPlacement,
    /// Watches of LibvirtMachines get nothing.
    Lagging,
    /// As that, and a request for one machine waits too.
    Stalled,
}

/// The way to the API server, through `kubectl proxy`, before which requests can be read.
struct Uplink {
    kubeconfig: String,
    flow: watch::Sender<Flow>,
    _proxy: Daemon,
}

impl Uplink {
    async fn open() -> Result<Self> {
        let port = free_port();
        let mut kubectl = Command::new("kubectl");
        kubectl.args(["proxy", &format!("--port={port}")]);
        kubectl.env("KUBECONFIG", kubeconfig_of("caplv-controller"));
        let mut proxy = Daemon::start(&format!("proxy-{port}"), &mut kubectl)?;
        proxy.ready_when(async || TcpStream::connect(("127.0.0.1", port)).await.is_ok()).await?;

        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let mut config: Value =
            serde_json::from_slice(&fs::read(kubeconfig_of("caplv-controller"))?)?;
        config["clusters"][0]["cluster"] =
            json!({"server": format!("http://{}", listener.local_addr()?)});
        config["users"][0]["user"] = json!({});
        let kubeconfig = state(&format!("tmp/proxy-{port}.conf")).display().to_string();
        fs::write(&kubeconfig, config.to_string())?;

        let flow = watch::Sender::new(Flow::Free);
        let uplink = Self { kubeconfig, flow: flow.clone(), _proxy: proxy };
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(carry(client, port, flow.clone()));
            }
        });
        Ok(uplink)
    }

    async fn start(&self, controller: &Controller, flags: &[&str]) -> Result<()> {
        controller.start_with(flags, &[("KUBECONFIG", &self.kubeconfig)]).await
    }
}

async fn carry(mut client: TcpStream, port: u16, flow: watch::Sender<Flow>) -> Result<()> {
    let mut server = TcpStream::connect(("127.0.0.1", port)).await?;
    let (mut is_watch, mut is_lost) = (false, false);
    loop {
        let (mut request, mut answer) = (Vec::with_capacity(1 << 16), Vec::with_capacity(1 << 16));
        tokio::select! {
            read = client.read_buf(&mut request) => anyhow::ensure!(read? > 0),
            read = server.read_buf(&mut answer) => anyhow::ensure!(read? > 0 && !is_lost),
        }
        if !request.is_empty() {
            let text = String::from_utf8_lossy(&request);
            is_watch = text.contains("/libvirtmachines?") && text.contains("watch=true");
            if text.contains(r#""allocation":"#) && *flow.borrow() == Flow::LosingPlacement {
                is_lost = true;
                flow.send_replace(Flow::Stalled);
            }
            if text.contains("/libvirtmachines?") && text.contains("fieldSelector") {
                flow.subscribe().wait_for(|flow| *flow != Flow::Stalled).await?;
            }
            server.write_all(&request).await?;
        } else {
            let lags = |flow: &Flow| matches!(flow, Flow::Lagging | Flow::Stalled);
            flow.subscribe().wait_for(|flow| !is_watch || !lags(flow)).await?;
            client.write_all(&answer).await?;
        }
    }
}

#[tokio::test]
async fn a_new_leader_does_not_build_what_the_last_one_deleted() -> Result<()> {
    let (namespace, uplink) = tokio::try_join!(Namespace::new(), Uplink::open())?;
    namespace.controller.start_with(&["--leader-elect"], &[]).await?;
    let host = namespace.host().await?;
    let patch = json!({"rootDisk": {"baseImage": "later.qcow2"}});
    let (deleted, kept) = (
        namespace.machine("deleted", patch.clone()).await?,
        namespace.machine("kept", patch).await?,
    );
    deleted.reason("Ready", "BaseImageNotFound").await?;
    let name = format!("{}-standby", namespace.name);
    let standby = Controller::new(&name, &["--namespace", &namespace.name]);
    uplink.start(&standby, &["--leader-elect"]).await?;

    uplink.flow.send_replace(Flow::Lagging);
    deleted.delete().await?;
    deleted.gone().await?;
    namespace.controller.terminate().await?;
    host.virsh("vol-clone --pool default blank.qcow2 later.qcow2").await?;
    kept.ready().await?;
    let holdings = host.snapshot().await?;
    assert!(!holdings.contains("deleted"), "{holdings}");
    Ok(())
}

#[tokio::test]
async fn a_placement_whose_answer_is_lost_keeps_its_room() -> Result<()> {
    let (namespace, uplink, host) =
        tokio::try_join!(Namespace::new(), Uplink::open(), Host::boot())?;
    uplink.start(&namespace.controller, &[]).await?;
    for (name, mode) in [("left", Mode::System), ("right", Mode::Session)] {
        let spec = json!({"uri": host.uri(mode), "maxMachines": 1, "failureDomain": name});
        namespace.register(name, &host, spec).await?.ready().await?;
    }
    let waiting = async |name| {
        let anywhere = json!({"hostRef": null, "hostSelector": {}});
        let machine = namespace.ownerless_machine(name, anywhere).await?;
        let secret = machine.write_bootstrap_secret(json!({"value": EMPTY_CLOUD_CONFIG})).await?;
        let bootstrap = json!({"dataSecretName": secret.name});
        machine.adopt(json!({"failureDomain": "nowhere", "bootstrap": bootstrap})).await?;
        machine.reason("Ready", "WaitingForHost").await?;
        anyhow::Ok(machine)
    };
    let (first, second) = tokio::try_join!(waiting("first"), waiting("second"))?;
    let prefer = |domain| json!({"spec": {"failureDomain": domain}});
    let is_placed = |machine: &Value| machine["spec"]["hostRef"]["name"] == "left";

    uplink.flow.send_replace(Flow::LosingPlacement);
    first.owner.patch(prefer("left")).await?;
    first.wait("its placement", is_placed).await?;
    uplink.flow.send_replace(Flow::Lagging);
    // Unless it knows that it is placed, it now chooses again, and leaves its room to the other.
    first.owner.patch(prefer("right")).await?;
    second.owner.patch(prefer("left")).await?;
    tokio::select! {
        ready = first.ready() => drop(ready?),
        Ok(_) = second.wait("a placement", is_placed) => panic!("both machines are on one host"),
    }
    second.reason("Ready", "WaitingForCapacity").await.map(drop)
}

#[tokio::test]
async fn a_pause_that_only_a_fresh_read_shows_is_heeded() -> Result<()> {
    let (namespace, uplink) = tokio::try_join!(Namespace::new(), Uplink::open())?;
    uplink.start(&namespace.controller, &[]).await?;
    let host = namespace.host().await?;
    let before = host.snapshot().await?;

    uplink.flow.send_replace(Flow::LosingPlacement);
    let machine = namespace.machine("worker", json!({})).await?;
    machine.wait("its placement", |machine| machine["spec"]["allocation"].is_object()).await?;
    machine.patch(json!({"metadata": {"annotations": {"cluster.x-k8s.io/paused": ""}}})).await?;
    uplink.flow.send_replace(Flow::Lagging);
    machine.condition("Paused", true).await?;
    assert_eq!(host.snapshot().await?, before);
    Ok(())
}
