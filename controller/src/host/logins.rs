//! Paces SSH logins. All of a large fleet's at once would starve each other past their deadlines.

use std::sync::{Arc, Weak};
use std::time::Duration;

use caplv_crds::ValidHost;
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::time::sleep;
use weak_table::WeakValueHashMap;

use crate::pacing::hold;

const AT_ONCE: usize = 32;
/// Many hosts share a jump host, whose sshd by default turns logins away while ten are in progress.
const JUMPS_AT_ONCE: usize = 5;
/// A login that takes longer is waiting for its host, and makes way for the next.
const TURN: Duration = Duration::from_secs(3);

/// Each jump host has queues of its own, and all other hosts share theirs.
#[derive(Default)]
pub struct Logins(Mutex<WeakValueHashMap<Option<JumpHost>, Weak<Queues>>>);

type JumpHost = (String, u16);

/// Hosts that were last found unreachable queue apart, and so delay no other.
struct Queues {
    hopeful: Semaphore,
    doubtful: Semaphore,
}

impl Logins {
    pub(super) async fn in_turn<T>(
        &self,
        host: &ValidHost,
        was_unreachable: bool,
        login: impl Future<Output = T> + Unpin,
    ) -> T {
        let jump =
            host.jump_host.as_ref().map(|jump| (jump.address.host.clone(), jump.address.port));
        let turns = if jump.is_some() { JUMPS_AT_ONCE } else { AT_ONCE };
        let make = || Queues { hopeful: Semaphore::new(turns), doubtful: Semaphore::new(turns) };
        let queues = self.0.lock().entry(jump).or_insert_with(|| Arc::new(make()));
        let queue = if was_unreachable { &queues.doubtful } else { &queues.hopeful };
        hold(queue.acquire().await, sleep(TURN), login).await
    }
}
