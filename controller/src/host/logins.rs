//! Paces SSH logins. All of a large fleet's at once would starve each other past their deadlines.

use std::time::Duration;

use tokio::sync::Semaphore;
use tokio::time::sleep;

use crate::watch::hold;

const AT_ONCE: usize = 32;
/// A login that takes longer is waiting for its host, and makes way for the next.
const TURN: Duration = Duration::from_secs(3);

/// Hosts that were last found unreachable queue apart, and so delay no other.
pub struct Logins {
    hopeful: Semaphore,
    doubtful: Semaphore,
}

impl Default for Logins {
    fn default() -> Self {
        Self { hopeful: Semaphore::new(AT_ONCE), doubtful: Semaphore::new(AT_ONCE) }
    }
}

impl Logins {
    pub(super) async fn in_turn<T>(
        &self,
        was_unreachable: bool,
        login: impl Future<Output = T> + Unpin,
    ) -> T {
        let queue = if was_unreachable { &self.doubtful } else { &self.hopeful };
        hold(queue.acquire().await, sleep(TURN), login).await
    }
}
