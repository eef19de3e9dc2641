//! `caplv host`

mod known_hosts;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail, ensure};
use caplv_controller::{Item, LoginError, checklist};
use caplv_crds::host::{JumpHostSpec, ReservedResourcesSpec, Virtualization};
use caplv_crds::{Fingerprint, HostUri, LibvirtHost, LibvirtHostSpec, SshAddress, ValidHost};

#[derive(clap::Subcommand)]
pub enum Host {
    /// Check a server as the controller would, and print its LibvirtHost
    Check(Flags),
}

#[derive(clap::Args)]
#[command(after_help = "The checklist goes to standard error and the manifest to standard output.")]
pub struct Flags {
    /// qemu+ssh://[USER@]HOST[:PORT][/system|/session]
    uri: String,
    /// The account's private key, with no passphrase; FILE-cert.pub is used if it exists
    #[arg(short, long, value_name = "FILE")]
    identity: PathBuf,
    /// The host key to trust, in place of those in known_hosts
    #[arg(long, value_name = "SHA256:…")]
    fingerprint: Option<Fingerprint>,
    /// Where trusted host keys are looked up [default: ~/.ssh/known_hosts]
    #[arg(long, value_name = "FILE")]
    known_hosts: Option<PathBuf>,
    /// Reach the host through this SSH server, with the same key
    #[arg(long, value_name = "[USER@]HOST[:PORT]")]
    jump_host: Option<String>,
    /// The jump host's key to trust, in place of the first in known_hosts
    #[arg(long, value_name = "SHA256:…", requires = "jump_host")]
    jump_fingerprint: Option<Fingerprint>,
    /// The LibvirtHost's name [default: the host's]
    #[arg(long, value_parser = caplv_crds::value::name::object)]
    name: Option<String>,
    /// kvm, auto or emulated [default: kvm]
    #[arg(long, value_name = "MEANS")]
    #[arg(value_parser = |text: &str| serde_json::from_value::<Virtualization>(text.into()))]
    virtualization: Option<Virtualization>,
    /// CPUs kept for the host's own work [default: 2]
    #[arg(long, value_name = "COUNT")]
    reserved_vcpus: Option<i64>,
    /// Memory kept for the host's own work [default: 4096]
    #[arg(long, value_name = "MIB")]
    reserved_memory_mb: Option<i64>,
}

#[tokio::main]
pub async fn run(Host::Check(flags): Host) -> anyhow::Result<()> {
    let stop = crate::process::stop_signal()?;
    // Giving up this way erases the copy of the key.
    stop.run_until_cancelled(check(&flags)).await.context("interrupted")?
}

async fn check(flags: &Flags) -> anyhow::Result<()> {
    // Not clap's work, which would echo a password.
    let uri: HostUri = flags.uri.parse().map_err(|fault| anyhow!("the URI: {fault}"))?;
    let read = |file: &Path| fs::read(file).with_context(|| format!("{}", file.display()));
    let private_key = read(&flags.identity)?;
    let mut certificate_file = flags.identity.clone();
    certificate_file.as_mut_os_string().push("-cert.pub");
    let certificate = certificate_file.exists().then(|| read(&certificate_file)).transpose()?;

    let mut host = flags.manifest(&uri)?;
    let mut pins = flags.trusted(flags.fingerprint, &uri.address)?.into_iter();
    let (pin, items) = loop {
        let pin = pins.next().map(|pin| pin.to_string());
        host.spec.host_key_fingerprint.clone_from(&pin);
        let valid = ValidHost::parse(&host).map_err(|findings| anyhow!("{findings}"))?;
        let advice = match checklist(&valid, &private_key, certificate.as_deref()).await {
            Ok(items) => break (pin.unwrap_or_default(), items),
            Err(LoginError::HostKey(_)) if pins.len() > 0 => continue,
            Err(LoginError::HostKey(message)) => format!(
                "{message}. Compare with `ssh-keygen -lf /etc/ssh/ssh_host_ed25519_key.pub` on the \
                 host, then pass --fingerprint"
            ),
            Err(LoginError::Other(message)) => message,
        };
        show(&login(Err(advice)));
        bail!("cannot check the host");
    };
    show(&login(Ok(format!("as {}, with the host key {pin}", uri.address.user))));
    items.iter().for_each(show);

    let keys = [("ssh-privatekey", &flags.identity), ("ssh-certificate", &certificate_file)];
    let keys = keys.iter().filter(|(_, file)| file.exists());
    let keys: String =
        keys.map(|(key, file)| format!(" --from-file={key}={}", shell_word(file))).collect();
    eprintln!("\nIt needs: kubectl create secret generic {}{keys}", host.spec.secret_ref.name);
    std::io::stdout().write_all(serde_saphyr::to_string(&host)?.as_bytes())?;
    ensure!(
        items.iter().all(|item| item.outcome.is_ok() || !item.essential),
        "the host cannot run machines yet"
    );
    Ok(())
}

impl Flags {
    fn trusted(
        &self,
        given: Option<Fingerprint>,
        address: &SshAddress,
    ) -> anyhow::Result<Vec<Fingerprint>> {
        let usual = || std::env::home_dir().unwrap_or_default().join(".ssh/known_hosts");
        match (given, &self.known_hosts) {
            (Some(given), _) => Ok(vec![given]),
            (_, Some(file)) if !file.exists() => bail!("{} does not exist", file.display()),
            (_, file) => known_hosts::fingerprints(&file.clone().unwrap_or_else(usual), address),
        }
    }

    /// All but the host's own pin.
    fn manifest(&self, uri: &HostUri) -> anyhow::Result<LibvirtHost> {
        let derived = || {
            uri.address.host.to_lowercase().replace([':', '_'], "-").trim_matches(['-', '.']).into()
        };
        let name: String = self.name.clone().unwrap_or_else(derived);
        let reserved = ReservedResourcesSpec {
            vcpus: self.reserved_vcpus,
            memory_mb: self.reserved_memory_mb,
        };
        let mut spec = LibvirtHostSpec {
            uri: self.uri.clone(),
            jump_host: self.jump_host.as_deref().map(|jump| self.jump(jump)).transpose()?,
            reserved_resources: (reserved != Default::default()).then_some(reserved),
            virtualization: self.virtualization,
            ..Default::default()
        };
        spec.secret_ref.name = format!("{name}-ssh");
        Ok(LibvirtHost::new(&name, spec))
    }

    fn jump(&self, address: &str) -> anyhow::Result<JumpHostSpec> {
        let parsed = address.parse().map_err(|fault| anyhow!("--jump-host: {fault}"))?;
        let pins = self.trusted(self.jump_fingerprint, &parsed)?;
        let pin =
            pins.first().context("known_hosts lacks the jump host; pass --jump-fingerprint")?;
        Ok(JumpHostSpec {
            address: address.into(),
            host_key_fingerprint: pin.to_string(),
            secret_ref: None,
        })
    }
}

fn login(outcome: Result<String, String>) -> Item {
    Item { subject: "login", outcome, essential: true }
}

fn show(Item { subject, outcome, essential }: &Item) {
    let (mark, text) = match outcome {
        Ok(found) => ("ok", found),
        Err(fix) => (if *essential { "MISS" } else { "note" }, fix),
    };
    // The host chooses parts of the text, and must not drive the reader's terminal.
    eprintln!("{mark:<5}{subject:<15}{}", text.replace(char::is_control, " "));
}

fn shell_word(path: &Path) -> String {
    format!("'{}'", path.to_string_lossy().replace('\'', r"'\''"))
}
