//! Waiting on conditions.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

/// Long enough for any step but a guest's boot, on a machine that is badly overloaded.
pub const DEADLINE: Duration = Duration::from_secs(90);

/// The same for an emulated guest that boots and joins the cluster.
pub const BOOT_DEADLINE: Duration = Duration::from_secs(900);

/// Repeats `check` until it gives a value. An error from it ends the wait.
pub async fn eventually<T>(what: &str, check: impl AsyncFnMut() -> Result<Option<T>>) -> Result<T> {
    eventually_within(DEADLINE, what, check).await
}

pub async fn eventually_within<T>(
    deadline: Duration,
    what: &str,
    mut check: impl AsyncFnMut() -> Result<Option<T>>,
) -> Result<T> {
    let start = Instant::now();
    loop {
        if let Some(value) = check().await? {
            return Ok(value);
        }
        ensure!(start.elapsed() < deadline, "waited {deadline:?} for {what}");
        // Quick at first, and cheap in a long wait.
        tokio::time::sleep(
            Duration::from_millis(10) + start.elapsed().min(Duration::from_secs(10)) / 20,
        )
        .await;
    }
}
