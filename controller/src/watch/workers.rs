//! One task for each object. What a reconciler holds between passes, such as a connection or a
//! deadline, is that task's own and ends with the object.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use kube::Resource;
use parking_lot::Mutex;
use tokio::sync::{Notify, Semaphore};
use tokio::time::{Instant, sleep, timeout_at};
use tracing::Instrument;

use super::{Cache, Interests, Key};
use crate::context::Context;
use crate::pacing::{Backoff, hold};
use crate::text::causes;

const PATIENCE: Duration = Duration::from_secs(1);

/// When to run again, if nothing of interest changes before.
pub type Next = Option<Instant>;

pub trait Reconciler: Default + Send + 'static {
    type Object: Resource + Send + Sync + 'static;
    const NAME: &str;
    /// Whether a pass counts against `--max-concurrent-reconciles`.
    const TAKES_TURNS: bool = true;

    fn cache(context: &Context) -> &Cache<Self::Object>;

    /// A failed request to the API server is retried with back-off.
    fn reconcile(
        &mut self,
        object: Arc<Self::Object>,
        context: &Arc<Context>,
        interests: &Interests,
    ) -> impl Future<Output = kube::Result<Next>> + Send;

    /// Its object is gone, or another has taken the name.
    fn end(self, _context: &Arc<Context>) {}
}

pub struct Workers<R> {
    context: Arc<Context>,
    signals: Mutex<HashMap<Key, Arc<Notify>>>,
    turns: Semaphore,
    reconciler: std::marker::PhantomData<fn() -> R>,
}

impl<R: Reconciler> Workers<R> {
    pub fn new(context: &Arc<Context>) -> Arc<Self> {
        let turns = Semaphore::new(context.options.max_concurrent_reconciles.get().into());
        Arc::new(Self {
            context: context.clone(),
            signals: Mutex::default(),
            turns,
            reconciler: Default::default(),
        })
    }

    pub fn wake(self: &Arc<Self>, key: &Key) {
        let mut signals = self.signals.lock();
        if let Some(signal) = signals.get(key) {
            return signal.notify_one();
        }
        let signal = Arc::<Notify>::default();
        signals.insert(key.clone(), signal.clone());
        // Boxed, since the wrapper would set aside room for three copies.
        let work = Box::pin(self.clone().work(key.clone(), signal));
        tokio::spawn(self.context.stop.clone().run_until_cancelled_owned(work));
    }

    async fn work(self: Arc<Self>, key: Key, signal: Arc<Notify>) {
        self.context.leading.wait().await;
        let interests = Interests::new(self.context.topics.clone(), signal.clone());
        let (mut uid, mut reconciler, mut backoff) = (None, R::default(), Backoff::default());
        loop {
            let turn = self.turns.acquire_many(R::TAKES_TURNS.into()).await;
            let Some(object) = self.current(&key) else { return reconciler.end(&self.context) };
            if uid != object.meta().uid {
                uid = object.meta().uid.clone();
                std::mem::take(&mut reconciler).end(&self.context);
            }
            let span = tracing::error_span!("reconcile", reconciler = R::NAME, object = %key);
            // Boxed, so that a resting worker holds no room for a pass or a timer.
            let pass =
                Box::pin(self.pass(&mut reconciler, object, &interests, turn).instrument(span));
            let next = match pass.await {
                Some(next) => {
                    backoff = Backoff::default();
                    next
                }
                None => Some(backoff.fail()),
            };
            match next {
                Some(deadline) => _ = Box::pin(timeout_at(deadline, signal.notified())).await,
                None => signal.notified().await,
            }
        }
    }

    /// `None` if it failed.
    async fn pass(
        &self,
        reconciler: &mut R,
        object: Arc<R::Object>,
        interests: &Interests,
        turn: impl Sized,
    ) -> Option<Next> {
        interests.clear();
        let work = Box::pin(reconciler.reconcile(object, &self.context, interests));
        let outcome = hold(turn, self.waits_for_a_host(), work).await;
        crate::metrics::reconciled(R::NAME, &outcome);
        outcome.inspect_err(log_failure).ok()
    }

    /// Ends once a pass is slow though the API server is not. It then hands its turn on, so that
    /// slow and silent hosts cannot take them all.
    async fn waits_for_a_host(&self) {
        sleep(PATIENCE).await;
        while self.context.throttle.has_a_queue() {
            sleep(PATIENCE).await;
        }
    }

    /// The object; if it is gone, this worker is struck off before anyone can wake it again.
    fn current(&self, key: &Key) -> Option<Arc<R::Object>> {
        let mut signals = self.signals.lock();
        R::cache(&self.context).get(key).or_else(|| signals.remove(key).and(None))
    }
}

fn log_failure(error: &kube::Error) {
    match error {
        kube::Error::Api(status) if crate::api::is_race(error) => {
            tracing::debug!(error = status.message, "the object changed meanwhile");
        }
        kube::Error::Api(status) => {
            tracing::warn!(error = status.message, "the API server refused a request")
        }
        error => tracing::warn!(error = causes(error), "a request to the API server failed"),
    }
}
