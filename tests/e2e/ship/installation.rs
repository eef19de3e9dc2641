//! caplv as `clusterctl init` installs it, running in its image.

use std::fs;

use caplv_lab::authority;
use caplv_lab::cluster_api::{self, clusterctl};
use caplv_lab::control_plane::ADDRESS;
use caplv_lab::install::{apply_all, webhooks_of};
use caplv_lab::ipam::{Ipam, Pool, pool_ref};
use caplv_lab::kubectl::documents;
use caplv_lab::machine::machine_manifest;
use caplv_lab::management::ApiServer;
use caplv_lab::namespace::{LAB, manifest};
use caplv_lab::object::{CAPLV, api, merged, text};
use caplv_lab::paths::{source, state};
use caplv_lab::pod::{ContainerImage, Pod, http_get};
use caplv_lab::prelude::*;
use caplv_lab::process::{Daemon, free_port};
use sha2::{Digest, Sha256};
use tokio::process::Command;

use super::{Repository, monitoring, rbac};

const NAMESPACE: &str = "caplv-system";

#[tokio::test]
async fn the_installed_image_does_its_work_with_no_right_to_spare() -> Result<()> {
    let audit_log = state("tmp/audit.log");
    let policy = source("manifests/audit-policy.yaml");
    let audit = format!(
        "--audit-policy-file={} --audit-log-path={}",
        policy.display(),
        audit_log.display()
    );
    let (server, image, host) =
        tokio::try_join!(installed(&audit), ContainerImage::build(), Host::boot())?;
    assert_eq!(image.config["User"], "65532:65532");
    let (webhook, controller) = tokio::try_join!(
        start(&server, &image, "caplv-webhook"),
        start(&server, &image, "caplv-controller")
    )?;
    route_admission(&server, &webhook).await?;

    let work = async {
        let namespace = Namespace::on(&server.kubeconfig, "installed", "installed", &[]).await?;
        use_features(&namespace, &host, &controller).await?;
        for pod in [&controller, &webhook] {
            let (used, requested) = pod.megabytes_used_and_requested()?;
            eprintln!("a pod used {used:.0} MB of the {requested:.0} that it requests");
            assert!(used < requested);
        }
        monitoring::check(&[&controller, &webhook]).await?;
        rbac::check(&audit_log).await
    };
    let outcome = work.await;
    for line in [controller.log()?, webhook.log()?].concat().lines() {
        eprintln!("{line}");
        let entry: Value = serde_json::from_str(line)?;
        assert!(entry["level"].is_string() && entry["message"].is_string());
    }
    outcome
}

/// An API server on which clusterctl has installed Cluster API's CRDs and caplv.
async fn installed(flags: &str) -> Result<ApiServer> {
    let (server, repository) =
        tokio::try_join!(ApiServer::start("installed", flags), Repository::write())?;
    let cert_manager = fs::read_to_string(source("manifests/cert-manager-crds.yaml"))?;
    apply_all(&server.client, documents(&cert_manager)?).await?;

    let core = repository.directory.path().join("cluster-api/v1.14.0");
    fs::create_dir_all(&core)?;
    let series = json!({"apiVersion": "clusterctl.cluster.x-k8s.io/v1alpha3", "kind": "Metadata",
        "releaseSeries": [{"major": 1, "minor": 14, "contract": "v1beta2"}]});
    fs::write(core.join("metadata.yaml"), series.to_string())?;
    let home =
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "capi-system"}});
    let objects = cluster_api::crds()?.into_iter().chain([home]);
    let components = core.join("core-components.yaml");
    fs::write(&components, objects.map(|object| format!("---\n{object}\n")).collect::<String>())?;

    let core = json!({"name": "cluster-api", "type": "CoreProvider", "url": components});
    clusterctl(&format!(
        "init {} --kubeconfig {} --core cluster-api:v1.14.0 --bootstrap - --control-plane -
         --infrastructure libvirt",
        repository.config(&[core], json!({}))?,
        server.kubeconfig.display()
    ))
    .await?;
    Ok(server)
}

async fn start(server: &ApiServer, image: &ContainerImage, name: &str) -> Result<Pod> {
    let object =
        |group, kind, name| Object::new(&server.client, group, kind, Some(NAMESPACE), name);
    let deployment = object("apps/v1", "Deployment", name)?.get().await?;
    // The namespace enforces the restricted Pod Security Standard.
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": NAMESPACE}});
    Object::apply(&server.client, &merged(pod, &deployment["spec"]["template"])).await?;

    let certificate = object("cert-manager.io/v1", "Certificate", "caplv-webhook")?.get().await?;
    Pod::start(image, &deployment, &server.client, server.port, |secret, address, folder| {
        assert_eq!(certificate["spec"]["secretName"], secret);
        authority::issue(vec![address.to_string()], folder)
    })
    .await
}

