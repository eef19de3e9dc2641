//! Hosts in the order of their room, so that a placement need not look at them all.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use caplv_crds::LibvirtHost;
use kube::ResourceExt;
use kube::core::{Expression, Selector};

use super::{Load, discard};
use crate::watch::Key;

/// The most memory, then the most CPUs, then the first name.
type Rank = (Reverse<(i64, i64)>, Arc<Key>);

/// The hosts of a namespace: all, or those with one label.
#[derive(PartialEq, Eq, Hash)]
struct Shelf {
    namespace: String,
    label: Option<(String, String)>,
}

struct Entry {
    host: LibvirtHost,
    rank: Rank,
}

#[derive(Default)]
pub(super) struct Ranking {
    entries: HashMap<Key, Entry>,
    shelves: HashMap<Shelf, BTreeSet<Rank>>,
}

fn room(host: &LibvirtHost, load: Load) -> Option<Reverse<(i64, i64)>> {
    let room = host.room(load.vcpus, load.memory_mb)?;
    Some(Reverse((room.memory_mb.left, room.vcpus.left)))
}

fn shelves<'a>(key: &'a Key, host: &'a LibvirtHost) -> impl Iterator<Item = Shelf> {
    let labels = host.labels().iter().map(|(name, value)| Some((name.clone(), value.clone())));
    labels.chain([None]).map(|label| Shelf { namespace: key.namespace.to_string(), label })
}

impl Ranking {
    pub fn set_host(&mut self, key: &Key, host: Option<&LibvirtHost>, load: Load) {
        self.remove(key);
        let is_open = |host: &&LibvirtHost| {
            !host.spec.unschedulable && host.status.as_ref().is_some_and(|status| status.ready)
        };
        if let Some(host) = host.filter(is_open) {
            self.insert(key, host.clone(), load);
        }
    }

    pub fn set_load(&mut self, key: &Key, load: Load) {
        let moves = |entry: &Entry| room(&entry.host, load) != Some(entry.rank.0);
        if self.entries.get(key).is_some_and(moves)
            && let Some(host) = self.remove(key)
        {
            self.insert(key, host, load);
        }
    }

    /// The shortest shelf that holds all the hosts that `selector` matches.
    pub fn roomiest_first(
        &self,
        namespace: &str,
        selector: &Selector,
    ) -> impl Iterator<Item = &Key> + use<'_> {
        let labels = selector.clone().into_iter().map(|expression| match expression {
            Expression::Equal(name, value) => Some((name, value)),
            _ => None,
        });
        let shelf = |label| self.shelves.get(&Shelf { namespace: namespace.into(), label });
        let shortest = labels.chain([None]).map(shelf).min_by_key(|it| it.map(BTreeSet::len));
        shortest.flatten().into_iter().flatten().map(|(_, key)| &**key)
    }

    fn insert(&mut self, key: &Key, host: LibvirtHost, load: Load) {
        let Some(room) = room(&host, load) else { return };
        let rank = (room, Arc::new(key.clone()));
        for shelf in shelves(key, &host) {
            self.shelves.entry(shelf).or_default().insert(rank.clone());
        }
        self.entries.insert(key.clone(), Entry { host, rank });
    }

    fn remove(&mut self, key: &Key) -> Option<LibvirtHost> {
        let Entry { host, rank } = self.entries.remove(key)?;
        for shelf in shelves(key, &host) {
            discard(&mut self.shelves, &shelf, &rank);
        }
        Some(host)
    }
}
