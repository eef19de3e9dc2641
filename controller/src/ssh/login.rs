//! Starts the `ssh` master, finds the pinned key among the host's, and explains a failed login.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use tempfile::TempDir;
use tokio::io::{AsyncReadExt, BufReader};
use tokio::process::{Child, ChildStderr, Command};
use tokio::sync::watch;
use tokio::time::timeout;

use super::config::{self, Hop};
use super::{Channel, Error, KeyDirectory, Route, marked, skip_chatter};

const LOGIN_DEADLINE: Duration = Duration::from_secs(30);
const KEPT_COMPLAINT_BYTES: usize = 600;

pub(super) struct Master {
    process: Process,
    directory: TempDir,
}

impl Master {
    pub fn socket(&self) -> PathBuf {
        socket(self.directory.path())
    }

    pub async fn complaints(&self) -> String {
        self.process.complaints().await
    }
}

fn socket(directory: &Path) -> PathBuf {
    directory.join("mux")
}

pub(super) async fn log_in(
    keys: &KeyDirectory,
    route: &Route,
    command: &str,
) -> Result<(Master, Channel), Error> {
    let directory = keys.for_connection().map_err(Error::transport)?;
    let mut hops = route.hops(directory.path());
    for hop in &hops {
        hop.write_credentials().map_err(Error::transport)?;
        check_key(hop).await?;
    }
    // Each failed round strikes a key type off one hop's list, or gives up.
    loop {
        let (process, channel) = Process::start(directory.path(), &hops, command).await?;
        let Some(channel) = channel else {
            prepare_retry(&mut hops, &process.complaints().await)?;
            continue;
        };
        for hop in &hops {
            std::fs::remove_file(hop.key_file()).map_err(Error::transport)?;
        }
        return Ok((Master { process, directory }, channel));
    }
}

/// Catches a useless key here, where it costs the host's owner no failed login.
async fn check_key(hop: &Hop<'_>) -> Result<(), Error> {
    let mut keygen = program("ssh-keygen");
    let output = keygen
        .args(["-y", "-P", "", "-f"])
        .arg(hop.key_file())
        .output()
        .await
        .map_err(Error::transport)?;
    if output.status.success() {
        return Ok(());
    }
    let key = String::from_utf8_lossy(&hop.endpoint.credentials.private_key);
    let problem = if String::from_utf8_lossy(&output.stderr).contains("passphrase") {
        "is protected by a passphrase; remove that with `ssh-keygen -p`"
    } else if ["ssh-", "ecdsa-"].iter().any(|kind| key.trim().starts_with(kind))
        || key.contains("PUBLIC KEY")
    {
        "is a public key; store the private half"
    } else {
        "is in no format that OpenSSH reads"
    };
    Err(Error::UnusableKey { host: hop.endpoint.host.clone(), problem })
}

/// Succeeds if a host may yet show the pinned key; otherwise says why the login failed.
fn prepare_retry(hops: &mut [Hop], complaints: &str) -> Result<(), Error> {
    let mut trusted = None;
    for hop in hops {
        match hop.take_offer() {
            Some(key) if Some(&key.fingerprint) == hop.endpoint.pin.as_ref() => {
                trusted = Some(hop.endpoint)
            }
            Some(key) => {
                hop.rejected.push(key);
                return hop.untried().next().map(drop).ok_or_else(|| no_pinned_key(hop));
            }
            None if !hop.rejected.is_empty()
                && complaints.contains("no matching host key type") =>
            {
                return Err(no_pinned_key(hop));
            }
            None => break,
        }
    }
    Err(match trusted {
        Some(endpoint) if complaints.contains("Permission denied (") => {
            Error::Unauthorized { host: endpoint.host.clone(), user: endpoint.user.clone() }
        }
        _ if complaints.is_empty() => Error::Unreachable(
            "the host did not run our command; the account needs a shell that neither waits nor exits at login".into(),
        ),
        _ => Error::Unreachable(complaints.into()),
    })
}

fn no_pinned_key(hop: &Hop) -> Error {
    let offered: Vec<_> =
        hop.rejected.iter().map(|key| format!("{} ({})", key.fingerprint, key.kind)).collect();
    let (host, offered) = (hop.endpoint.host.clone(), offered.join(", "));
    match hop.endpoint.pin.clone() {
        Some(pin) => Error::KeyMismatch { host, pin, offered },
        None => Error::Unpinned { host, offered },
    }
}

fn program(name: &str) -> Command {
    // Given a bare name and a new environment, the standard library would fork the whole controller.
    let search = std::env::var_os("PATH").unwrap_or_default();
    let mut places = std::env::split_paths(&search).map(|directory| directory.join(name));
    let mut command = Command::new(places.find(|file| file.is_file()).unwrap_or(name.into()));
    // `ssh` starts its jump through $SHELL, which a service account often lacks.
    command
        .env_clear()
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
        .env("SHELL", "/bin/sh");
    command.kill_on_drop(true);
    command
}

struct Process {
    _child: Child,
    stderr: watch::Receiver<Vec<u8>>,
}

impl Process {
    /// The channel is there if the login succeeded.
    async fn start(
        directory: &Path,
        hops: &[Hop<'_>],
        command: &str,
    ) -> Result<(Self, Option<Channel>), Error> {
        let config = directory.join("config");
        std::fs::write(&config, config::render(hops)).map_err(Error::transport)?;
        let mut ssh = program("ssh");
        ssh.arg("-F").arg(config).arg("-S").arg(socket(directory)).args([
            "-M",
            "-T",
            Route::TARGET,
        ]);
        ssh.arg(format!("sh -c '{}'", marked(&format!("exec {command}"))));
        ssh.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = ssh.spawn().map_err(Error::transport)?;
        let streams = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let ((stdin, stdout), stderr) = streams.ok_or_else(super::no_stream)?;

        let process = Self { _child: child, stderr: keep_tail(stderr) };
        // It lasts as long as the connection, but only lines of chatter are read through it.
        let mut stdout = BufReader::with_capacity(256, stdout);
        let logged_in = timeout(LOGIN_DEADLINE, skip_chatter(&mut stdout)).await == Ok(true);
        Ok((
            process,
            logged_in.then(|| Channel { reader: Box::new(stdout), writer: Box::new(stdin) }),
        ))
    }

    /// The end of standard error, on one line, after a moment for a dying process to finish it.
    async fn complaints(&self) -> String {
        let mut stderr = self.stderr.clone();
        timeout(Duration::from_secs(1), stderr.wait_for(|_| false)).await.ok();
        String::from_utf8_lossy(&self.stderr.borrow())
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
    }
}

fn keep_tail(mut stream: ChildStderr) -> watch::Receiver<Vec<u8>> {
    let (sender, receiver) = watch::channel(Vec::new());
    tokio::spawn(async move {
        let mut chunk = Vec::new();
        while stream.read_buf(&mut chunk).await.is_ok_and(|length| length > 0) {
            sender.send_modify(|tail| {
                tail.append(&mut chunk);
                tail.drain(..tail.len().saturating_sub(KEPT_COMPLAINT_BYTES));
            });
        }
    });
    receiver
}
