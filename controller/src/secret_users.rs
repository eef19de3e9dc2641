//! For each Secret, the objects that name it, and whether this controller serves each.

use std::collections::{BTreeSet, HashMap};

use caplv_crds::Kind;
use parking_lot::Mutex;

use crate::context::Context;
use crate::watch::{Change, Key};

#[derive(Default)]
pub struct SecretUsers(Mutex<HashMap<Key, HashMap<User, bool>>>);

/// An object's kind and name.
type User = (String, String);

impl SecretUsers {
    /// Gives the Secrets that the change bears on.
    pub fn record<K: Kind>(&self, context: &Context, change: &Change<K>) -> Vec<Key> {
        if !change.touches(|user| (user.secret_names(), context.serves(user))) {
            return Vec::new();
        }
        let user = (K::kind(&()).into_owned(), change.key.name.to_string());
        let named = change.new.map(Kind::secret_names).unwrap_or_default();
        let served = change.new.is_some_and(|user| context.serves(user));
        let (mut secrets, mut touched) = (self.0.lock(), Vec::new());
        for name in change.versions().flat_map(Kind::secret_names).collect::<BTreeSet<_>>() {
            let secret = change.key.sibling(name);
            let users = secrets.entry(secret.clone()).or_default();
            if named.contains(&name) {
                users.insert(user.clone(), served);
            } else if users.remove(&user).is_some() && users.is_empty() {
                secrets.remove(&secret);
            }
            touched.push(secret);
        }
        touched
    }

    /// The objects of one kind that name this Secret.
    pub fn of<K: Kind>(&self, secret: &Key) -> Vec<Key> {
        let secrets = self.0.lock();
        let users = secrets.get(secret).into_iter().flat_map(HashMap::keys);
        let of_kind = users.filter(|(kind, _)| *kind == K::kind(&()));
        of_kind.map(|(_, name)| secret.sibling(name)).collect()
    }

    /// `None` if no object names this Secret.
    pub fn any_is_served(&self, secret: &Key) -> Option<bool> {
        self.0.lock().get(secret).map(|users| users.values().any(|served| *served))
    }
}
