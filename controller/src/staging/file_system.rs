//! What an upload needs of a pool's file system, and libvirt does not do.

use crate::host::Error;
use crate::ssh::Ssh;

/// A busy disk may need more than the minute that one remote command gets.
const FLUSH_ATTEMPTS: usize = 10;

/// Only the daemon may open the image, and often its folder too. So this flushes the file system by
/// way of the marker `$2` or the folder's parent, or else runs `$3`.
const FLUSH: &str = r#"for f in "$1/$2" "${1%/*}/"; do [ "$(stat -Lc %d "$f")" = "$(stat -Lc %d "$1")" ] && sync -f "$f" && exit; done 2>/dev/null; "$3""#;

/// Flushes all of the host's file systems if there is no other way.
pub async fn flush(ssh: &Ssh, folder: &str, marker: &str) -> Result<(), Error> {
    let attempt = async || ssh.script(FLUSH, &[folder, marker, "sync"]).await.map(drop);
    for _ in 1..FLUSH_ATTEMPTS {
        if attempt().await.is_ok() {
            return Ok(());
        }
    }
    Ok(attempt().await?)
}

pub async fn flush_if_cheap(ssh: &Ssh, folder: &str, marker: &str) {
    ssh.script(FLUSH, &[folder, marker, "true"]).await.ok();
}

/// libvirt counts root's reserve as free, which the host needs and a session's daemon cannot use.
/// `None` if the account cannot get as far as a system pool's folder.
pub async fn unreserved_bytes(ssh: &Ssh, folder: &str) -> Result<Option<u64>, Error> {
    const SCRIPT: &str = r#"blocks=$(stat -f -c '%a * %S' "$1") && echo $(($blocks)); true"#;
    Ok(ssh.script(SCRIPT, &[folder]).await?.trim().parse().ok())
}
