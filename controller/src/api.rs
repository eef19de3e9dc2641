//! Our requests to the management cluster. Every write's answer goes straight into the cache.

use std::fmt::Debug;
use std::sync::Arc;
use std::time::Duration;

use caplv_crds::Lean;
use k8s_openapi::NamespaceResourceScope;
use k8s_openapi::api::core::v1::Secret;
use kube::api::{ListParams, Patch, PatchParams};
use kube::runtime::events::{Event, EventType, Recorder};
use kube::{Api, Client, Resource, ResourceExt};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use crate::context::Context;
use crate::text::shorten;
use crate::watch::{Cache, Key};

const NAME: &str = "caplv-controller";
const REQUEST_DEADLINE: Duration = Duration::from_secs(45);
/// Each takes a connection of its own.
const REQUESTS_AT_ONCE: usize = 64;
const LONGEST_EVENT_NOTE: usize = 1024;

pub trait Namespaced:
    Resource<DynamicType = (), Scope = NamespaceResourceScope>
    + Clone
    + Debug
    + DeserializeOwned
    + Send
    + Sync
    + 'static
{
}

impl<K> Namespaced for K where
    K: Resource<DynamicType = (), Scope = NamespaceResourceScope>
        + Clone
        + Debug
        + DeserializeOwned
        + Send
        + Sync
        + 'static
{
}

pub async fn in_time<T>(request: impl Future<Output = kube::Result<T>>) -> kube::Result<T> {
    tokio::time::timeout(REQUEST_DEADLINE, request)
        .await
        .map_err(|late| kube::Error::Service(late.into()))?
}

/// Bounds the requests in progress. Their deadlines do not run while they queue.
#[derive(Clone)]
pub struct Throttle(Arc<Semaphore>);

impl Default for Throttle {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(REQUESTS_AT_ONCE)))
    }
}

impl Throttle {
    pub async fn send<T>(&self, request: impl Future<Output = kube::Result<T>>) -> kube::Result<T> {
        let _turn = self.0.acquire().await;
        in_time(request).await
    }

    pub fn has_a_queue(&self) -> bool {
        self.0.available_permits() == 0
    }
}

/// Whether a request failed only because its object changed or went meanwhile.
pub fn is_race(error: &kube::Error) -> bool {
    matches!(error, kube::Error::Api(status) if status.is_conflict() || status.is_not_found())
}

pub fn patch_params() -> PatchParams {
    PatchParams { field_manager: Some(NAME.into()), ..PatchParams::default() }
}

/// A merge patch's metadata that takes the finalizer `old` off `object`, and puts `new` on.
pub fn swap_finalizer(object: &impl Resource, old: &str, new: Option<&str>) -> Value {
    let all = object.finalizers().iter().map(String::as_str);
    let others = all.filter(|other| *other != old && Some(*other) != new);
    let finalizers: Vec<_> = others.chain(new).collect();
    // A list is replaced whole, so the patch must apply to the very version that we read.
    json!({"resourceVersion": object.resource_version(), "finalizers": finalizers})
}

pub fn has_finalizer(object: &impl Resource, finalizer: &str) -> bool {
    object.finalizers().iter().any(|each| each == finalizer)
}

pub fn is_deleting(object: &impl Resource) -> bool {
    object.meta().deletion_timestamp.is_some()
}

pub async fn read_secret(client: &Client, key: &Key) -> kube::Result<Option<Secret>> {
    in_time(Api::namespaced(client.clone(), &key.namespace).get_opt(&key.name)).await
}

impl Context {
    fn api<K: Namespaced>(&self, object: &K) -> Api<Lean<K>> {
        Api::namespaced(self.client.clone(), &object.namespace().unwrap_or_default())
    }

    pub async fn read_secret(&self, key: &Key) -> kube::Result<Option<Secret>> {
        self.throttle.send(read_secret(&self.client, key)).await
    }

    /// The object as it is stored now, unless it is gone. The controller may list, but not get.
    pub async fn read_afresh<K: Namespaced>(
        &self,
        cache: &Cache<K>,
        object: &K,
    ) -> kube::Result<Option<Arc<K>>> {
        let named = ListParams::default().fields(&format!("metadata.name={}", object.name_any()));
        let mut stored = self.throttle.send(self.api(object).list(&named)).await?.into_iter();
        Ok(stored.find(|stored| stored.uid() == object.uid()).map(|stored| cache.written(stored)))
    }

    pub async fn merge<K: Namespaced>(
        &self,
        cache: &Cache<K>,
        object: &K,
        patch: Value,
    ) -> kube::Result<Arc<K>> {
        let (api, name, patch) = (self.api(object), object.name_any(), Patch::Merge(patch));
        let written = self.throttle.send(api.patch(&name, &patch_params(), &patch)).await?;
        Ok(cache.written(written))
    }

    pub async fn set_finalizer<K: Namespaced>(
        &self,
        cache: &Cache<K>,
        object: Arc<K>,
        finalizer: &str,
        wanted: bool,
    ) -> kube::Result<Arc<K>> {
        if has_finalizer(&*object, finalizer) == wanted {
            return Ok(object);
        }
        let metadata = swap_finalizer(&*object, finalizer, wanted.then_some(finalizer));
        self.merge(cache, &object, json!({"metadata": metadata})).await
    }

    /// Replaces the status if it differs. Others' changes to the object do not get in the way.
    pub async fn write_status<K, S>(
        &self,
        cache: &Cache<K>,
        object: Arc<K>,
        status: &S,
    ) -> kube::Result<Arc<K>>
    where
        K: Namespaced + kube::core::object::HasStatus<Status = S>,
        S: PartialEq + Serialize,
    {
        if object.status() == Some(status) {
            return Ok(object);
        }
        let operations = json!([
            {"op": "test", "path": "/metadata/uid", "value": object.uid()},
            {"op": "add", "path": "/status", "value": status},
        ]);
        let patch =
            Patch::Json::<()>(serde_json::from_value(operations).map_err(kube::Error::SerdeError)?);
        let (api, name) = (self.api(&*object), object.name_any());
        let written = self.throttle.send(api.patch_status(&name, &patch_params(), &patch)).await?;
        Ok(cache.written(written))
    }

    /// Logs a transition and records it as a Kubernetes Event, without waiting for that.
    pub fn record_event(
        &self,
        object: &impl Resource<DynamicType = ()>,
        good: bool,
        reason: &str,
        note: &str,
    ) {
        tracing::info!(reason, note, "transition");
        let event = Event {
            type_: if good { EventType::Normal } else { EventType::Warning },
            reason: reason.into(),
            note: Some(shorten(note, LONGEST_EVENT_NOTE)),
            action: "Reconcile".into(),
            secondary: None,
        };
        // A recorder of its own keeps no history: a transition is never a repeat.
        let (recorder, regarding) =
            (Recorder::new(self.client.clone(), NAME.into()), object.object_ref(&()));
        let throttle = self.throttle.clone();
        tokio::spawn(async move {
            if let Err(error) = throttle.send(recorder.publish(&event, &regarding)).await {
                tracing::debug!(%error, "an event was not recorded");
            }
        });
    }
}
