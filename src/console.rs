//! `caplv console`

use std::io::{self, Write};

use anyhow::bail;
use caplv_crds::ObjectKey;

use crate::process;

#[derive(clap::Args)]
pub struct Flags {
    /// The LibvirtMachine
    #[arg(value_name = "NAMESPACE/MACHINE")]
    machine: ObjectKey,
}

#[tokio::main]
pub async fn run(flags: Flags) -> anyhow::Result<()> {
    let stop = process::stop_signal()?;
    let fetch = async {
        anyhow::Ok(caplv_controller::console(&process::kube_client().await?, &flags.machine).await?)
    };
    // Giving up this way erases the host's key.
    let Some(log) = stop.run_until_cancelled(fetch).await.transpose()? else {
        bail!("interrupted")
    };
    // The guest chooses these bytes, and must not drive the reader's terminal.
    let mut text = anstream::adapter::strip_bytes(&log).into_vec();
    text.retain(|byte| *byte != b'\r');
    match io::stdout().write_all(String::from_utf8_lossy(&text).as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}
