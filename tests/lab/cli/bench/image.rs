//! Putting a 1 GiB image on a host, against the usual commands.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use caplv_lab::namespace::LAB;
use caplv_lab::paths::{cached, state};
use caplv_lab::prelude::*;
use caplv_lab::servers::{Web, tool};
use caplv_lab::{authority, cache};

use super::Figures;

const ROUNDS: usize = 5;
const POOL: &str = "/var/lib/libvirt/images";

/// The first GiB of the lab's two Debian systems and its Kubernetes programs.
const MAKE_IMAGE: &str = r#"
    head -c 1G <(tar -cf - $ROOTS 2>/dev/null) >raw
    test "$(stat -c %s raw)" = $((1 << 30))
    qemu-img convert -f raw -O qcow2 raw qcow2
    gzip <qcow2 >gz
    mv gz "$IMAGE"
"#;
const DOWNLOAD: &str = r#"curl --silent --fail "$URL" | gunzip >image"#;
/// Runs `$REMOTE` on the host, with the image as its input.
const SEND: &str = r#"
    ssh -F none -o KexAlgorithms=curve25519-sha256 -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null \
        -c aes128-gcm@openssh.com -o LogLevel=ERROR -i "$KEY" "caplv@$HOST" "size=$(stat -c %s image); $REMOTE" <image
"#;
const THROUGH_A_FILE: &str = r#"cat >/var/tmp/image && virsh -q -c qemu:///system \
    "vol-create-as default usual $size; vol-upload --pool default usual /var/tmp/image" && rm /var/tmp/image"#;
/// What SSH and libvirt themselves cost.
const STREAMED: &str = r#"virsh -q -c qemu:///system \
    "vol-create-as default usual $size; vol-upload --pool default usual /dev/stdin""#;

pub async fn run(figures: &mut Figures) -> Result<()> {
    let (namespace, web) = (Namespace::empty().await?, Web::start().await?);
    let image = image().await?;
    std::os::unix::fs::symlink(&image, web.file("os.gz"))?;
    let cluster = namespace.add_cluster(LAB, json!({})).await?;
    let host = Host::boot().await?;
    namespace.register(LAB, &host, json!({})).await?;
    let bench = Bench { namespace, host, web, cluster };

    for round in 0..ROUNDS {
        let directory = bench.start_afresh().await?;
        let download = bench.download(directory.path()).await?;
        let upload = bench.upload(THROUGH_A_FILE, directory.path()).await?;
        let streamed = bench.upload(STREAMED, directory.path()).await?;
        figures.add_time("stage_bare_stream", streamed, Some(upload));
        let (name, unpacked) = (format!("os{round}"), directory.path().join("image"));

        let cold = bench.stage(&name, "os.gz", Some(&unpacked)).await?;
        figures.add_time("stage_cold_gzip", cold, Some(download + upload));
        let requests = bench.web.requests()?.len();
        let warm = bench.stage(&name, "os.gz", Some(&unpacked)).await?;
        ensure!(bench.web.requests()?.len() == requests, "the cache was not used");
        figures.add_time("stage_cached", warm, Some(upload));
        figures.add("stage_rss_mb", "MB", bench.peak_megabytes()?, None);
    }

    // Ten gzip members, which unpack to the image and nine copies of it.
    let _directory = bench.start_afresh().await?;
    let repeat = r#"for _ in {1..10}; do cat os.gz; done >large.gz"#;
    shell(tool("bash").current_dir(bench.web.file("")), repeat).await?;
    bench.stage("large", "large.gz", None).await?;
    figures.add("stage_rss_10gib_mb", "MB", bench.peak_megabytes()?, None);
    bench.namespace.close();
    Ok(())
}

