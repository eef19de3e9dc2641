//! One pinned OpenSSH connection to a host, as byte streams and short scripts.
//!
//! The `ssh` master is our own child and runs the first channel on its standard streams. It thus
//! ends when the controller does, however the controller dies.

mod config;
mod key_directory;
mod login;

use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::Duration;

use openssh::Stdio;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, BufReader};
use tokio::net::UnixStream;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

pub use config::{Credentials, Endpoint, Route};
pub use key_directory::KeyDirectory;
use login::Master;

/// Printed by every remote command before its output, to tell that from a login shell's chatter.
const MARKER: &str = "caplv-output-follows";
const MAX_CHATTER_BYTES: u64 = 64 << 10;
const MAX_OUTPUT_BYTES: u64 = 1 << 20;
const SCRIPT_DEADLINE: Duration = Duration::from_secs(60);

/// With the first channel, these stay within sshd's default of ten sessions on a connection.
const SCRIPTS_AT_ONCE: usize = 4;
const CHANNELS_AT_ONCE: usize = 4;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Unreachable(String),
    #[error(
        "{host} refused the key for user {user}; add its public half to that user's authorized_keys"
    )]
    Unauthorized { host: String, user: String },
    #[error("the private key for {host} {problem}")]
    UnusableKey { host: String, problem: &'static str },
    #[error(
        "no key is pinned for {host}; check one of these on the host and set it as hostKeyFingerprint: {offered}"
    )]
    Unpinned { host: String, offered: String },
    #[error("{host} does not hold the pinned key {pin}; it offers {offered}")]
    KeyMismatch { host: String, pin: String, offered: String },
    /// A remote command ran and failed.
    #[error("{0}")]
    Command(String),
}

impl Error {
    fn transport(error: impl std::error::Error) -> Self {
        Self::Unreachable(format!("ssh failed: {}", crate::text::causes(&error)))
    }
}

/// The standard streams of a remote command.
pub struct Channel {
    pub reader: Box<dyn AsyncRead + Send + Unpin>,
    pub writer: Box<dyn AsyncWrite + Send + Unpin>,
}

/// Keeps a further channel open.
pub struct ChannelGuard {
    _command: openssh::Child<Arc<openssh::Session>>,
    _turn: OwnedSemaphorePermit,
}

/// Dropping it ends the connection.
pub struct Ssh {
    master: Master,
    session: Arc<openssh::Session>,
    scripts: Semaphore,
    channels: Arc<Semaphore>,
}

impl Ssh {
    /// Logs in and runs `command`, a fixed text of ours, as the first channel.
    pub async fn connect(
        keys: &KeyDirectory,
        route: &Route,
        command: &str,
    ) -> Result<(Self, Channel), Error> {
        let (master, channel) = login::log_in(keys, route, command).await?;
        let session = Arc::new(openssh::Session::resume_mux(master.socket().into(), None));
        let (scripts, channels) =
            (Semaphore::new(SCRIPTS_AT_ONCE), Arc::new(Semaphore::new(CHANNELS_AT_ONCE)));
        Ok((Self { master, session, scripts, channels }, channel))
    }

    /// What `ssh` and the first channel's command last complained of.
    pub async fn complaints(&self) -> String {
        self.master.complaints().await
    }

    /// Runs `command`, a fixed text of ours, on a further channel.
    pub async fn channel(&self, command: &str) -> Result<(Channel, ChannelGuard), Error> {
        let turn = self.channels.clone().acquire_owned().await.map_err(Error::transport)?;
        in_time(async {
            // Images go this way, and a socket carries them in larger pieces than a pipe.
            let (writer, input) = UnixStream::pair().map_err(Error::transport)?;
            let input = OwnedFd::from(input.into_std().map_err(Error::transport)?).into();
            let (child, reader) =
                self.spawn(&format!("exec {command}"), &[], input, Stdio::null()).await?;
            let channel = Channel { reader: Box::new(reader), writer: Box::new(writer) };
            Ok((channel, ChannelGuard { _command: child, _turn: turn }))
        })
        .await
    }

    /// Runs a one-line `sh` script and returns its output. Values reach it only as `$1`, `$2`, ….
    pub async fn script(&self, script: &'static str, arguments: &[&str]) -> Result<String, Error> {
        let _turn = self.scripts.acquire().await;
        in_time(async {
            let (mut child, stdout) =
                self.spawn(script, arguments, Stdio::null(), Stdio::piped()).await?;
            let stderr = child.stderr().take().ok_or_else(no_stream)?;
            let (output, complaints) = tokio::try_join!(read_text(stdout), read_text(stderr))?;
            let status = child.wait().await;
            match status {
                Ok(status) if status.success() => Ok(output),
                // The crate takes exit status 127 for a failure of its own.
                Ok(_) | Err(openssh::Error::Remote(_)) => {
                    Err(Error::Command(complaints.trim().into()))
                }
                Err(error) => Err(Error::transport(error)),
            }
        })
        .await
    }

    async fn spawn(
        &self,
        script: &str,
        arguments: &[&str],
        stdin: Stdio,
        stderr: Stdio,
    ) -> Result<(openssh::Child<Arc<openssh::Session>>, BufReader<openssh::ChildStdout>), Error>
    {
        let mut command = self.session.clone().arc_command("sh");
        command.arg("-c").arg(marked(script)).arg("sh").args(arguments);
        command.stdin(stdin).stdout(Stdio::piped()).stderr(stderr);
        let mut child = command.spawn().await.map_err(Error::transport)?;
        let mut stdout = BufReader::new(child.stdout().take().ok_or_else(no_stream)?);
        if !skip_chatter(&mut stdout).await {
            return Err(Error::Unreachable(
                "the host ended an SSH session before it ran our command".into(),
            ));
        }
        Ok((child, stdout))
    }
}

fn marked(script: &str) -> String {
    format!("echo {MARKER}; {script}")
}

/// Reads up to the end of the marker's line. False if it never comes.
async fn skip_chatter(output: &mut (impl AsyncBufRead + Unpin)) -> bool {
    let mut lines = output.take(MAX_CHATTER_BYTES).split(b'\n');
    while let Ok(Some(line)) = lines.next_segment().await {
        if line.ends_with(MARKER.as_bytes()) {
            return true;
        }
    }
    false
}

async fn read_text(stream: impl AsyncRead + Unpin) -> Result<String, Error> {
    let mut bytes = Vec::new();
    stream.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes).await.map_err(Error::transport)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

async fn in_time<T>(work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    let late = || {
        Error::Unreachable(format!(
            "a command took over {} s on the host",
            SCRIPT_DEADLINE.as_secs()
        ))
    };
    timeout(SCRIPT_DEADLINE, work).await.map_err(|_| late())?
}

fn no_stream() -> Error {
    Error::Unreachable("ssh gave no standard stream".into())
}
