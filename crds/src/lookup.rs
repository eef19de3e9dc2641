//! What the rules may ask about other objects.

use std::fmt::{self, Display};
use std::sync::Arc;

use jiff::Timestamp;
use kube::Resource;

use crate::{Claims, LibvirtCluster, LibvirtHost, keys};

/// Its copies share their text, since a dozen indexes hold one for each machine.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectKey {
    pub namespace: Arc<str>,
    pub name: Arc<str>,
}

impl ObjectKey {
    pub fn new(namespace: &str, name: &str) -> Self {
        Self { namespace: namespace.into(), name: name.into() }
    }

    /// Another name in the same namespace.
    pub fn sibling(&self, name: &str) -> Self {
        Self { namespace: self.namespace.clone(), name: name.into() }
    }

    pub fn of(object: &impl Resource) -> Self {
        Self::new(namespace_of(object), name_of(object))
    }
}

impl std::str::FromStr for ObjectKey {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (namespace, name) = text.split_once('/').ok_or("write NAMESPACE/NAME")?;
        let valid = crate::value::name::object;
        Ok(Self::new(&valid(namespace)?, &valid(name)?))
    }
}

impl Display for ObjectKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}

/// The other objects, as one caller knows them: from its caches, or from a bundle of manifests.
pub trait Lookup {
    fn host(&self, key: &ObjectKey) -> Option<Arc<LibvirtHost>>;

    /// The LibvirtCluster whose [`LibvirtCluster::cluster_key`] this is.
    fn cluster(&self, key: &ObjectKey) -> Option<Arc<LibvirtCluster>>;

    fn claims(&self) -> &Claims;

    /// Whether a machine in `claims` is still there, for a caller that can find out.
    fn machine_exists(&self, _key: &ObjectKey) -> bool {
        true
    }

    /// The time against which a host's inventory is fresh or stale.
    fn now(&self) -> Timestamp;
}

pub(crate) fn namespace_of(object: &impl Resource) -> &str {
    object.meta().namespace.as_deref().unwrap_or_default()
}

pub(crate) fn name_of(object: &impl Resource) -> &str {
    object.meta().name.as_deref().unwrap_or_default()
}

/// The Cluster that an object belongs to, once it is labelled with one.
pub fn cluster_name_of(object: &impl Resource) -> Option<&str> {
    let name = object.meta().labels.as_ref()?.get(keys::CLUSTER_NAME_LABEL)?;
    Some(name.as_str()).filter(|name| !name.is_empty())
}
