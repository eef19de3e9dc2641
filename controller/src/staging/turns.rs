//! Bounds the uploads that run at once.

use tokio::sync::Semaphore;

pub const PARALLEL_UPLOADS: usize = 8;

pub struct Turns {
    all: Semaphore,
    /// For uploads that follow a download. A slow server would otherwise come to hold every turn.
    following: Semaphore,
}

impl Default for Turns {
    fn default() -> Self {
        Self {
            all: Semaphore::new(PARALLEL_UPLOADS),
            following: Semaphore::new(PARALLEL_UPLOADS / 2),
        }
    }
}

impl Turns {
    /// The turn lasts until this is dropped.
    pub async fn take(&self, downloaded: impl Future) -> impl Sized {
        let following = tokio::select! {
            biased;
            _ = downloaded => None,
            turn = self.following.acquire() => Some(turn),
        };
        (following, self.all.acquire().await)
    }
}

#[cfg(test)]
mod tests {
    use std::future::{pending, ready};

    use futures::FutureExt;

    use super::*;

    #[tokio::test]
    async fn downloads_that_never_end_leave_half_of_the_turns_to_whole_files() {
        let turns = Turns::default();
        let stalled =
            Vec::from_iter((0..20).filter_map(|_| turns.take(pending::<()>()).now_or_never()));
        let whole = Vec::from_iter((0..20).filter_map(|_| turns.take(ready(())).now_or_never()));
        assert_eq!((stalled.len(), whole.len()), (4, 4));
    }
}
