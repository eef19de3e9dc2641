//! Where a host keeps its guests' logs.

use caplv_crds::Mode;
use caplv_libvirt::Events;

use super::{Error, Fault, Link};
use crate::ssh::{KeyDirectory, Route};

impl Link {
    /// A connection of its own, for a command that runs outside the controller.
    pub async fn visit(
        keys: &KeyDirectory,
        route: &Route,
        mode: Mode,
    ) -> Result<(Self, Events), Fault> {
        Self::open(keys, route, mode).await
    }

    pub async fn log_directory(&self) -> Result<String, Error> {
        const OF_A_SESSION: &str = r#"logs=${XDG_CACHE_HOME:-$HOME/.cache}/libvirt/qemu/log; umask 077; mkdir -p "$logs" && printf %s "$logs""#;
        Ok(match self.mode {
            Mode::System => "/var/log/libvirt/qemu".into(),
            Mode::Session => self.ssh.script(OF_A_SESSION, &[]).await?,
        })
    }
}
