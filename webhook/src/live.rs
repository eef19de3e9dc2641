//! Confirms what the cache said with the API server, so that lag never causes a refusal.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fmt::{self, Display};
use std::sync::Arc;

use caplv_crds::known::Clusters;
use caplv_crds::{
    Cause, Claims, Findings, Known, LibvirtCluster, LibvirtHost, LibvirtMachine, Lookup, ObjectKey,
};
use jiff::Timestamp;
use kube::{Api, Client};

pub(crate) enum Subject {
    Host(ObjectKey),
    Cluster(ObjectKey),
    Machine(ObjectKey),
}

impl Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Host(key) => write!(f, "LibvirtHost {key}"),
            Self::Cluster(key) => write!(f, "the LibvirtCluster of Cluster {key}"),
            Self::Machine(key) => write!(f, "LibvirtMachine {key}"),
        }
    }
}

/// The live reads of one review. They overrule the cache.
#[derive(Clone, Default)]
pub(crate) struct Confirmed {
    hosts: HashMap<ObjectKey, Option<Arc<LibvirtHost>>>,
    clusters: HashMap<ObjectKey, Option<Arc<LibvirtCluster>>>,
    machines: HashMap<ObjectKey, bool>,
}

impl Confirmed {
    /// Runs `rules`. Returns their findings, and what must be read before those stand.
    pub fn review<E>(
        &self,
        cache: &Known,
        rules: impl FnOnce(&dyn Lookup) -> Result<Findings, E>,
    ) -> Result<(Findings, Vec<Subject>), E> {
        let view = View { cache, confirmed: self, from_cache: RefCell::default() };
        let findings = rules(&view)?;
        // Uniqueness is answered from the index alone.
        let rests_on_others =
            findings.errors().any(|error| !matches!(error.cause, Cause::Spec | Cause::Taken(_)));
        let from_cache = view.from_cache.into_inner().into_iter();
        let doubts = from_cache.filter(|(_, found)| !found || rests_on_others);
        Ok((findings, doubts.map(|(subject, _)| subject).collect()))
    }

    pub async fn read(&mut self, client: Client, subject: Subject) -> kube::Result<()> {
        match subject {
            Subject::Host(key) => {
                let host = Api::namespaced(client, &key.namespace).get_opt(&key.name).await?;
                self.hosts.insert(key, host.map(Arc::new));
            }
            Subject::Cluster(key) => {
                let all = Api::namespaced(client, &key.namespace).list(&Default::default()).await?;
                let mut clusters = Clusters::default();
                all.into_iter().for_each(|cluster| clusters.insert(cluster));
                self.clusters.insert(key.clone(), clusters.of(&key));
            }
            Subject::Machine(key) => {
                let api = Api::<LibvirtMachine>::namespaced(client, &key.namespace);
                let exists = api.get_opt(&key.name).await?.is_some();
                self.machines.insert(key, exists);
            }
        }
        Ok(())
    }
}

struct View<'a> {
    cache: &'a Known,
    confirmed: &'a Confirmed,
    /// Each answer that came from the cache, with whether it had the object.
    from_cache: RefCell<Vec<(Subject, bool)>>,
}

impl View<'_> {
    fn cached<T>(&self, subject: Subject, answer: Option<T>) -> Option<T> {
        self.from_cache.borrow_mut().push((subject, answer.is_some()));
        answer
    }
}

impl Lookup for View<'_> {
    fn host(&self, key: &ObjectKey) -> Option<Arc<LibvirtHost>> {
        let confirmed = self.confirmed.hosts.get(key).cloned();
        confirmed.unwrap_or_else(|| self.cached(Subject::Host(key.clone()), self.cache.host(key)))
    }

    fn cluster(&self, key: &ObjectKey) -> Option<Arc<LibvirtCluster>> {
        let confirmed = self.confirmed.clusters.get(key).cloned();
        confirmed
            .unwrap_or_else(|| self.cached(Subject::Cluster(key.clone()), self.cache.cluster(key)))
    }

    fn machine_exists(&self, key: &ObjectKey) -> bool {
        let confirmed = self.confirmed.machines.get(key).copied();
        confirmed.unwrap_or_else(|| {
            self.from_cache.borrow_mut().push((Subject::Machine(key.clone()), true));
            true
        })
    }

    fn claims(&self) -> &Claims {
        self.cache.claims()
    }

    fn now(&self) -> Timestamp {
        self.cache.now()
    }
}
