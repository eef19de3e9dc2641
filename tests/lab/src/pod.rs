//! The shipped image, built by buildah around the lab's binary, and run in place of a kubelet.

use std::fs;
use std::net::Ipv4Addr;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use kube::Client;
use serde_json::Value;
use tokio::process::Command;

use crate::control_plane::ADDRESS;
use crate::host::claim_number;
use crate::install::account_token;
use crate::object::text;
use crate::paths::{cached, checkout, source, state};
use crate::process::{Daemon, log_of, peak_megabytes, run};
use crate::wait::DEADLINE;

/// As OpenShift would choose it: in no image's /etc/passwd.
const UID: &str = "1000680000";

pub struct ContainerImage {
    root: String,
    /// The image's `User`, `Env` and `Entrypoint`.
    pub config: Value,
}

impl ContainerImage {
    pub async fn build() -> Result<Self> {
        let store = state("tmp/containers");
        let buildah = async |arguments: &str| {
            let mut command = Command::new("buildah");
            command.arg("--storage-driver=vfs").arg("--root").arg(&store).arg("--runroot");
            command.arg(store.join("run")).args(arguments.split_whitespace());
            run(command.env("BUILDAH_ISOLATION", "chroot").current_dir(checkout("."))).await
        };
        let binary = buildah("from scratch").await?;
        let mounted = buildah(&format!("mount {binary}")).await?;
        fs::copy(state("bin/caplv"), format!("{mounted}/caplv"))?;
        let binary = buildah(&format!("commit --quiet --rm {binary}")).await?;
        let base = cached("image-base/system");
        let base = buildah(&format!("pull --quiet dir:{}", base.display())).await?;
        let stages = format!("--build-arg BASE={base} --build-arg BINARY={binary}");
        buildah(&format!("bud --file deploy/Containerfile --pull-never {stages} --tag caplv ."))
            .await?;

        let container = buildah("from --pull-never localhost/caplv").await?;
        let mut image: Value =
            serde_json::from_str(&buildah(&format!("inspect {container}")).await?)?;
        let root = buildah(&format!("mount {container}")).await?;
        Ok(Self { root, config: image["OCIv1"]["config"].take() })
    }
}

/// One replica of a Deployment, with its own address on the lab's bridge.
pub struct Pod {
    pub address: Ipv4Addr,
    name: String,
    container: Value,
    directory: PathBuf,
    _process: Daemon,
}

impl Pod {
    /// Runs it as its template says, and waits for its probes. `client` and `api_port` lead to its
    /// API server; `write_secret` fills the folder of a Secret, given the name and the pod's address.
    pub async fn start(
        image: &ContainerImage,
        deployment: &Value,
        client: &Client,
        api_port: u16,
        write_secret: impl Fn(&str, Ipv4Addr, &Path) -> Result<()>,
    ) -> Result<Self> {
        let (number, directory) = claim_number()?;
        let address = Ipv4Addr::new(192, 0, 2, number);
        let pod = &deployment["spec"]["template"]["spec"];
        let container = pod["containers"][0].clone();
        ensure!(container["command"].is_null(), "the lab runs only the image's entry point");

        let account = directory.join("account");
        fs::create_dir(&account)?;
        let token = account_token(client, text(pod, "/serviceAccountName")?).await?;
        fs::write(account.join("token"), token)?;
        fs::write(account.join("namespace"), text(deployment, "/metadata/namespace")?)?;
        fs::copy(state("kubernetes/ca.crt"), account.join("ca.crt"))?;
        let mut volumes =
            vec![format!("{}:/run/secrets/kubernetes.io/serviceaccount:ro", account.display())];
        for mount in items(&container["volumeMounts"]) {
            let volume = items(&pod["volumes"]).find(|volume| volume["name"] == mount["name"]);
            let volume = volume.context("a mount has no volume")?;
            let folder = directory.join(text(mount, "/name")?);
            fs::create_dir(&folder)?;
            fs::set_permissions(&folder, PermissionsExt::from_mode(0o777))?;
            let access = match volume["secret"]["secretName"].as_str() {
                Some(secret) => write_secret(secret, address, &folder).and(Ok("ro"))?,
                None if volume["emptyDir"].is_object() => "rw",
                None => bail!("the lab cannot mount {volume}"),
            };
            volumes.push(format!("{}:{}:{access}", folder.display(), text(mount, "/mountPath")?));
        }

        let mut command = Command::new("unshare");
        command.args(["--mount", "--pid", "--net", "--uts", "--ipc", "--fork", "--kill-child"]);
        command.arg(source("host/plug-in.sh")).arg(number.to_string()).current_dir(&directory);
        command.arg(source("run-pod.sh")).args([&image.root, UID]).args(volumes).arg("--");
        command.args(words(&image.config["Env"]));
        command.arg(format!("KUBERNETES_SERVICE_HOST={ADDRESS}"));
        command.arg(format!("KUBERNETES_SERVICE_PORT={api_port}"));
        for variable in items(&container["env"]) {
            command.arg(format!("{}={}", text(variable, "/name")?, text(variable, "/value")?));
        }
        command.args(words(&image.config["Entrypoint"])).args(words(&container["args"]));

        let name = format!("pod{number}");
        let mut process = Daemon::start(&name, &mut command)?;
        for probe in ["livenessProbe", "readinessProbe"] {
            let probe = &container[probe]["httpGet"];
            let port = port_of(&container, text(probe, "/port")?)?;
            let url = format!("http://{address}:{port}{}", text(probe, "/path")?);
            process.ready_when(async || http_get(&url).await.is_ok()).await?;
        }
        Ok(Self { address, name, container, directory, _process: process })
    }

    /// The address and number of a named port.
    pub fn port(&self, name: &str) -> Result<String> {
        Ok(format!("{}:{}", self.address, port_of(&self.container, name)?))
    }

    pub fn log(&self) -> Result<String> {
        Ok(fs::read_to_string(log_of(&self.name))?)
    }

    /// The most memory that the reaper's child has had resident, and what the container requests.
    pub fn megabytes_used_and_requested(&self) -> Result<(f64, f64)> {
        let reaper = fs::read_to_string(self.directory.join("pid"))?;
        let children = fs::read_to_string(format!("/proc/{0}/task/{0}/children", reaper.trim()))?;
        let child = children.split_whitespace().next().context("the reaper has no child")?;
        let requested = text(&self.container, "/resources/requests/memory")?.trim_end_matches("Mi");
        Ok((peak_megabytes(child.parse()?)?, requested.parse::<f64>()? * 1.048_576))
    }

    /// The folder behind a volume.
    pub fn volume(&self, name: &str) -> PathBuf {
        self.directory.join(name)
    }
}

/// The body of a successful reply.
pub async fn http_get(url: &str) -> Result<String> {
    let client = reqwest::Client::builder().tls_certs_only([]).timeout(DEADLINE).build()?;
    Ok(client.get(url).send().await?.error_for_status()?.text().await?)
}

fn port_of(container: &Value, name: &str) -> Result<u64> {
    let port = items(&container["ports"]).find(|port| port["name"] == name);
    port.and_then(|port| port["containerPort"].as_u64()).with_context(|| format!("no port {name}"))
}

/// The members of an array; none for anything else.
pub fn items(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

pub fn words(array: &Value) -> impl Iterator<Item = &str> {
    items(array).filter_map(Value::as_str)
}
