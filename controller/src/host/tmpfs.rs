//! A machine's tmpfs. Mounting it is the one thing that needs root, through `caplv-host`.

use caplv_libvirt::xml::PoolDescription;

use super::link::{Error, Link};

/// `caplv-host` mounts nowhere else.
const ROOT: &str = "/run/caplv";
const CAPLV_HOST: &str = "/usr/local/sbin/caplv-host";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tmpfs {
    Absent,
    /// Only the mount point is left.
    Unmounted,
    Mounted,
}

pub fn path(name: &str) -> String {
    format!("{ROOT}/{name}")
}

/// Whether this is some machine's tmpfs pool.
pub fn holds(pool: &PoolDescription) -> bool {
    pool.directory().is_some_and(|directory| std::path::Path::new(directory).starts_with(ROOT))
}

impl Link {
    pub async fn tmpfs(&self, name: &str) -> Result<Tmpfs, Error> {
        const SCRIPT: &str = r#"if mountpoint -q "$1"; then echo mounted; elif [ -d "$1" ]; then echo unmounted; fi"#;
        Ok(match self.ssh.script(SCRIPT, &[&path(name)]).await?.trim() {
            "mounted" => Tmpfs::Mounted,
            "unmounted" => Tmpfs::Unmounted,
            _ => Tmpfs::Absent,
        })
    }

    /// Does nothing if it is mounted already.
    pub async fn mount_tmpfs(&self, name: &str, size: &str) -> Result<(), Error> {
        self.caplv_host(&["mount", name, size]).await
    }

    pub async fn unmount_tmpfs(&self, name: &str) -> Result<(), Error> {
        self.caplv_host(&["unmount", name]).await
    }

    /// Asks sudo, and mounts nothing.
    pub async fn can_mount_tmpfs(&self) -> Result<bool, Error> {
        const SCRIPT: &str = r#"[ -x "$1" ] && { [ "$(id -u)" = 0 ] || sudo -n -l "$1" mount probe 1M >/dev/null; } && echo yes; true"#;
        Ok(self.ssh.script(SCRIPT, &[CAPLV_HOST]).await?.trim() == "yes")
    }

    async fn caplv_host(&self, arguments: &[&str]) -> Result<(), Error> {
        const SCRIPT: &str = r#"[ "$(id -u)" = 0 ] || set -- sudo -n "$@"; exec "$@""#;
        self.ssh.script(SCRIPT, &[&[CAPLV_HOST], arguments].concat()).await?;
        Ok(())
    }
}
