//! The Go provider's way: one SSH connection per operation, and one remote command per step.

use std::fs;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use caplv_lab::object::text;
use caplv_lab::paths::state;
use caplv_lab::prelude::{Host, Mode, Value};
use openssh::{KnownHosts, Session, SessionBuilder, Stdio};
use tokio::io::AsyncWriteExt;

use crate::bench::settle;

const VIRSH: &str = "virsh -c qemu:///system";

pub struct Baseline {
    login: SessionBuilder,
    address: SocketAddr,
    domain: String,
    root_disk: String,
    xml: String,
    seed: Vec<u8>,
}

impl Baseline {
    /// Copies the definition and seed of a running LibvirtMachine, so that both sides start the same VM.
    pub async fn like(host: &Host, address: SocketAddr, model: &Value) -> Result<Self> {
        let artifact = |name| text(model, &format!("/status/artifacts/{name}"));
        let domain = artifact("domainName")?.to_owned();
        let pool = Mode::System.pool_path();
        let seed_path = format!("{pool}/{}", artifact("bootstrapISO")?);
        let xml = host.virsh(&format!("dumpxml --inactive {domain}")).await?;
        ensure!(xml.contains(&seed_path), "the model's seed is not {seed_path}:\n{xml}");
        // Nothing of the baseline's but its root disk is in the pool.
        let xml = xml.replace(&seed_path, &seed_of(&domain));
        host.sh("echo 'caplv ALL=NOPASSWD: /usr/bin/mkdir, /usr/bin/tee, /usr/bin/rm' >/etc/sudoers.d/baseline").await?;

        // OpenSSH's default key exchange takes far longer than that of Go's client.
        let config = state("tmp/baseline-ssh.conf");
        fs::write(&config, "KexAlgorithms curve25519-sha256\nUserKnownHostsFile /dev/null\n")?;
        let mut login = SessionBuilder::default();
        login
            .config_file(config)
            .known_hosts_check(KnownHosts::Accept)
            .control_directory(state("tmp"));
        login.user("caplv".into()).port(address.port()).keyfile(host.client_key());

        let seed = fs::read(host.path(&seed_path)?)?;
        Ok(Self {
            login,
            address,
            domain,
            root_disk: artifact("rootDiskVolume")?.to_owned(),
            xml,
            seed,
        })
    }

    /// Creates the VM and deletes it, and returns the two times.
    pub async fn round(&self) -> Result<(Duration, Duration)> {
        settle().await;
        let create = self.create().await?;
        settle().await;
        Ok((create, self.delete().await?))
    }

    pub async fn create(&self) -> Result<Duration> {
        let Self { domain, root_disk, .. } = self;
        let domain_info = || virsh(&format!("dominfo {domain}"));
        let backing = "--format qcow2 --backing-vol blank.qcow2 --backing-vol-format qcow2";
        let create = [
            virsh("pool-info default"),
            virsh(&format!("vol-info --pool default {root_disk}")).finding_nothing(),
            virsh("vol-path --pool default blank.qcow2"),
            virsh(&format!("vol-create-as default {root_disk} 1G {backing}")),
            Step::new("sudo mkdir -p /run/baseline".into()),
            Step::new(format!("sudo tee {} >/dev/null", seed_of(domain))).reading(&self.seed),
            domain_info().finding_nothing(),
            virsh(&format!("vol-path --pool default {root_disk}")),
            Step::new(format!("cat >/tmp/{domain}.xml")).reading(self.xml.as_bytes()),
            virsh(&format!("define /tmp/{domain}.xml")),
            Step::new(format!("rm /tmp/{domain}.xml")),
            domain_info(),
            domain_info(),
            virsh(&format!("start {domain}")),
            domain_info(),
        ];
        self.time(&create).await
    }

    async fn delete(&self) -> Result<Duration> {
        let Self { domain, root_disk, .. } = self;
        let delete = [
            virsh(&format!("destroy {domain}")),
            virsh(&format!("undefine --nvram {domain}")),
            virsh(&format!("vol-delete --pool default {root_disk}")),
            Step::new(format!("sudo rm {}", seed_of(domain))),
        ];
        self.time(&delete).await
    }

    async fn time(&self, steps: &[Step<'_>]) -> Result<Duration> {
        let start = Instant::now();
        // Commands go straight to the connection's control socket, so no local process is spent on each.
        let session = self.login.connect_mux(self.address.ip().to_string()).await?;
        for step in steps {
            step.run(&session).await?;
        }
        let elapsed = start.elapsed();
        session.close().await?;
        Ok(elapsed)
    }
}

fn seed_of(domain: &str) -> String {
    format!("/run/baseline/{domain}.img")
}

fn virsh<'a>(arguments: &str) -> Step<'a> {
    Step::new(format!("{VIRSH} {arguments}"))
}

struct Step<'a> {
    command: String,
    input: &'a [u8],
    succeeds: bool,
}

impl<'a> Step<'a> {
    fn new(command: String) -> Self {
        Self { command, input: &[], succeeds: true }
    }

    fn reading(self, input: &'a [u8]) -> Self {
        Self { input, ..self }
    }

    /// A check for something that does not exist yet.
    fn finding_nothing(self) -> Self {
        Self { succeeds: false, ..self }
    }

    async fn run(&self, session: &Session) -> Result<()> {
        let mut command = session.raw_command(&self.command);
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .await?;
        if let Some(mut stdin) = child.stdin().take() {
            stdin.write_all(self.input).await?;
        }
        let output = child.wait_with_output().await?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(
            output.status.success() == self.succeeds,
            "`{}` ended with {}: {complaint}",
            self.command,
            output.status
        );
        Ok(())
    }
}
