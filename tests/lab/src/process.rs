//! Running commands and servers.

use std::fs::{self, File};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, ExitStatus, Output, Stdio};
use std::sync::atomic::{AtomicU16, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use crate::paths::state;
use crate::wait::{DEADLINE, eventually};

/// Runs a command with `input`, and returns all that it did, whether or not it succeeded.
pub async fn capture(command: &mut Command, input: &[u8]) -> Result<Output> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    let mut child = command.spawn().with_context(|| format!("starting {}", describe(command)))?;
    let mut stdin = child.stdin.take().context("no standard input")?;
    // A command may end without reading its input; its status tells whether that is a fault.
    let feed = async move { stdin.write_all(input).await.ok() };
    let finished =
        tokio::time::timeout(DEADLINE, async { tokio::join!(feed, child.wait_with_output()) })
            .await;
    let (_, output) = finished.with_context(|| format!("{} did not end", describe(command)))?;
    Ok(output?)
}

/// Runs a command that must succeed, and returns its output less the final newline.
pub async fn run(command: &mut Command) -> Result<String> {
    run_with_input(command, b"").await
}

pub async fn run_with_input(command: &mut Command, input: &[u8]) -> Result<String> {
    let Output { status, stdout, stderr } = capture(command, input).await?;
    let stdout = String::from_utf8_lossy(&stdout);
    ensure!(
        status.success(),
        "{} ended with {status}:\n{stdout}{}",
        describe(command),
        String::from_utf8_lossy(&stderr)
    );
    Ok(stdout.trim_end().to_owned())
}

fn describe(command: &Command) -> String {
    let command = command.as_std();
    let words = [command.get_program()].into_iter().chain(command.get_args());
    format!("`{}`", words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" "))
}

/// A prefix that runs its arguments as PID 1 of new PID and mount namespaces, and of any that
/// `flags` name. All their processes die with this one, however it ends.
pub fn isolated(flags: &[&str]) -> Command {
    let mut command = Command::new("setpriv");
    command
        .args(["--pdeathsig", "KILL", "unshare", "--mount", "--pid", "--fork", "--kill-child"])
        .args(flags);
    command.kill_on_drop(true);
    command
}

/// A port that nothing listens on, below the range that outgoing connections use.
pub fn free_port() -> u16 {
    static NEXT: AtomicU16 = AtomicU16::new(20_000);
    loop {
        let port = NEXT.fetch_add(1, Ordering::Relaxed);
        if TcpListener::bind(("0.0.0.0", port)).is_ok() {
            return port;
        }
    }
}

/// The last lines of a log, or why it cannot be read.
pub fn tail(log: &Path) -> String {
    const LINES: usize = 60;
    let bytes = fs::read(log).unwrap_or_else(|error| error.to_string().into_bytes());
    let text = String::from_utf8_lossy(&bytes);
    let lines: Vec<_> = text.lines().collect();
    lines[lines.len().saturating_sub(LINES)..].join("\n")
}

/// The most memory that a process has had resident.
pub fn peak_megabytes(pid: u32) -> Result<f64> {
    megabytes(pid, "status", "VmHWM:")
}

/// The amount after `label` in one of a process's files under `/proc`.
pub fn megabytes(pid: u32, file: &str, label: &str) -> Result<f64> {
    let text = fs::read_to_string(format!("/proc/{pid}/{file}"))?;
    let kibibytes = text.split_whitespace().skip_while(|word| *word != label).nth(1);
    Ok(kibibytes.with_context(|| format!("no {label}"))?.parse::<f64>()? * 1024.0 / 1e6)
}

/// In user and kernel mode, over all threads.
pub fn cpu_time(pid: u32) -> Result<Duration> {
    const TICK: Duration = Duration::from_millis(10);
    let stat = fs::read_to_string(format!("/proc/{pid}/stat"))?;
    let ticks = stat.split(' ').skip(13).take(2).map(str::parse::<u32>);
    Ok(TICK * ticks.sum::<Result<u32, _>>()?)
}

/// Where the server called `name` logs.
pub fn log_of(name: &str) -> PathBuf {
    state(&format!("logs/{name}.log"))
}

/// A server with a log, killed when dropped.
pub struct Daemon {
    name: String,
    child: Child,
}

impl Daemon {
    pub fn start(name: &str, command: &mut Command) -> Result<Self> {
        let log = File::options().create(true).append(true).open(log_of(name))?;
        command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
        let child = command
            .as_std_mut()
            .spawn()
            .with_context(|| format!("starting {}", describe(command)))?;
        Ok(Self { name: name.to_owned(), child })
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn signal(&self, signal: Signal) -> Result<()> {
        Ok(kill(Pid::from_raw(self.pid().try_into()?), signal)?)
    }

    pub fn is_running(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    /// Waits for the server to end.
    pub async fn ended(&mut self) -> Result<ExitStatus> {
        eventually(&format!("{} to end", self.name), async || Ok(self.child.try_wait()?)).await
    }

    /// Blocks until a server that is already dying has gone.
    pub fn reap(&mut self) {
        self.child.wait().ok();
    }

    /// Waits for `check` to pass, and fails at once if the server ends.
    pub async fn ready_when(&mut self, mut check: impl AsyncFnMut() -> bool) -> Result<()> {
        let ready = eventually("it to be ready", async || {
            if let Some(status) = self.child.try_wait()? {
                bail!("it ended with {status}");
            }
            Ok(check().await.then_some(()))
        });
        ready
            .await
            .with_context(|| format!("{} did not start:\n{}", self.name, tail(&log_of(&self.name))))
    }

    /// Waits for `/readyz` on a loopback port.
    pub async fn ready_on(&mut self, port: u16) -> Result<()> {
        // Loading the system's roots would take longer than the wait.
        let client = reqwest::Client::builder().tls_certs_only([]).timeout(DEADLINE).build()?;
        let url = format!("http://127.0.0.1:{port}/readyz");
        self.ready_when(async || {
            client.get(&url).send().await.is_ok_and(|reply| reply.status().is_success())
        })
        .await
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.reap();
    }
}
