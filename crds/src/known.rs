//! Objects held in memory, indexed for the questions of [`Lookup`].

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use jiff::Timestamp;

use crate::{Claims, LibvirtCluster, LibvirtHost, Lookup, ObjectKey};

/// Filled through [`crate::Kind::add_to`], from watches or from a bundle.
#[derive(Default)]
pub struct Known {
    pub hosts: HashMap<ObjectKey, Arc<LibvirtHost>>,
    pub clusters: Clusters,
    pub claims: Claims,
}

impl Lookup for Known {
    fn host(&self, key: &ObjectKey) -> Option<Arc<LibvirtHost>> {
        self.hosts.get(key).cloned()
    }

    fn cluster(&self, key: &ObjectKey) -> Option<Arc<LibvirtCluster>> {
        self.clusters.of(key)
    }

    fn claims(&self) -> &Claims {
        &self.claims
    }

    fn now(&self) -> Timestamp {
        Timestamp::now()
    }
}

/// LibvirtClusters by their own name and by their Cluster's, which may differ.
#[derive(Default)]
pub struct Clusters {
    by_own_key: HashMap<ObjectKey, Arc<LibvirtCluster>>,
    by_cluster: BTreeSet<(ObjectKey, ObjectKey)>,
}

impl Clusters {
    pub fn insert(&mut self, cluster: LibvirtCluster) {
        let key = ObjectKey::of(&cluster);
        self.remove(&key);
        self.by_cluster.insert((cluster.cluster_key(), key.clone()));
        self.by_own_key.insert(key, cluster.into());
    }

    pub fn remove(&mut self, key: &ObjectKey) {
        if let Some(cluster) = self.by_own_key.remove(key) {
            self.by_cluster.remove(&(cluster.cluster_key(), key.clone()));
        }
    }

    /// The infrastructure of the Cluster with this key.
    pub fn of(&self, cluster: &ObjectKey) -> Option<Arc<LibvirtCluster>> {
        let first = self.by_cluster.range((cluster.clone(), ObjectKey::new("", ""))..).next();
        let (_, key) = first.filter(|(of, _)| of == cluster)?;
        self.by_own_key.get(key).cloned()
    }
}
