//! Values that last while someone holds them.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

pub struct Shared<K, V>(Mutex<HashMap<K, Weak<V>>>);

impl<K, V> Default for Shared<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Clone + Eq + Hash, V> Shared<K, V> {
    /// The value that others hold, if it is still usable, or else a new one.
    pub fn get(&self, key: &K, usable: impl Fn(&V) -> bool, make: impl FnOnce() -> V) -> Arc<V> {
        let mut all = self.0.lock();
        all.get(key).and_then(Weak::upgrade).filter(|value| usable(value)).unwrap_or_else(|| {
            let value = Arc::new(make());
            all.retain(|_, value| value.strong_count() > 0);
            all.insert(key.clone(), Arc::downgrade(&value));
            value
        })
    }
}
