//! A `caplv controller` process.

use std::fs;
use std::path::PathBuf;
use std::process::ExitStatus;

use anyhow::{Context, Result};
use nix::sys::signal::Signal;
use parking_lot::Mutex;

use crate::install::caplv;
use crate::paths::state;
use crate::process::{Daemon, free_port, log_of};

pub struct Controller {
    name: String,
    fixed_flags: Vec<String>,
    process: Mutex<Option<Daemon>>,
}

impl Controller {
    /// A stopped controller that logs under `name`, and has `flags` at every start.
    pub fn new(name: &str, flags: &[&str]) -> Self {
        let fixed_flags = flags.iter().map(ToString::to_string).collect();
        Self { name: name.to_owned(), fixed_flags, process: Mutex::default() }
    }

    /// Starts it, after killing the running one, and waits until it is ready.
    pub async fn start(&self) -> Result<()> {
        self.start_with(&[], &[]).await
    }

    pub async fn start_with(&self, flags: &[&str], environment: &[(&str, &str)]) -> Result<()> {
        self.kill();
        let home = self.home();
        fs::create_dir_all(&home)?;
        let health = free_port();
        let mut command = caplv("controller", health);
        command.args(&self.fixed_flags).args(flags).current_dir(&home);
        command.env("HOME", &home).env("TMPDIR", &home).envs(environment.iter().copied());
        let mut process = Daemon::start(&self.name, &mut command)?;
        process.ready_on(health).await?;
        *self.process.lock() = Some(process);
        Ok(())
    }

    /// Sends SIGKILL, as a crash would, and waits until it is gone.
    pub fn kill(&self) {
        self.process.lock().take();
    }

    /// Sends SIGTERM, as a kubelet would, and waits until it ends.
    pub async fn terminate(&self) -> Result<ExitStatus> {
        let mut process = self.process.lock().take().context("the controller is not running")?;
        process.signal(Signal::SIGTERM)?;
        process.ended().await
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its home, temporary and working directory.
    pub fn home(&self) -> PathBuf {
        state("tmp").join(&self.name)
    }

    pub fn is_running(&self) -> bool {
        self.process.lock().as_mut().is_some_and(Daemon::is_running)
    }

    pub fn pid(&self) -> Result<u32> {
        self.process.lock().as_ref().map(Daemon::pid).context("the controller is not running")
    }

    /// All that it has logged, across restarts.
    pub fn log(&self) -> Result<String> {
        Ok(fs::read_to_string(log_of(&self.name))?)
    }
}