/// Does the work of the Service and of cert-manager's injector.
async fn route_admission(server: &ApiServer, pod: &Pod) -> Result<()> {
    let service = Object::new(&server.client, "v1", "Service", Some(NAMESPACE), "caplv-webhook")?;
    let address = pod.port(text(&service.get().await?, "/spec/ports/0/targetPort")?)?;
    for kind in ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"] {
        let group = "admissionregistration.k8s.io/v1";
        let configuration = Object::new(&server.client, group, kind, None, "caplv")?;
        let mut stored = configuration.get().await?;
        for webhook in webhooks_of(&mut stored) {
            let url = format!("https://{address}{}", text(webhook, "/clientConfig/service/path")?);
            webhook["clientConfig"] = json!({"url": url, "caBundle": authority::bundle()?});
        }
        configuration.patch(json!({"webhooks": stored["webhooks"]})).await?;
    }
    Ok(())
}

/// Ordinary use, which between its steps needs every right that caplv is given.
async fn use_features(namespace: &Namespace, host: &Host, controller: &Pod) -> Result<()> {
    let ipam = Ipam::start(&namespace.client, &namespace.name);
    let addresses = vec!["203.0.113.10".parse()?, "203.0.113.11".parse()?];
    ipam.set_pool("nodes", Pool { addresses, prefix: 24, gateway: None });
    let (disk, port) = (Image::Tiny.file(), free_port());
    let mut python = Command::new("python3");
    python.args(["-m", "http.server", "--bind", ADDRESS, &port.to_string()]);
    let mut web = Daemon::start("installed-web", python.current_dir(disk.with_file_name("")))?;
    let folder = format!("http://{ADDRESS}:{port}/");
    web.ready_when(async || http_get(&folder).await.is_ok()).await?;
    let sha256 = hex::encode(Sha256::digest(fs::read(disk)?));
    let https = json!({"url": folder + "disk.qcow2", "sha256": sha256});
    let cluster = json!({
        "controlPlaneEndpoint": null, "controlPlaneEndpointFromPool": pool_ref("nodes"),
        "baseImage": {"pool": "default", "volumeName": "staged.qcow2", "source": {"type": "HTTPS", "https": https}},
    });
    // The API server takes a moment to see where the webhook now is.
    let added = async || Ok(namespace.add_cluster(LAB, cluster.clone()).await.ok());
    eventually("admission to answer", added).await?.ready().await?;

    // Its host does not exist yet.
    let network = json!({"addresses": null, "addressesFromPools": [pool_ref("nodes")]});
    let spec = json!({"rootDisk": {"baseImage": "staged.qcow2"}, "network": network});
    let machine = namespace.machine("worker", spec).await?;
    let registered = namespace.register(LAB, host, json!({})).await?;
    machine.ready().await?;
    assert_eq!(host.virsh(&format!("domstate {}", machine.domain_name())).await?, "running");
    assert!(fs::read_dir(controller.volume("cache"))?.next().is_some());

    let repointed = registered.patch(json!({"spec": {"uri": host.uri(Mode::Session)}})).await;
    assert!(format!("{repointed:?}").contains("cannot change from /system to /session"));
    let template = json!({"template": {"spec": machine_manifest("any", json!({}))["spec"]}});
    let template = manifest(CAPLV, "LibvirtMachineTemplate", "workers", template);
    let template = namespace.apply(template).await?;
    template.wait("capacity", |it| it["status"]["capacity"].is_object()).await?;

    monitoring::shows(
        controller,
        &[
            "caplv_leader 1",
            r#"caplv_hosts{state="ready"} 1"#,
            r#"caplv_machines{state="running"} 1"#,
            r#"caplv_capacity_memory_bytes{share="allocated"} 134217728"#,
            "caplv_provision_seconds_count 1",
            "caplv_stalled_cleanups 0",
        ],
    )
    .await?;
    host.power_off();
    machine.delete().await?;
    let down = [r#"caplv_hosts{state="unreachable"} 1"#, "caplv_stalled_cleanups 1"];
    monitoring::shows(controller, &down).await?;
    host.power_on().await?;
    machine.remove().await?;
    let claims = api(&namespace.client, caplv_lab::ipam::IPAM, "IPAddressClaim", None)?;
    let released =
        async || Ok((claims.list(&Default::default()).await?.items.len() == 1).then_some(()));
    eventually("the machine's address to be released", released).await
}
