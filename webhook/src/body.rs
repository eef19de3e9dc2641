//! Takes in request bodies under limits of size, time and memory.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::http::StatusCode;
use futures::StreamExt;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// An UPDATE holds two objects of up to 3 MiB each.
const LARGEST_BODY: usize = 7 << 20;
/// Ordinary requests are below this. They need no budget, so large ones cannot crowd them out.
const SMALL_BODY: usize = 32 << 10;
/// For all large bodies of one intake together.
const BUDGET: usize = 3 * LARGEST_BODY;
const READ_TIMEOUT: Duration = Duration::from_secs(5);

/// An answer in plain text, for a request that is not understood.
pub(crate) type Refusal = (StatusCode, String);

pub(crate) fn refusal(status: StatusCode, message: impl std::fmt::Display) -> Refusal {
    (status, format!("{message}\n"))
}

pub(crate) struct Intake {
    budget: Arc<Semaphore>,
    parser: Arc<Semaphore>,
}

impl Default for Intake {
    fn default() -> Self {
        Self { budget: Semaphore::new(BUDGET).into(), parser: Semaphore::new(1).into() }
    }
}

/// A whole body, which counts against the budget while it lives.
pub(crate) struct Received {
    pub bytes: Bytes,
    _share: Option<OwnedSemaphorePermit>,
}

impl Intake {
    pub async fn receive(&self, body: Body) -> Result<Received, Refusal> {
        tokio::time::timeout(READ_TIMEOUT, self.collect(body)).await.unwrap_or_else(|_| {
            let message = format!("the body did not arrive within {READ_TIMEOUT:?}");
            Err(refusal(StatusCode::REQUEST_TIMEOUT, message))
        })
    }

    async fn collect(&self, body: Body) -> Result<Received, Refusal> {
        let too_large = || refusal(StatusCode::PAYLOAD_TOO_LARGE, "the body is over 7 MiB");
        if body.size_hint().lower() > LARGEST_BODY as u64 {
            return Err(too_large());
        }
        let (mut bytes, mut share) = (Vec::new(), None::<OwnedSemaphorePermit>);
        let mut chunks = body.into_data_stream();
        while let Some(chunk) = chunks.next().await {
            let chunk = chunk.map_err(|error| refusal(StatusCode::BAD_REQUEST, error))?;
            let size = bytes.len() + chunk.len();
            if size > LARGEST_BODY {
                return Err(too_large());
            }
            // Charged as it arrives, so a client that stalls holds only what it has sent.
            if size > SMALL_BODY {
                let more = self.budget.clone().try_acquire_many_owned(chunk.len() as u32);
                let more = more.map_err(|_| {
                    refusal(StatusCode::TOO_MANY_REQUESTS, "too many large requests; try again")
                })?;
                match &mut share {
                    Some(share) => share.merge(more),
                    None => share = Some(more),
                }
            }
            bytes.extend_from_slice(&chunk);
        }
        Ok(Received { bytes: bytes.into(), _share: share })
    }

    /// Runs `work` on a body: at once if it is small, else as [`Intake::aside`] does.
    pub async fn parse<T: Send + 'static>(
        &self,
        body: &Received,
        work: impl FnOnce(&[u8]) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        if body.bytes.len() <= SMALL_BODY {
            work(&body.bytes)
        } else {
            self.aside(body, work).await
        }
    }

    /// Runs `work` on a thread of its own, one body at a time, so that it holds up no other
    /// request and only one parsed form is in memory.
    pub async fn aside<T: Send + 'static>(
        &self,
        body: &Received,
        work: impl FnOnce(&[u8]) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let (turn, bytes) = (self.parser.clone().acquire_owned().await, body.bytes.clone());
        let done = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            work(&bytes)
        });
        done.await.map_err(|error| refusal(StatusCode::INTERNAL_SERVER_ERROR, error))?
    }
}
