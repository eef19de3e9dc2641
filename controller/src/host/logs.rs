//! Where a host keeps its guests' logs.

use caplv_crds::Mode;

use super::{Error, Link};

impl Link {
    pub async fn log_directory(&self) -> Result<String, Error> {
        const OF_A_SESSION: &str = r#"logs=${XDG_CACHE_HOME:-$HOME/.cache}/libvirt/qemu/log; umask 077; mkdir -p "$logs" && printf %s "$logs""#;
        Ok(match self.mode {
            Mode::System => "/var/log/libvirt/qemu".into(),
            Mode::Session => self.ssh.script(OF_A_SESSION, &[]).await?,
        })
    }
}
