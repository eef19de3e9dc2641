//! The objects of one kind. Unlike kube's store it takes our own writes at once, so that no
//! reconcile acts on a state older than the one it left.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Debug;
use std::sync::Arc;

use caplv_crds::Lean;
use futures::StreamExt;
use kube::core::ObjectMeta;
use kube::runtime::WatchStreamExt;
use kube::runtime::watcher::{self, Event};
use kube::{Api, Resource};
use parking_lot::{Mutex, RwLock};
use serde::de::DeserializeOwned;
use tokio::sync::watch;
use tokio::time::Instant;

use super::Key;

/// A page is held whole, as text and parsed.
const PAGE: u32 = 100;

pub struct Change<'a, K> {
    pub key: &'a Key,
    pub old: Option<&'a K>,
    pub new: Option<&'a K>,
}

impl<'a, K: Resource> Change<'a, K> {
    pub fn versions(&self) -> impl Iterator<Item = &'a K> {
        self.old.into_iter().chain(self.new)
    }

    /// Whether the object came or went, or this part of it changed.
    pub fn touches<T: PartialEq>(&self, part: impl Fn(&'a K) -> T) -> bool {
        self.old.map(&part) != self.new.map(&part)
    }

    /// Whether more changed than the status, which is ours to write.
    pub fn beyond_status(&self) -> bool {
        self.touches(|object| ObjectMeta { resource_version: None, ..object.meta().clone() })
    }
}

type Listener<K> = Box<dyn Fn(Change<K>) + Send>;

pub struct Cache<K> {
    objects: RwLock<BTreeMap<Key, Arc<K>>>,
    /// Its lock also orders the changes.
    listener: Mutex<Listener<K>>,
    /// When the last complete listing began.
    listed: watch::Sender<Option<Instant>>,
    /// A listing that began before this is made again.
    wanted: watch::Sender<Option<Instant>>,
    trim: fn(&mut ObjectMeta),
}

impl<K> Default for Cache<K> {
    fn default() -> Self {
        Self::trimmed(|_| {})
    }
}

impl<K> Cache<K> {
    /// For a numerous kind: `trim` takes out the metadata that nothing reads.
    pub fn trimmed(trim: fn(&mut ObjectMeta)) -> Self {
        Self {
            trim,
            objects: RwLock::default(),
            listener: Mutex::new(Box::new(|_| {})),
            listed: watch::Sender::default(),
            wanted: watch::Sender::default(),
        }
    }
}

impl<K: Resource> Cache<K> {
    pub fn get(&self, key: &Key) -> Option<Arc<K>> {
        self.objects.read().get(key).cloned()
    }

    /// The copy that is stored already, if there is one, so that indexes share its text.
    pub fn key_of(&self, object: &K) -> Key {
        let key = Key::of(object);
        self.objects.read().get_key_value(&key).map_or(key, |(stored, _)| stored.clone())
    }

    /// The objects of one namespace, by name.
    pub fn within(&self, namespace: &str) -> Vec<(Key, Arc<K>)> {
        within(&self.objects.read(), namespace)
            .map(|(key, object)| (key.clone(), object.clone()))
            .collect()
    }

    pub fn filter(&self, wanted: impl Fn(&Key, &K) -> bool) -> Vec<Arc<K>> {
        self.objects
            .read()
            .iter()
            .filter(|(key, object)| wanted(key, object))
            .map(|(_, object)| object.clone())
            .collect()
    }

    /// Waits for the first complete listing.
    pub async fn synced(&self) {
        self.listed.subscribe().wait_for(Option::is_some).await.ok();
    }

    /// Waits until it holds all that was written before `moment`. A watch may lag, or rest after a
    /// failure, so only a listing shows that.
    pub async fn caught_up(&self, moment: Instant) {
        self.wanted.send_replace(Some(moment));
        self.listed.subscribe().wait_for(|began| *began >= Some(moment)).await.ok();
    }

