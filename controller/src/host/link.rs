//! The one connection to a host: libvirt's RPC over SSH, and the few things asked of the shell.

use caplv_crds::Mode;
use caplv_libvirt::{Client, Code, Events};

use super::{Fault, Reason};
use crate::ssh::{self, Channel, ChannelGuard, KeyDirectory, Route, Ssh};

pub struct Link {
    pub libvirt: Client,
    pub ssh: Ssh,
    pub(super) mode: Mode,
}

/// A second RPC connection over the same SSH connection, for work that would hold up the first.
pub struct SideChannel {
    pub libvirt: Client,
    _guard: ChannelGuard,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Libvirt(#[from] caplv_libvirt::Error),
    #[error(transparent)]
    Ssh(#[from] ssh::Error),
    #[error(transparent)]
    SideChannel(caplv_libvirt::Error),
}

impl Error {
    /// Whether the host's one connection is gone, as opposed to a request or side channel failing.
    pub fn ends_the_connection(&self) -> bool {
        use caplv_libvirt::Error::{Closed, Timeout};
        matches!(self, Self::Libvirt(Closed(_) | Timeout(_)))
    }
}

fn driver(mode: Mode) -> String {
    format!("qemu:///{mode}")
}

/// The program that virsh itself runs: it finds a modular daemon, and starts a session's.
fn proxy(mode: Mode) -> String {
    format!("virt-ssh-helper {}", driver(mode))
}

impl Link {
    pub(super) async fn open(
        keys: &KeyDirectory,
        route: &Route,
        mode: Mode,
    ) -> Result<(Self, Events), Fault> {
        let (ssh, Channel { reader, writer }) = Ssh::connect(keys, route, &proxy(mode)).await?;
        match Client::open(reader, writer, &driver(mode)).await {
            Ok((libvirt, events)) => {
                libvirt.subscribe().await.map_err(Error::from)?;
                Ok((Self { libvirt, ssh, mode }, events))
            }
            Err(error) => Err(explain_refusal(&error, &ssh.complaints().await, &route.target.user)),
        }
    }

    pub async fn side_channel(&self) -> Result<SideChannel, Error> {
        let (Channel { reader, writer }, guard) = self.ssh.channel(&proxy(self.mode)).await?;
        let (libvirt, _) =
            Client::open(reader, writer, &driver(self.mode)).await.map_err(Error::SideChannel)?;
        Ok(SideChannel { libvirt, _guard: guard })
    }

    /// The names of the host's network devices. A session daemon cannot list them.
    pub async fn network_devices(&self) -> Result<Vec<String>, Error> {
        let table = self.ssh.script("cat /proc/net/dev", &[]).await?;
        Ok(table
            .lines()
            .filter_map(|line| Some(line.split_once(':')?.0.trim().to_owned()))
            .collect())
    }

    /// A host that shuts down stops its guests just as its owner would.
    pub async fn is_shutting_down(&self) -> Result<bool, Error> {
        Ok(self.ssh.script("systemctl is-system-running 2>/dev/null; true", &[]).await?.trim()
            == "stopping")
    }
}

fn explain_refusal(error: &caplv_libvirt::Error, complaints: &str, user: &str) -> Fault {
    let said = if !matches!(error, caplv_libvirt::Error::Closed(_)) || complaints.is_empty() {
        error.to_string()
    } else {
        complaints.into()
    };
    if matches!(error.code(), Some(Code::AUTH_FAILED | Code::AUTH_UNAVAILABLE))
        || said.contains("Permission denied")
    {
        return Reason::HostUnauthorized
            .because(format!("libvirt refused user {user}; add it to the libvirt group: {said}"));
    }
    Reason::ConnectionFailed.because(format!(
        "SSH works, but libvirt does not answer; its daemon must run, and virt-ssh-helper be installed: {said}"
    ))
}