/// Made once, and kept in the lab's cache.
async fn image() -> Result<PathBuf> {
    let image = cache::directory()?.join("benchmark-image.qcow2.gz");
    if !image.exists() {
        eprintln!("lab: building {} (first run only)", image.display());
        let work = tempfile::tempdir_in(cache::directory()?)?;
        let roots = ["guest-packages/root", "host-packages/root", "kubernetes/."];
        let roots = roots.map(|root| cached(root).display().to_string()).join(" ");
        shell(tool("bash").current_dir(&work).env("ROOTS", roots).env("IMAGE", &image), MAKE_IMAGE)
            .await?;
    }
    Ok(image)
}

/// With no deadline, unlike the lab's other commands.
async fn shell(bash: &mut tokio::process::Command, script: &str) -> Result<()> {
    let status =
        bash.args(["-euo", "pipefail", "-c", script]).stdout(std::io::stderr()).status().await?;
    ensure!(status.success(), "`{script}` ended with {status}");
    Ok(())
}

/// No step pays for the writes of the one before.
async fn flushed() -> Result<Instant> {
    shell(&mut tool("bash"), "sync").await.map(|()| Instant::now())
}

async fn timed(bash: &mut tokio::process::Command, script: &str) -> Result<Duration> {
    let start = flushed().await?;
    shell(bash, script).await.map(|()| start.elapsed())
}

struct Bench {
    namespace: Namespace,
    host: Host,
    web: Web,
    cluster: Object,
}

impl Bench {
    /// A new controller, with its cache in the returned directory.
    async fn start_afresh(&self) -> Result<tempfile::TempDir> {
        let directory = tempfile::tempdir_in(state("tmp"))?;
        let cache = format!("--base-image-cache-dir={}", directory.path().display());
        let authority = authority::certificate().display().to_string();
        self.namespace.controller.start_with(&[&cache], &[("SSL_CERT_FILE", &authority)]).await?;
        Ok(directory)
    }

    async fn download(&self, directory: &Path) -> Result<Duration> {
        timed(tool("bash").current_dir(directory).env("URL", self.web.url("os.gz")), DOWNLOAD).await
    }

    async fn upload(&self, remote: &str, directory: &Path) -> Result<Duration> {
        let mut bash = tool("bash");
        bash.current_dir(directory).env("REMOTE", remote);
        bash.env("KEY", self.host.client_key()).env("HOST", self.host.address().to_string());
        let elapsed = timed(&mut bash, SEND).await?;
        self.compare("usual", &directory.join("image")).await?;
        self.host.virsh("vol-delete --pool default usual").await?;
        Ok(elapsed)
    }

    async fn compare(&self, volume: &str, expected: &Path) -> Result<()> {
        let staged = self.host.path(&format!("{POOL}/{volume}"))?;
        caplv_lab::process::run(tool("cmp").arg(staged).arg(expected)).await.map(drop)
    }

    /// The time from a machine's adoption until its image is staged. The image is then removed.
    async fn stage(&self, name: &str, file: &str, expected: Option<&Path>) -> Result<Duration> {
        let source = json!({"type": "HTTPS", "https": {"url": self.web.url(file)}});
        let image = json!({"pool": "default", "volumeName": name, "source": source});
        self.cluster.patch(json!({"spec": {"baseImage": image}})).await?;
        let machine = self.namespace.ownerless_machine(name, json!({})).await?;
        let start = flushed().await?;
        machine.adopt(json!({})).await?;
        machine.within(Duration::from_secs(900)).condition("BaseImageStaged", true).await?;
        let elapsed = start.elapsed();

        if let Some(expected) = expected {
            self.compare(name, expected).await?;
        }
        machine.remove().await?;
        self.host
            .sh(&format!("cd {POOL}; rm {name} caplv-*; virsh -q pool-refresh default"))
            .await?;
        Ok(elapsed)
    }

    fn peak_megabytes(&self) -> Result<f64> {
        let status =
            fs::read_to_string(format!("/proc/{}/status", self.namespace.controller.pid()?))?;
        let line =
            status.lines().find_map(|line| line.strip_prefix("VmHWM:")).context("no VmHWM")?;
        Ok(line.trim_end_matches("kB").trim().parse::<f64>()? * 1024.0 / 1e6)
    }
}