    /// Takes the API server's answer to a write, unless the watch is already past it.
    pub fn written(&self, Lean(object): Lean<K>) -> Arc<K>
    where
        K: Clone,
    {
        let object = slim(object, self.trim);
        self.replace(&self.key_of(&object), Some(&object), |old| {
            old.is_some_and(|old| age(old, &object).is_some_and(i128::is_positive))
        });
        object
    }

    /// Follows the API server for ever, and tells `listener` of each change.
    pub async fn follow(&self, api: Api<Lean<K>>, listener: impl Fn(Change<K>) + Send + 'static)
    where
        K: Clone + Debug + DeserializeOwned + Send + 'static,
    {
        *self.listener.lock() = Box::new(listener);
        let mut wanted = self.wanted.subscribe();
        loop {
            let began = Instant::now();
            tokio::select! {
                () = self.list_and_watch(api.clone(), began) => {}
                _ = wanted.wait_for(|moment| *moment > Some(began)) => {}
            }
        }
    }

    async fn list_and_watch(&self, api: Api<Lean<K>>, began: Instant)
    where
        K: Clone + Debug + DeserializeOwned + Send + 'static,
    {
        let mut listed = HashSet::new();
        let config = watcher::Config::default().page_size(PAGE);
        let mut events = std::pin::pin!(watcher::watcher(api, config).default_backoff());
        while let Some(event) = events.next().await {
            match event {
                Ok(Event::Init) => listed.clear(),
                Ok(Event::InitApply(Lean(object))) => {
                    listed.insert(self.key_of(&object));
                    self.apply(object);
                }
                Ok(Event::InitDone) => {
                    self.keep_only(&std::mem::take(&mut listed));
                    self.listed.send_replace(Some(began));
                }
                Ok(Event::Apply(Lean(object))) => self.apply(object),
                Ok(Event::Delete(Lean(object))) => {
                    self.replace(&Key::of(&object), None, |old| old.is_some())
                }
                Err(error) => {
                    tracing::warn!(kind = std::any::type_name::<K>(), %error, "watch failed")
                }
            }
        }
    }

    fn apply(&self, object: K)
    where
        K: Clone,
    {
        let new = slim(object, self.trim);
        let is_news =
            |old: Option<&K>| old.and_then(|old| age(old, &new)).is_none_or(i128::is_positive);
        self.replace(&self.key_of(&new), Some(&new), is_news);
    }

    fn keep_only(&self, listed: &HashSet<Key>) {
        for gone in self.filter(|key, _| !listed.contains(key)) {
            self.replace(&Key::of(&*gone), None, |_| true);
        }
    }

    fn replace(&self, key: &Key, new: Option<&Arc<K>>, when: impl FnOnce(Option<&K>) -> bool) {
        let listener = self.listener.lock();
        let old = self.get(key);
        if when(old.as_deref()) {
            match new {
                Some(new) => self.objects.write().insert(key.clone(), new.clone()),
                None => self.objects.write().remove(key),
            };
            listener(Change { key, old: old.as_deref(), new: new.map(Arc::as_ref) });
        }
    }
}

pub fn within<'a, T>(
    map: &'a BTreeMap<Key, T>,
    namespace: &'a str,
) -> impl Iterator<Item = (&'a Key, &'a T)> {
    map.range(Key::new(namespace, "")..).take_while(move |(key, _)| *key.namespace == *namespace)
}

/// By how many revisions `old` precedes `new`, if they are the same object.
fn age<K: Resource>(old: &K, new: &K) -> Option<i128> {
    let revision =
        |object: &K| object.meta().resource_version.as_deref()?.parse::<u64>().ok().map(i128::from);
    Some(revision(new)? - revision(old)?).filter(|_| old.meta().uid == new.meta().uid)
}

/// Applies `trim`, and drops kubectl's copy of the object, which on a Secret holds the secret.
fn slim<K: Resource + Clone>(mut object: K, trim: fn(&mut ObjectMeta)) -> Arc<K> {
    let metadata = object.meta_mut();
    if let Some(annotations) = &mut metadata.annotations {
        annotations.remove("kubectl.kubernetes.io/last-applied-configuration");
    }
    trim(metadata);
    // Parsing leaves spare room in every list, and a copy has none.
    Arc::new(object.clone())
}
