//! A pending upload is taken for a dead controller's, and taken over. But one that has taken over
//! from ours was alive, and if we did the same again, neither of two slow uploads would ever end.

use std::time::Duration;

use tokio::time::Instant;

/// Allows for a stalled download, and for the last flush.
const PATIENCE: Duration = Duration::from_secs(300);

/// The upload that took over from ours.
pub struct Rival {
    size: u64,
    advanced: Instant,
}

impl Rival {
    pub fn met_now() -> Self {
        Self { size: 0, advanced: Instant::now() }
    }

    /// Takes the volume's size as it is now.
    pub fn is_alive(&mut self, size: u64) -> bool {
        if size != self.size {
            *self = Self { size, advanced: Instant::now() };
        }
        self.advanced.elapsed() < PATIENCE
    }
}
